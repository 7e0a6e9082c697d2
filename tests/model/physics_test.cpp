#include "model/cost/physics.h"

#include "model/cost/clock.h"
#include "model/machine/conditions.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

TEST(Footprint, CountsTheUnitsThatRowsTouch) {
  for (const Int pitch : {2, 48, 96, 192, 1008, 4096}) {
    for (const Int offset : {0, 16, 120}) {
      for (const Int bytes : {2, 32, 112, 128, 300}) {
        double lines = 0;
        for (Int row = 0; row < 128; ++row) {
          const Int start = row * pitch + offset;
          const Int touched = (start + bytes - 1) / 128 - start / 128 + 1;
          lines += static_cast<double>(touched);
        }
        ASSERT_DOUBLE_EQ(Footprint::of(128, bytes, pitch, offset).lines, lines) << pitch << " " << bytes;
      }
    }
  }
}

TEST(Clock, TheMeanStretchIsTheIntegralOfItsCourse) {
  const Rates& r = h100().rates;
  constexpr double sag = 0.15;
  constexpr int slices = 20'000;
  for (const double us : {5.0, 80.0, 600.0}) {
    double mean = 0;
    for (int slice = 0; slice < slices; ++slice) {
      const double now = (slice + 0.5) * us / slices;
      mean += (early_stretch(r, now) - sag * std::expm1(-now / r.clock_settle_us) +
               excess_sag(r, sag) * overload_gain(r, now)) /
              slices;
    }
    EXPECT_NEAR(burst_stretch(r, sag, us), mean, 1e-4);
  }
}

class InEveryEngine : public testing::TestWithParam<Engine> {
 protected:
  static Estimate run(Int m, Int n, Int k, const Config& pins, Conditions conditions = {}) {
    const Machine machine = under(conditions, h100());
    return estimate(GetParam(), {gemm().pipeline, gemm().demand, machine}, gemm_values(m, n, k, pins));
  }
  static double us(Int m, Int n, Int k, const Config& pins, Conditions conditions = {}) {
    return run(m, n, k, pins, conditions).time_us;
  }
  static double us(const Problem& problem, const Config& pins) {
    return gemm_us(GetParam(), gemm_values(problem, pins));
  }
  static inline const Config large = {
      {"tile", "128x256x64"}, {"cluster", "1x1"}, {"split_k", 1}, {"swap", "no"}};
};

TEST_P(InEveryEngine, AWarmL2HelpsOnlyDataThatFits) {
  EXPECT_LT(us(16, 4096, 2048, {}, {.warm_l2 = true}), 0.8 * us(16, 4096, 2048, {}));
  EXPECT_NEAR(us(16, 16384, 8192, {}, {.warm_l2 = true}) / us(16, 16384, 8192, {}), 1, 0.03);
}

TEST_P(InEveryEngine, AClusterFetchesTheLinesAtItsTilesEdgesOnce) {
  const auto gain = [](Int m) {
    const auto with = [&](const char* cluster) {
      return us(gemm_problem(m, 16, 8192, {{"layout_a", "km"}}),
                {{"tile", "64x16x128"}, {"cluster", cluster}, {"split_k", 1}, {"swap", "no"}});
    };
    return with("1x1") / with("2x1");
  };
  EXPECT_GT(gain(8184), gain(8192) + 0.05);
}

TEST_P(InEveryEngine, AWaveThatDriftsApartMergesFewerRequests) {
  const auto step_us = [](Int k) {
    const Config pins = {{"tile", "152x64x64"}, {"cluster", "1x1"}, {"split_k", 1}, {"swap", "yes"}};
    return (us(304, 3584, 2 * k, pins) - us(304, 3584, k, pins)) / static_cast<double>(k);
  };
  EXPECT_GT(step_us(16384), 1.08 * step_us(1024));
}

