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
  /// What an item needs of one side.
  struct Need {
    std::uint64_t panel;
    /// Tells it from the panel's other readers.
    int reader;
    int first_step;
    int end_step;
    double step_bytes;
  };
  struct Use {
    int wave = -1;
    int reader = 0;
    bool shared = false;
    int first_step = 0;
    int end_step = 0;
    /// Of those steps, the ones that its wave has used.
    int fresh_steps = 0;
    double bytes = 0;
  };
  /// The tensors that are shared evenly along one axis, or another tensor with a `panel` of its own.
  struct Side {
    double row_bytes = 0;
    Int extent = 0;
    Int tile = 1;
    std::optional<Panel> panel;
    double tensor_bytes = 0;
    StableMap<Use> last_uses;
  };
  [[nodiscard]] bool is_used(std::size_t side) const { return side < 2 || sides_[side].panel; }
  Need need_of(const WorkItem& item, std::size_t side);
  [[nodiscard]] double real_rows(const WorkItem& item, std::size_t axis) const;
  void date(std::span<PlannedItem> wave);
  double use_panel(const PlannedItem& planned, std::size_t side);

  const Rates& rates_;
  Values values_;
  /// In the order of an item's ages.
  std::vector<Side> sides_;
  /// For each element of the output: its bytes, and those of the inputs that no other tile reads.
  double output_bytes_ = 0;
  double steps_;
  int waves_ = 0;
  /// By wave: the data that no later wave has used.
  std::vector<Age> left_;
};

}  // namespace wsmodel::sim
