#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <vector>

#include "model/pipeline/sharing.h"
#include "model/schedule/item_lists.h"
#include "sim/program.h"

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
  /// Of a panel that is not shared evenly: how much of what the item needs lies beyond those steps.
  double new_share = 0;
};

/// Among an item's ages. The tensors that are shared evenly along one axis have one between them.
inline std::size_t place_of_age(const Sharing& sharing, TensorId tensor) {
  return sharing.is_even ? static_cast<std::size_t>(sharing.axis) : 2 + tensor;
}

/// Thins out the loops at one depth. The steps that run keep their real numbers, so every condition and every
/// address is what it is in the whole kernel.
struct StepSample {
  /// Of the blocks of steps in a loop's middle, those that run.
  double share = 1;
  /// From 0 to 1: which ones. Tiles that share an operand need the same, or they would not meet in L2.
  double phase = 0;
  /// A block's steps, after which the conditions on signals repeat.
  int period = 1;
  /// The steps at either end that always run, as rings fill and drain there.
  int edge = 0;
  /// The loops around those.
  std::size_t depth = 0;

  [[nodiscard]] bool thins(std::size_t loop_depth) const { return share < 1 && loop_depth == depth; }

  /// The step to run in place of `step`, which follows one that ran, in a loop of `steps` from `first` on.
  [[nodiscard]] Int next(Int first, Int steps, Int step) const {
    if (step < edge || (step - edge) % period != 0) return step;
    const Int left = (steps - edge - step) / period;
    if (left <= 0) return step;
    const Int block = (std::max<Int>(0, first) + step) / period;
    auto wanted = static_cast<Int>((static_cast<double>(kept_before(block) + 1) - phase) / share) - 2;
    for (wanted = std::max(wanted, block); kept_before(wanted + 1) == kept_before(block);) ++wanted;
    return step + period * std::min(left, wanted - block);
  }

  /// How many of those run.
  [[nodiscard]] Int count(Int first, Int steps) const {
    const Int blocks = std::max<Int>(0, steps - 2 * Int{edge}) / period;
    const Int start = (std::max<Int>(0, first) + edge) / period;
    return steps - period * (blocks - (kept_before(start + blocks) - kept_before(start)));
  }

 private:
  [[nodiscard]] Int kept_before(Int block) const {
    return static_cast<Int>(static_cast<double>(block) * share + phase);
  }
};

struct PlannedItem {  // NOLINT(bugprone-exception-escape): moving a small vector may allocate.
  WorkItem work;
  /// Of its operands, if an earlier wave used them. This counts the waves that do not run too.
  boost::container::small_vector<Age, 2> ages{};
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
