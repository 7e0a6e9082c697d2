#pragma once

#include <string>

#include "model/pipeline.h"

// Prints a pipeline as CUDA. A kernel family supplies `Params` and the device functions that its steps call.

namespace wsmodel {

/// The config, and each definition that needs no problem size, as constants.
std::string print_constants(const Pipeline& pipeline, const Values& values);

/// A function for each role, and the kernel `symbol` that sets up the channels and runs them.
std::string print_kernel(const Pipeline& pipeline, const Values& values, const std::string& symbol);

/// `wgmma(d, a, b, accumulate)` for one width; `type` is PTX's name for the operands' type.
std::string print_wgmma(Int width, const std::string& type);

}  // namespace wsmodel