TEST_P(InEveryEngine, ASmallOperandThatSplitsSectorsIsCrowded) {
  const auto with_pitch = [](Int pitch) {
    return us(gemm_problem(65536, 32, 64, {{"ldb", pitch}}),
              {{"tile", "64x32x64"}, {"cluster", "1x1"}, {"split_k", 1}, {"swap", "no"}});
  };
  EXPECT_GT(with_pitch(72), 1.05 * with_pitch(80));
}

TEST_P(InEveryEngine, TmaAsksForHalfSectorsAndZerosByThemselves) {
  const auto with_rows = [](Int width, Int pitch) {
    return us(gemm_problem(width, width, 8192,
                           {{"layout_a", "km"}, {"layout_b", "kn"}, {"lda", pitch}, {"ldb", pitch}}),
              {{"tile", "64x64x128"}, {"cluster", "1x1"}, {"split_k", 1}, {"loader", "tma"}});
  };
  EXPECT_GT(with_rows(64, 72), 1.3 * with_rows(64, 80));
  EXPECT_GT(with_rows(32, 64), 1.2 * with_rows(64, 64));
  EXPECT_GT(with_rows(24, 64), 1.6 * with_rows(32, 64));
}

TEST_P(InEveryEngine, NarrowRowsThatAdjoinLeaveNoSectorOpen) {
  const auto with_pitch = [](Int pitch) {
    return us(gemm_problem(4'000'000, 8, 64, {{"ldd", pitch}}),
              {{"tile", "192x8x64"}, {"store", "tma"}, {"swap", "no"}});
  };
  EXPECT_GT(with_pitch(24), 1.5 * with_pitch(8));
}

TEST_P(InEveryEngine, ThePowerLimitSlowsOnlyHeavyCalls) {
  const Estimate burst = run(4096, 4096, 4096, large);
  const Estimate sustained = run(4096, 4096, 4096, large, {.sustained = true});
  EXPECT_LT(sustained.clock_mhz, 0.92 * burst.clock_mhz);
  EXPECT_GT(sustained.time_us, 1.08 * burst.time_us);
  EXPECT_GT(run(64, 512, 8192, {}, {.sustained = true}).clock_mhz, 1800);
}

TEST_P(InEveryEngine, AtThePowerLimitMoreTrafficIsNeverFaster) {
  const Config paired = with(large, {{"tile", "128x128x64"}, {"ctas_per_sm", 2}, {"math_warpgroups", 1}});
  for (const Int k : {4096, 8192, 16384})
    EXPECT_GT(us(1600, 2560, k, paired, {.sustained = true}), us(1600, 2560, k, large, {.sustained = true}));
}

TEST_P(InEveryEngine, TheRegulatorReactsOnlyToALongOverload) {
  EXPECT_LT(run(4096, 4096, 3072, large).clock_mhz, 0.98 * run(2048, 2048, 3072, large).clock_mhz);
}

TEST_P(InEveryEngine, ATileOrderThatOutgrowsL2ReadsDramAgain) {
  const Config small = with(large, {{"tile", "128x128x64"}, {"schedule", "cooperative"}, {"ctas_per_sm", 1}});
  EXPECT_GT(us(16896, 4096, 8192, with(small, {{"raster_group", 132}})),
            1.3 * us(16896, 4096, 8192, with(small, {{"raster_group", 12}})));
}

TEST_P(InEveryEngine, RowsThatStraddleLinesCostMore) {
  const Config small = with(large, {{"tile", "64x64x64"}, {"schedule", "cooperative"}, {"ctas_per_sm", 1}});
  EXPECT_GT(us(2048, 2048, 2040, small), 1.2 * us(2048, 2048, 2048, small));
}

TEST_P(InEveryEngine, StoresOfHalfSectorsCostMore) {
  EXPECT_GT(us(8192, 8192, 128, with(large, {{"store", "direct"}})), 1.5 * us(8192, 8192, 128, large));
}

INSTANTIATE_TEST_SUITE_P(Physics, InEveryEngine, testing::Values(Engine::Analytic, Engine::Ode, Engine::Sim),
                         [](const auto& engine) { return name_of(engine.param); });

}  // namespace
}  // namespace wsmodel::test
