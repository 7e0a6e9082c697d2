#pragma once

#include "sim/sampling/plan.h"

namespace wsmodel::sim {

/// What it costs to simulate one CTA, in steps of a plain GEMM.
struct CtaEffort {
  double item = 1;
  double step = 0;
  /// All of a loop, with the period and the ends that thinning it must respect.
  StepSample whole{};
  /// A shorter loop would not fill the deepest ring.
  int lap = 0;
  /// Of the longest item that it has seen: the steps, and how many make one trip of the loops that are
  /// thinned.
  double most_steps = 0;
  double steps_in_trip = 1;

  [[nodiscard]] double of_item(double steps) const { return item + steps * step; }
};

CtaEffort effort_of(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::sim
