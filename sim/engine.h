#pragma once

#include <array>
#include <vector>

#include "model/machine.h"
#include "model/pipeline.h"
#include "sim/events.h"

namespace wsmodel::sim {

/// Each CTA's items. CTAs of a cluster are adjacent.
using Assignment = std::vector<std::vector<WorkItem>>;

struct Run {
  double end_ns = 0;
  double cycles = 0;
  double final_clock_mhz = 0;
  /// By role and state, summed over the role's copies in all CTAs.
  std::vector<std::array<double, state_count>> role_ns;
  /// By CTA: when its last role began each item.
  std::vector<std::vector<double>> item_starts;
  std::vector<double> cluster_ends;
};

/// Executes every step of every role of every CTA in time order. Throws `CheckFailed` on a deadlock or a
/// race. Races are sought in one cluster for each distinct list of step counts, as the others repeat it.
/// `wave_share` is how much of the whole kernel's waves the assignment holds.
Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine,
            const Assignment& assignment, double wave_share, Listener* listener);

}  // namespace wsmodel::sim
