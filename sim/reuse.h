#pragma once

#include <span>
#include <unordered_map>

#include "sim/plan.h"

namespace wsmodel::sim {

/// Follows whole waves through an LRU stack of panels: the rows of an operand that one tile reads. That is
/// far cheaper than running them.
class Reuse {
 public:
  Reuse(const Pipeline& pipeline, const Values& values);

  /// The ages that the next wave would find.
  void date(std::span<PlannedItem> wave) const;
  void pass(std::span<const PlannedItem> wave);
  /// All that the waves so far have used.
  [[nodiscard]] Age footprint() const;

 private:
  struct Use {
    std::size_t wave;
    int reader;
    bool shared;
  };
  struct Side {
    double row_bytes = 0;
    Int extent = 0;
    Int tile = 1;
    std::unordered_map<Int, Use> last_uses;
  };
  static Int key_of(const WorkItem& item, std::size_t axis);
  [[nodiscard]] double real_rows(const WorkItem& item, std::size_t axis) const;

  std::array<Side, 2> sides_;
  /// For each element of the output: its bytes, and those of what the epilogue reads.
  double output_bytes_ = 0;
  double steps_;
  /// By wave: the data that no later wave has used.
  std::vector<Age> left_;
};

}  // namespace wsmodel::sim
