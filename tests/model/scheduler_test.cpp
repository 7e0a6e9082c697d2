#include <map>
#include <random>

#include "tests/support.h"

namespace wsmodel::test {
namespace {

TEST(Divisor, IsExactUpToTheLargestNumbers) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const int value = 1 + static_cast<int>(random() % (1U << (random() % 31)));
    const int largest = std::numeric_limits<int>::max();
    for (const int number :
         {0, value - 1, value, static_cast<int>(random() >> 1), largest / value * value - 1, largest}) {
      ASSERT_EQ(Divisor::of(value).divide(number), number / value) << number << " / " << value;
    }
  }
}

TEST(TileScheduler, GivesOutEveryStepOfEveryTileOnce) {
  std::mt19937 random(2);
  const auto draw = [&](unsigned most) { return 1 + static_cast<int>(random() % most); };
  int helped = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const int rows = draw(15), columns = draw(15), batches = draw(3), steps = draw(trial % 3 == 0 ? 5 : 100);
    const int reduction = trial % 4, split = draw(8), resident = draw(132);
    const ClusterShape shape = {draw(2), draw(2), reduction == InCluster ? split : 1};
    const SplitKPlan split_plan =
        SplitKPlan::make(rows * columns * batches, steps, reduction, split, draw(5), resident);
    const TileScheduler s =
        TileScheduler::make(TileOrder::make(rows, columns, draw(20), draw(2) == 1), split_plan, shape, steps);
    ASSERT_LE(split_plan.clusters, resident);
    ASSERT_LE(split_plan.parts(), split);
    helped += split_plan.helpers > 0 ? 1 : 0;

    std::map<std::array<int, 3>, std::map<int, WorkItem>> by_tile_and_start;
    for (int cta = 0; cta < split_plan.clusters * shape.m * shape.n * shape.k; ++cta) {
      const int cluster = cta % split_plan.clusters, rank = cta / split_plan.clusters;
      for (int i = 0; i < s.item_count(reduction, cluster); ++i) {
        const WorkItem item = s.item(reduction, cluster,
                                     {rank % shape.m, rank / shape.m % shape.n, rank / shape.m / shape.n}, i);
        ASSERT_TRUE(item.m >= 0 && item.m < rows * shape.m && item.n >= 0 && item.n < columns * shape.n &&
                    item.batch >= 0 && item.batch < batches && item.steps > 0);
        ASSERT_TRUE((by_tile_and_start[{item.batch, item.m, item.n}].emplace(item.first_step, item).second));
      }
    }
    ASSERT_EQ(std::ssize(by_tile_and_start), batches * rows * shape.m * columns * shape.n);
    for (const auto& [tile, parts] : by_tile_and_start) {
      int end = 0, part = 0;
      for (const auto& [start, item] : parts) {
        ASSERT_EQ(start, std::exchange(end, start + item.steps));
        ASSERT_EQ(item.part, reduction == InCluster ? 0 : part++);
        ASSERT_EQ(item.parts, reduction == InCluster ? 1 : std::ssize(parts));
        ASSERT_EQ(item.shared_tile, parts.begin()->second.shared_tile);
      }
      ASSERT_EQ(end, std::max(steps, shape.k));
    }
  }
  EXPECT_GT(helped, 30);
}

}  // namespace
}  // namespace wsmodel::test
