#pragma once

#include <string>

#include "model/pipeline.h"

// Prints a pipeline as CUDA. A kernel family supplies `Params` and the device functions that its steps call.

namespace wsmodel {

/// The settings that are no run-time arguments, the config and the definitions, as constants.
std::string print_constants(const Pipeline& pipeline, const Values& values);

/// A function for each role, and the kernel `symbol` that sets up the channels and runs them. `early_call`
/// comes before it waits for the stream's earlier kernels.
std::string print_kernel(const Pipeline& pipeline, const Values& values, const std::string& symbol,
                         const std::string& early_call);

struct MmaOperand {
  /// PTX's name for its type.
  std::string type;
  /// Whether shared memory holds it with M or N contiguous, and not K.
  bool transposed = false;
  /// Only the first operand can be.
  bool in_registers = false;
};

/// `name(d, a, b, accumulate)` for one width.
std::string print_wgmma(Int width, const MmaOperand& a, const MmaOperand& b,
                        const std::string& name = "wgmma");

}  // namespace wsmodel
