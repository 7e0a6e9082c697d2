// The workspace's counters, and its size.

#include "codegen/device/tally.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

namespace wsmodel::test {
namespace {

TEST(AtomicArrive, NoLaunchTakesAnothersCountForItsOwn) {
  // Beside the launches' marks, these are what memory is often filled with.
  std::vector<unsigned long long> marks = {0, ~0ULL / 255 * 0x5A};
  for (int launch = 0; launch < 100; ++launch) {
    marks.push_back(arrivals_in(nullptr).mark);
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
  std::ranges::sort(marks);
  for (std::size_t i = 1; i < marks.size(); ++i) EXPECT_GT(marks[i] - marks[i - 1], 1U << 20);
}

TEST(AtomicArrive, TheWorkspaceServesAnyPartOfTheGpu) {
  constexpr int resident = 132;
  for (const int reduction : {InWorkspace, StreamK}) {
    for (const int split : {2, 3, 16}) {
      for (int tiles = 1; tiles <= 3 * resident; ++tiles) {
        const auto split_plan_on = [&](int clusters) {
          return SplitKPlan::make(tiles, 512, reduction, split, 5, clusters);
        };
        int most_parts = 0;
        for (int clusters = 1; clusters <= resident; ++clusters)
          most_parts =
              std::max(most_parts, split_plan_on(clusters).shared_tiles * split_plan_on(clusters).parts());
        const SplitKPlan sized = largest_split_plan(split_plan_on(resident), reduction, split, resident);
        ASSERT_GE(sized.shared_tiles * sized.parts(), most_parts) << tiles << " tiles";
        ASSERT_LE(sized.shared_tiles * sized.parts(), reduction == StreamK ? 2 * resident : most_parts);
      }
    }
  }
}

}  // namespace
}  // namespace wsmodel::test
