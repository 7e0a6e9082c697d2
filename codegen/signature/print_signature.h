#pragma once

#include "codegen/signature/signature.h"

namespace wsmodel {

/// The struct `Params`.
std::string print_params(const Signature& signature);

/// The host's functions `run`, `needed_workspace` and `status_text`, for a struct that is named `Arguments`.
std::string print_launch(const Signature& signature);

}  // namespace wsmodel
