#pragma once

#include <chrono>

#include "model/schedule/scheduler.h"

// The host's side of tally.cuh. Compiled into wsmodel, and printed into every generated file.

namespace wsmodel {

// begin generated text
/// The counters at the start of the workspace. One that is in use holds `mark` plus its count.
struct Arrivals {
  unsigned long long* counters;
  unsigned long long mark;
};
// end generated text

// begin generated host text
/// Each launch has a mark of its own, so that it takes no count that another has left. The odd factor sends
/// close times far apart.
inline Arrivals arrivals_in(void* workspace) {
  const auto now =
      static_cast<unsigned long long>(std::chrono::steady_clock::now().time_since_epoch().count());
  return {static_cast<unsigned long long*>(workspace), now * 0x9E3779B97F4A7C15ULL};
}

/// A plan that needs as much workspace as any of these tiles on `resident` clusters or fewer, since a launch
/// may get only some of the SMs. Under stream-K the owners fit in one wave, and helpers add a part to each
/// tile.
inline SplitKPlan largest_split_plan(const SplitKPlan& split_plan, int reduction, int split, int resident) {
  if (reduction != StreamK) return split_plan;
  const int tiles = split_plan.whole_tiles + split_plan.shared_tiles;
  const int shared = tiles < resident ? tiles : resident;
  return {resident,
          0,
          shared * split < resident + shared ? shared * split : resident + shared,
          1,
          split_plan.owned_steps,
          0};
}
// end generated host text

}  // namespace wsmodel
