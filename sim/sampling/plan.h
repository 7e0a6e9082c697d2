#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "model/schedule/item_lists.h"

// Which of a kernel's work items the simulator runs, and which of their steps.

namespace wsmodel::sim {

/// The distinct data that has been used since some other data last was.
struct Age {
  static constexpr double never_used = 1e30;

  double bytes = never_used;
  /// Of those, what several CTAs read.
  double shared_bytes = 0;
  /// The steps, counted from the start of a tile's loop, in which that other data was used.
  int first_step = 0;
  int end_step = 0;
};

/// Thins out a main loop. The steps that run keep their real numbers, so every condition and every address
/// is what it is in the whole kernel.
struct StepSample {
  /// Of the blocks of steps in a loop's middle, those that run.
  double share = 1;
  /// From 0 to 1: which ones. Tiles that share an operand need the same, or they would not meet in L2.
  double phase = 0;
  /// A block's steps, after which the conditions on signals repeat.
  int period = 1;
  /// The steps at either end that always run, as rings fill and drain there.
  int edge = 0;

  /// The step to run in place of `step`, which follows one that ran.
  [[nodiscard]] Int next(const WorkItem& item, Int step) const {
    if (share == 1 || step < edge || (step - edge) % period != 0) return step;
    const Int left = (item.steps - edge - step) / period;
    if (left <= 0) return step;
    const Int block = (item.first_step + step) / period;
    auto wanted = static_cast<Int>((static_cast<double>(kept_before(block) + 1) - phase) / share) - 2;
    for (wanted = std::max(wanted, block); kept_before(wanted + 1) == kept_before(block);) ++wanted;
    return step + period * std::min(left, wanted - block);
  }

  /// How many of an item's steps run.
  [[nodiscard]] Int count(const WorkItem& item) const {
    const Int blocks = std::max(0, item.steps - 2 * edge) / period;
    const Int first = (item.first_step + edge) / period;
    return item.steps - period * (blocks - (kept_before(first + blocks) - kept_before(first)));
  }

 private:
  [[nodiscard]] Int kept_before(Int block) const {
    return static_cast<Int>(static_cast<double>(block) * share + phase);
  }
};

struct PlannedItem {
  WorkItem work;
  /// By axis: of its operands, if an earlier wave used them. This counts the waves that do not run too.
  std::array<Age, 2> ages{};
  /// Of a shared tile, the parts that do not run, and count as having come.
  int absent_parts = 0;
  StepSample steps{};
};

/// Each CTA's items. CTAs of a cluster are adjacent.
using Assignment = std::vector<std::vector<PlannedItem>>;

struct Plan {
  Assignment assignment;
  /// Of the kernel's cost: the share of the items that run, and of the steps of theirs that do.
  double item_share = 1;
  double step_share = 1;
  /// All the data that the kernel uses.
  Age footprint{};
};

}  // namespace wsmodel::sim
