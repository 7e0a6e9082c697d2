#pragma once

#include <span>

#include "model/machine/rates.h"
#include "sim/sampling/plan.h"
#include "sim/stable_map.h"

namespace wsmodel::sim {

/// Follows whole waves through an LRU stack of panels: the rows of an operand that one tile reads. That is
/// far cheaper than running them.
class Reuse {
 public:
  Reuse(const Pipeline& pipeline, const Values& values, const Rates& rates);

  /// Gives the next wave's items the ages of their operands. Returns about what it moves in DRAM.
  double pass(std::span<PlannedItem> wave);
  /// Of waves that are not followed, each of which brings as much new data as those before did.
  void pass_unseen(int waves);
  /// All that the waves so far have used.
  [[nodiscard]] Age footprint() const;

 private:
  struct Use {
    int wave = -1;
    int reader = 0;
    bool shared = false;
    int first_step = 0;
    int end_step = 0;
    /// Of those steps, the ones that its wave has used.
    int fresh_steps = 0;
  };
  struct Side {
    double row_bytes = 0;
    Int extent = 0;
    Int tile = 1;
    StableMap<Use> last_uses;
  };
  Use& use_of(const WorkItem& item, std::size_t axis);
  [[nodiscard]] double real_rows(const WorkItem& item, std::size_t axis) const;
  void date(std::span<PlannedItem> wave);
  double use_panel(const PlannedItem& planned, std::size_t axis);

  const Rates& rates_;
  std::array<Side, 2> sides_;
  /// For each element of the output: its bytes, and those of the inputs that no other tile reads.
  double output_bytes_ = 0;
  double steps_;
  int waves_ = 0;
  /// By wave: the data that no later wave has used.
  std::vector<Age> left_;
};

}  // namespace wsmodel::sim
