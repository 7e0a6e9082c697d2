#pragma once

#include "kernels/family.h"

namespace wsmodel {

/// Runs a program on the host, as `wsmodel_interpret` describes. Throws `InputError`.
void interpret(const Family& family, const Config& knobs, const void* arguments, const Int* storages);

}  // namespace wsmodel
