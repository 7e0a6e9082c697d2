#include "sim/protocol/ranges.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace wsmodel::sim {
namespace {

const Expr x = Expr::symbol("x", 0);
const Expr y = Expr::symbol("y", 1);

class RandomExpressions : public testing::Test {
 protected:
  Int between(Int least, Int most) { return least + static_cast<Int>(random_() % (most - least + 1)); }

  Expr any(int depth) {
    if (depth == 0 || between(0, 5) == 0) return std::array{x, x, y, Expr(between(-3, 12))}[between(0, 3)];
    const auto op = static_cast<Op>(between(static_cast<Int>(Op::Add), static_cast<Int>(Op::GroupTiles)));
    if (op == Op::GroupTiles) return Expr::make(Op::Select, {any(depth - 1), any(depth - 1), any(depth - 1)});
    return Expr::make(op, {any(depth - 1), between(0, 1) == 0 ? any(depth - 1) : between(-2, 6)});
  }
  Region any_region() {
    Region region(Values{});
    for (const int slot : {0, 1}) {
      const Int low = between(0, 1) == 0 ? between(-10, 20) : 0;
      region.set(slot, low, low + between(0, 14));
    }
    return region;
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(RandomExpressions, StayInTheirRangesAndDriftAsStated) {
  int drifting = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const Expr e = any(3);
    const Region region = any_region();
    const Int stride = between(1, 6);
    const Range range = range_of(e, region, {0, stride});
    drifting += range.drift && !range.is_point() && e.symbols()[0] ? 1 : 0;
    for (Int i = region.low[0]; i <= region.high[0]; ++i) {
      for (Int j = region.low[1]; j <= region.high[1]; ++j) {
        const Int value = e.evaluate({i, j});
        ASSERT_TRUE(range.low <= value && value <= range.high) << e.text() << " at " << i << ", " << j;
        if (range.drift && i + stride <= region.high[0]) {
          ASSERT_EQ(e.evaluate({i + stride, j}) - value, *range.drift)
              << e.text() << " at " << i << ", " << j;
        }
      }
    }
  }
  EXPECT_GT(drifting, 400);
}

TEST_F(RandomExpressions, AreSettledByTheirParts) {
  for (int trial = 0; trial < 4000; ++trial) {
    const Expr e = trial % 2 == 0 ? any(3) : any(2) % between(2, 4);
    const Region region = any_region();
    std::vector<Expr> parts;
    add_settling_parts(parts, e, x.symbols(), region);
    std::map<std::vector<Int>, Int> seen;
    for (Int j = region.low[1]; j <= region.high[1]; ++j) {
      std::vector<Int> key;
      key.reserve(parts.size());
      for (const Expr& part : parts) key.push_back(part.evaluate({0, j}));
      const Int like = seen.try_emplace(key, j).first->second;
      for (Int i = region.low[0]; i <= region.high[0]; ++i)
        ASSERT_EQ(e.evaluate({i, j}), e.evaluate({i, like})) << e.text();
    }
  }
}

TEST(Ranges, RepeatsEndJustBeforeAConditionChanges) {
  Region region(Values{});
  region.set(0, 0, 1'000'000'000);
  EXPECT_EQ(repeats_ahead({equal(x, 777'777)}, region, {0, 1}, 10, 1), 777'766);
  EXPECT_EQ(repeats_ahead({divides(1009, x)}, region, {0, 1}, 10, 1), 998);
  EXPECT_EQ(repeats_ahead({divides(1009, x)}, region, {0, 1009}, 1009, 1), 1'000'000'000 / 1009 - 1);
  EXPECT_EQ(repeats_ahead({divides(3, x)}, region, {0, 2}, 10, 1), 0);
}

}  // namespace
}  // namespace wsmodel::sim
