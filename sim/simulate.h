#pragma once

#include <array>
#include <vector>

#include "model/engines/estimate.h"
#include "model/machine/machine.h"
#include "model/pipeline/pipeline.h"
#include "sim/events.h"

namespace wsmodel::sim {

/// A step budget that is enough to sort out the configs worth a closer look, and to fit rates.
constexpr Int screening_budget = 200'000;

struct Options {
  /// A kernel that costs more to simulate than this many steps of a plain GEMM's CTA is sampled.
  Int step_budget = 1'000'000;
  /// Of a sample, it hears the largest run.
  Listener* listener = nullptr;
};

struct Result {
  Estimate estimate;
  /// By role and state: nanoseconds, as a mean over the role's instances in all CTAs.
  std::vector<std::array<double, state_count>> role_ns;
  /// The share of the kernel that the largest run covered.
  double simulated_share = 1;
};

/// Throws `CheckFailed` on a deadlock or a race.
Result simulate(const Pipeline& pipeline, const Values& values, const Machine& machine,
                const Options& options = {});

}  // namespace wsmodel::sim
