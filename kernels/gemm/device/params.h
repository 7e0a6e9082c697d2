#pragma once

#include "codegen/device/tensor_map.h"

// Compiled into wsmodel for launches in-process, and printed into generated files.

namespace wsmodel::gemm {

// begin generated text
/// For the codes or the scales of packed weights: lines of 128 B, by band and batch.
struct BandsMap {
  TensorMap map;
};
// end generated text

}  // namespace wsmodel::gemm
