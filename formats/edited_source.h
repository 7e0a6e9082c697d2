#pragma once

#include "kernels/family.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// A pipeline file's calls, locals and names go into its source as they stand. Throws `InputError` if that
/// does not compile, and warns if this computer cannot tell.
void check_edited_source(const Family& family, const std::string& source, const Options& options);

}  // namespace wsmodel
