#pragma once

#include "sim/cluster_run.h"

namespace wsmodel::sim {

/// Main-loop steps, over all the CTAs that it runs, for a check that a user waits for.
constexpr Int thorough_check_steps = 200'000;

/// Throws `CheckFailed` if any interleaving of the kernel has a deadlock or a race. It runs one cluster of
/// each kind, as the others repeat them. Beyond `step_budget`, it shortens their loops and lists of items,
/// but not below a lap of the deepest ring, and returns false.
bool check_protocol(const Pipeline& pipeline, const Values& values, Int step_budget = 2'000);

void check_cluster(const Pipeline& pipeline, const Values& values, const ClusterWork& work);

}  // namespace wsmodel::sim
