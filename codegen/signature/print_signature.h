#pragma once

#include "codegen/signature/signature.h"

namespace wsmodel {

/// The struct `Params`.
std::string print_params(const Signature& signature);

/// The host's `run`, and the exported `FUNCTION_workspace_bytes` and `FUNCTION_status_text`, for a struct
/// that is named `Arguments`.
std::string print_launch(const Signature& signature, const std::string& function);

}  // namespace wsmodel
