#pragma once

#include <string>

#include "model/expr/expr.h"

// Prints the inline PTX of a wgmma, whose operand list depends on its width.

namespace wsmodel {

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
