#include "sim/shared_lanes.h"

#include <gtest/gtest.h>

namespace wsmodel::test {
namespace {

constexpr LaneCost on_sfu = {.sfu = 100, .issuing = 100};
constexpr LaneCost on_alu = {.alu = 100, .issuing = 100};

TEST(SharedLanes, AgentsShareAPipeEvenlyWhileBothAreAtWork) {
  sim::SharedLanes lanes;
  lanes.begin(0, 0, on_sfu, 100);
  EXPECT_DOUBLE_EQ(lanes.end_of(0, 0), 100);
  lanes.begin(1, 40, on_sfu, 100);
  EXPECT_DOUBLE_EQ(lanes.end_of(0, 100), 160);
  EXPECT_DOUBLE_EQ(lanes.end_of(1, 160), 200);
}

TEST(SharedLanes, WorkMeetsOtherWorkOnlyAsFarAsItUsesItsPipe) {
  sim::SharedLanes lanes;
  lanes.begin(0, 0, on_sfu, 100);
  lanes.begin(1, 0, on_alu, 100);
  EXPECT_DOUBLE_EQ(lanes.end_of(0, 0), 100);
  lanes.begin(2, 0, {.sfu = 10, .issuing = 200}, 200);
  EXPECT_DOUBLE_EQ(lanes.end_of(0, 0), 105);
  EXPECT_DOUBLE_EQ(lanes.end_of(2, 0), 200);
}

TEST(SharedLanes, TheTensorCoreSlowsThemWhileItRuns) {
  sim::SharedLanes lanes;
  lanes.keep_tensor_busy(0, 60, 2);
  lanes.begin(0, 0, on_sfu, 100);
  EXPECT_DOUBLE_EQ(lanes.end_of(0, 0), 130);
  lanes.begin(1, 0, on_sfu, 100);
  EXPECT_DOUBLE_EQ(lanes.end_of(0, 0), 230);
}

}  // namespace
}  // namespace wsmodel::test
