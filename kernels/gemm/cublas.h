#pragma once

#include <vector>

#include "kernels/gemm/gemm.h"

namespace wsmodel::gemm {

/// Dense matrices in device memory.
struct Operands {
  Int m, n, k;
  Int input_type, output_type;
  const void* a;
  const void* b;
  void* d;
};

/// cuBLAS's default and cuBLASLt's first heuristic, each with a 32 MiB workspace. Empty if the types mix
/// bf16 and fp16, which they do not offer.
std::vector<Baseline> cublas_baselines(const Operands& operands);

}  // namespace wsmodel::gemm
