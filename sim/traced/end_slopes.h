#pragma once

#include <vector>

#include "sim/clock.h"
#include "sim/sampling/plan.h"

namespace wsmodel::sim {

/// Runs as `execute` does, at several times its cost. In the order of `rate_fields`, it gives the derivatives
/// of the end by the rates' logarithms, while the clock stays. The last entry is that end, in ns, with the
/// launch.
std::vector<double> end_slopes(const Pipeline& pipeline, const Values& values, const Machine& machine,
                               const RolePrograms& programs, const Plan& plan, const Pacing& pacing);

}  // namespace wsmodel::sim
