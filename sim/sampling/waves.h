#pragma once

#include <vector>

#include "model/machine/rates.h"
#include "sim/sampling/plan.h"

namespace wsmodel::sim {

/// One item for each CTA that has one. A helper's items all count to the last wave.
struct GridWave {
  int index = 0;
  std::vector<PlannedItem> items{};
  /// Whose each item is.
  std::vector<int> ctas{};
  /// The kernel's waves that it stands for. One that only shows what L2 holds by the next stands for none.
  double weight = 1;
  /// What it writes, and what it does not find in L2.
  double dram_bytes = 0;
};

/// A kernel's waves in their order, with the ages of their operands.
struct Waves {
  std::vector<GridWave> list;
  Age footprint;
};

/// Every cluster runs this many items, or one fewer, beside a helper's.
inline int wave_count(const TileScheduler& s) { return s.full_waves + (s.left_over > 0 ? 1 : 0); }
inline int cluster_size(const TileScheduler& s) { return s.shape.m * s.shape.n * s.shape.k; }

/// All the waves, or if they are more than `most`, stretches from all over the kernel, with the first and
/// last.
Waves follow_waves(const Pipeline& pipeline, const Values& values, const Rates& rates, Int most);

/// The plan that runs all of `waves`, in which a CTA has its items in their order.
Plan plan_of(const std::vector<GridWave>& waves, const Age& footprint);

}  // namespace wsmodel::sim
