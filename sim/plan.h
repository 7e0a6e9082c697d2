#pragma once

#include <array>
#include <vector>

#include "model/item_lists.h"

// Which of a kernel's work items the simulator runs.

namespace wsmodel::sim {

/// The distinct data that has been used since some other data last was.
struct Age {
  static constexpr double never_used = 1e30;

  double bytes = never_used;
  /// Of those, what several CTAs read.
  double shared_bytes = 0;
};

struct PlannedItem {
  WorkItem work;
  /// By axis: of its operands, if an earlier wave used them. This counts the waves that are skipped too.
  std::array<Age, 2> ages{};
};

/// Each CTA's items. CTAs of a cluster are adjacent.
using Assignment = std::vector<std::vector<PlannedItem>>;

/// The waves that run: the first, a sample of the middle ones, which together are the `head`, and the last
/// two.
struct Plan {
  Assignment assignment;
  int head = 0;
  int skipped_waves = 0;
  double simulated_share = 1;
  /// All the data that the kernel uses.
  Age footprint{};
  bool persistent = true;
  /// A persistent CTA that has had to add up a tile falls behind, and so is the last at its next one too.
  bool has_stragglers = false;
  /// The wave from which the head's pace is taken.
  int paced_from = 0;
  /// If items differ: the work that each CTA skips, in mean items of the waves that set the pace.
  std::vector<double> skipped_items{};
};

/// The length at which the main loop is to run.
int affordable_steps(const TileScheduler& scheduler, Int step_budget, Int step_weight);

/// Over all of a CTA's warps. Each takes about as long to simulate as a third of a step by TMA.
Int copies_per_step(const Pipeline& pipeline, const Values& values);

/// How many plain steps one of this pipeline's counts for.
Int step_weight(const Pipeline& pipeline, const Values& values, const TileScheduler& scheduler);

Plan make_plan(const Pipeline& pipeline, const Values& values, int steps, Int step_budget);

/// Of a schedule that lists its items itself.
Plan make_custom_plan(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::sim
