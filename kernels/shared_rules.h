#pragma once

#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// Other warp sizes can be predicted, but not generated.
inline Rule warp_size_rule() {
  const Expr lanes = builtin::symbol(builtin::WarpSize);
  return {
      "warp_size", Rule::Source::Generator, equal(lanes, 32), "CUDA's warps have 32 lanes, not {}", {lanes}};
}

}  // namespace wsmodel
