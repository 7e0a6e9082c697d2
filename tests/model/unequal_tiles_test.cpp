#include "model/schedule/unequal_tiles.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <vector>

namespace wsmodel::test {
namespace {

TEST(FoldedOrder, NumbersEveryTileOnce) {
  for (const int order : {Paired, LongestFirst}) {
    for (const int rows : {1, 2, 7, 32, 45}) {
      for (const int batches : {1, 2, 3, 28, 67}) {
        for (const int wave : {1, 5, 66, 132}) {
          const FoldedOrder fold = FoldedOrder::make(order, rows, batches, wave, true);
          std::set<int> seen;
          for (int position = 0; position < rows * batches; ++position) {
            const TileOrder::Tile tile = fold.tile(position);
            ASSERT_TRUE(0 <= tile.row && tile.row < rows && 0 <= tile.batch && tile.batch < batches);
            seen.insert(tile.batch * rows + tile.row);
          }
          ASSERT_EQ(std::ssize(seen), rows * batches)
              << order << " " << rows << " " << batches << " " << wave;
        }
      }
    }
  }
}

TEST(FoldedOrder, EvensOutACausalMaskAndKeepsAWaveWithinAFewProblems) {
  constexpr int rows = 32;
  constexpr int batches = 128;
  constexpr int wave = 132;
  const FoldedOrder fold = FoldedOrder::make(LongestFirst, rows, batches, wave, true);
  std::vector<int> steps(wave);
  std::set<int> in_first_wave;
  for (int position = 0; position < rows * batches; ++position) {
    steps[position % wave] += fold.tile(position).row + 1;
    if (position < wave) in_first_wave.insert(fold.tile(position).batch);
  }
  EXPECT_LT(*std::max_element(steps.begin(), steps.end()), 1.01 * batches * rows * (rows + 1) / 2 / wave);
  EXPECT_EQ(in_first_wave.size(), 5U);
}

TEST(UnequalScheduler, ThePartsOfATileCoverItsStepsWithoutGapOrOverlap) {
  for (const int most : {7, 49, 1 << 24}) {
    const TileScheduler equal = TileScheduler::make(
        TileOrder::make(1, 1, 1, false), SplitKPlan::make(1, most, InWorkspace, 6, 0, 132), {1, 1, 1}, most);
    const UnequalScheduler scheduler = UnequalScheduler::make(equal, InRows, 132, true, most);
    for (const int steps : {0, 1, 5, most - 1, most}) {
      int next = 0;
      for (int cluster = 0; cluster < 6; ++cluster) {
        WorkItem part = scheduler.uncut_item(InWorkspace, cluster, {0, 0, 0}, 0);
        scheduler.cut(part, steps);
        EXPECT_EQ(part.first_step, next);
        next += part.steps;
      }
      EXPECT_EQ(next, steps);
    }
  }
}

}  // namespace
}  // namespace wsmodel::test
