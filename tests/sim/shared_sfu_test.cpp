#include "sim/shared_sfu.h"

#include <gtest/gtest.h>

namespace wsmodel::test {
namespace {

TEST(SharedSfu, AgentsShareItEvenlyWhileBothAreAtWork) {
  const Rates rates;
  sim::SharedSfu sfu;
  sfu.begin(rates, 0, 0, 100, 0);
  EXPECT_DOUBLE_EQ(sfu.end_of(rates, 0, 0), 100);
  sfu.begin(rates, 1, 40, 100, 0);
  EXPECT_DOUBLE_EQ(sfu.end_of(rates, 0, 100), 160);
  EXPECT_DOUBLE_EQ(sfu.end_of(rates, 1, 160), 200);
}

TEST(SharedSfu, TheTensorCoreSlowsOneAgentMoreThanTheUnit) {
  Rates rates;
  rates.sfu_conflict = 0.5, rates.sfu_warp_conflict = 1;
  sim::SharedSfu sfu;
  sfu.keep_tensor_busy(rates, 0, 60);
  sfu.begin(rates, 0, 0, 100, 100);
  EXPECT_DOUBLE_EQ(sfu.end_of(rates, 0, 0), 130);
  sfu.begin(rates, 1, 0, 100, 100);
  EXPECT_DOUBLE_EQ(sfu.end_of(rates, 0, 0), 220);
}

}  // namespace
}  // namespace wsmodel::test
