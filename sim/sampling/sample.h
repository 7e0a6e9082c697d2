#pragma once

#include <vector>

#include "model/machine/machine.h"
#include "sim/sampling/plan.h"

namespace wsmodel::sim {

/// Miniatures of a kernel: some of its waves, with some of their steps. The outer list goes by the share of
/// waves, and the inner by that of steps. Each has two entries, the larger first, or one if all of them run.
using Miniatures = std::vector<std::vector<Plan>>;

/// The whole kernel if it costs no more to simulate than `budget` steps of a plain GEMM's CTA, and otherwise
/// miniatures that together cost about that.
Miniatures sample_kernel(const Pipeline& pipeline, const Values& values, const Machine& machine, Int budget,
                         bool may_thin_loops);

/// About what those miniatures cost, in the same unit. The smallest that are still true may exceed `budget`.
double sample_effort(const Pipeline& pipeline, const Values& values, Int budget, bool may_thin_loops);

}  // namespace wsmodel::sim
