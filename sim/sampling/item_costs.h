#pragma once

#include "model/cost/demand.h"
#include "model/machine/machine.h"
#include "sim/sampling/trips.h"
#include "sim/sampling/waves.h"

namespace wsmodel::sim {

/// Roughly what items and waves take on the GPU, in cycles. These are only weights: they say how much of a
/// kernel a sample stands for.
class ItemCosts {
 public:
  ItemCosts(const Pipeline& pipeline, const Values& values, const Machine& machine);

  [[nodiscard]] bool are_unequal() const { return demand_.steps < demand_.most_steps; }
  [[nodiscard]] double mean_steps() const { return demand_.steps; }
  [[nodiscard]] double of(const WorkItem& item) const {
    return item_cycles_ + busy_steps(item) * step_cycles_;
  }
  [[nodiscard]] double of(const GridWave& wave) const;
  /// The sum over all of a kernel's items, if it has this many.
  [[nodiscard]] double of_all(double items) const {
    return items * item_cycles_ + total_steps(demand_) * step_cycles_;
  }

 private:
  [[nodiscard]] double busy_steps(const WorkItem& item) const;

  Demand demand_;
  TripCounter trips_;
  Expr busy_;
  double ctas_;
  double step_cycles_;
  double item_cycles_;
  double dram_bytes_per_cycle_;
};

}  // namespace wsmodel::sim
