#pragma once

#include <vector>

#include "calibrate/stamps/stamps.h"
#include "model/machine/machine.h"

namespace wsmodel {

struct SimulatedStamps {
  /// As `decode_stamps` orders them. Beyond the first CTA, each holds only its first stamp and its last.
  std::vector<Track> tracks;
  /// The share of all main-loop steps that ran.
  double simulated_share = 1;
};

/// Enough for a GEMM of 16384 cubed to run whole, in seconds.
constexpr Int trace_step_budget = Int{1} << 21;

/// The stamps that the simulator expects of an instrumented kernel.
SimulatedStamps simulate_stamps(const Instrumented& instrumented, const Values& values,
                                const Machine& machine, Int step_budget = trace_step_budget);

}  // namespace wsmodel
