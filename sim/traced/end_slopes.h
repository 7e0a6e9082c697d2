#pragma once

#include <vector>

#include "sim/clock.h"
#include "sim/sampling/plan.h"

namespace wsmodel::sim {

struct EndSlopes {
  /// With the launch.
  double end_ns;
  /// In the order of `rate_fields`: the derivatives of that by the rates' logarithms, while the clock stays.
  std::vector<double> by_rate;
};

/// As `execute`, at several times its cost.
EndSlopes end_slopes(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
                     const Pacing& pacing);

}  // namespace wsmodel::sim
