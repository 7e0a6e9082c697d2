#pragma once

#include <functional>
#include <vector>

#include "kernels/gemm/device/reference.h"
#include "kernels/gemm/gemm.h"

namespace wsmodel::gemm {

/// Gives the operands of the next call. They differ from one call to the next only in their addresses.
using NextOperands = std::function<Recipe()>;

/// cuBLAS's default and cuBLASLt's first heuristic, each with a 32 MiB workspace, as far as they offer the
/// problem. One elementwise kernel follows for an activation that they lack.
std::vector<Baseline> cublas_baselines(const Recipe& recipe, bool promoted, const NextOperands& next);

}  // namespace wsmodel::gemm
