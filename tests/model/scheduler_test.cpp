#include <random>
#include <set>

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

TEST(TileScheduler, GivesOutEveryTileOnce) {
  std::mt19937 random(2);
  const auto draw = [&](unsigned most) { return 1 + static_cast<int>(random() % most); };
  for (int trial = 0; trial < 300; ++trial) {
    const int rows = draw(40);
    const int columns = draw(40);
    const TileScheduler s = TileScheduler::make(rows, columns, 3, draw(2), draw(2), draw(50), draw(132));
    std::set<std::pair<int, int>> tiles;
    for (int cta = 0; cta < s.clusters * s.cluster_m * s.cluster_n; ++cta) {
      const int cluster = cta % s.clusters;
      for (int i = 0; i < s.item_count(cluster); ++i) {
        const WorkItem item =
            s.item(cluster, cta / s.clusters % s.cluster_m, cta / s.clusters / s.cluster_m, i);
        ASSERT_TRUE(item.m >= 0 && item.m < rows * s.cluster_m && item.n >= 0 &&
                    item.n < columns * s.cluster_n);
        ASSERT_TRUE(tiles.emplace(item.m, item.n).second);
      }
    }
    EXPECT_EQ(std::ssize(tiles), rows * s.cluster_m * columns * s.cluster_n);
  }
}

}  // namespace
}  // namespace wsmodel::test
