#pragma once

#include <vector>

#include "kernels/gemm/device/reference.h"
#include "kernels/gemm/gemm.h"

namespace wsmodel::gemm {

/// cuBLAS's default and cuBLASLt's first heuristic, each with a 32 MiB workspace, as far as they offer the
/// problem. One elementwise kernel follows for an activation that they lack.
std::vector<Baseline> cublas_baselines(const Recipe& recipe, bool promoted);

}  // namespace wsmodel::gemm
