#pragma once

#include <array>
#include <vector>

#include "model/gpcs.h"
#include "sim/clock.h"
#include "sim/events.h"
#include "sim/plan.h"

namespace wsmodel::sim {

struct Run {
  double end_ns = 0;
  double cycles = 0;
  Activity work;
  /// By role and state, summed over the role's copies in all CTAs.
  std::vector<std::array<double, state_count>> role_ns;
  /// By CTA: when its last role began each item.
  std::vector<std::vector<double>> item_starts;
  std::vector<double> cluster_ends;
  std::vector<Seat> seats;
};

/// Executes every step of every role of every CTA in time order. Throws `CheckFailed` on a deadlock or a
/// race. Races are sought in one cluster for each distinct list of step counts, as the others repeat it.
Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
            const Pacing& pacing, Listener* listener);

}  // namespace wsmodel::sim
