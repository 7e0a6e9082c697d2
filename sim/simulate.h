#pragma once

#include <array>
#include <vector>

#include "model/estimate.h"
#include "model/machine.h"
#include "model/pipeline.h"
#include "sim/events.h"

namespace wsmodel::sim {

struct Options {
  /// Waves repeat, so beyond about this many main-loop steps over all CTAs the middle ones are skipped and
  /// charged at the pace of those that ran. A main loop that is still far too long runs at two shorter
  /// lengths, and is extrapolated.
  Int step_budget = 40'000;
  Listener* listener = nullptr;
};

struct Result {
  Estimate estimate;
  /// By role and state: nanoseconds of the part that ran, as a mean over the role's copies in all CTAs.
  std::vector<std::array<double, state_count>> role_ns;
  /// The share of all main-loop steps that ran.
  double simulated_share = 1;
};

/// Throws `CheckFailed` on a deadlock or a race.
Result simulate(const Pipeline& pipeline, const Values& values, const Machine& machine,
                const Options& options = {});

}  // namespace wsmodel::sim
