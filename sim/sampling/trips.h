#pragma once

#include "model/pipeline/loops.h"
#include "sim/sampling/plan.h"

namespace wsmodel::sim {

/// Counts an item's steps: the trips of its innermost loops, in the role that makes most.
class TripCounter {
 public:
  TripCounter(const Pipeline& pipeline, const Values& values);

  /// Otherwise every item has the steps that the scheduler gives it.
  [[nodiscard]] bool has_own_loops() const { return !roles_.empty(); }
  [[nodiscard]] std::size_t depth() const { return depth_; }

  /// Of those that `sample` keeps.
  [[nodiscard]] double of(const WorkItem& item, const StepSample& sample = {}) const;
  /// With a `share` of each loop's trips.
  [[nodiscard]] double of(const WorkItem& item, const Adder::Share& share) const;

 private:
  std::vector<std::vector<NestedSum>> roles_;
  std::size_t depth_ = 1;
};

}  // namespace wsmodel::sim
