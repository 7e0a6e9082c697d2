#include "sim/slopes.h"

#include <cmath>

#include "tests/support.h"

namespace wsmodel::test {
namespace {

void expect_slopes_within(double absolute, double relative, Machine machine) {
  // The slopes hold the clock, so this machine's does not move.
  for (const RateField& field : rate_fields()) {
    if (std::string_view(field.name).find("sag") != std::string_view::npos) machine.rates.*field.member = 0;
  }
  for (const Values& values : {gemm_values(64, 2048, 1024, {{"split_k", 1}}, machine),
                               gemm_values(128, 128, 2048, {{"reduction", "workspace"}}, machine)}) {
    const auto slopes = sim::time_slopes(gemm().pipeline, values, machine, machine.rates.clock_mhz);
    ASSERT_TRUE(slopes.has_value());
    const double us = gemm_us(Engine::Sim, values, machine);
    int felt = 0;
    for (std::size_t i = 0; i < rate_fields().size(); ++i) {
      const RateField& field = rate_fields()[i];
      if (field.fitted_by != FittedBy::Chip && field.fitted_by != FittedBy::Sm) continue;
      constexpr double step = 1e-7;
      Machine moved = machine;
      moved.rates.*field.member *= std::exp(step);
      const double expected = std::log(gemm_us(Engine::Sim, values, moved) / us) / step;
      EXPECT_NEAR(slopes.value_or(std::vector<double>()).at(i), expected,
                  absolute + relative * std::abs(expected))
          << field.name;
      felt += expected > 0.02 ? 1 : 0;
    }
    EXPECT_GE(felt, 4);
  }
}

// The slopes follow the critical path, and leave out how a queue's length feeds back on it.
TEST(Slopes, AreNearThoseOfSimulatingAgain) { expect_slopes_within(0.02, 0.15, h100()); }

TEST(Slopes, AreThoseOfSimulatingAgainWhereNoQueueFeedsBack) {
  Machine machine = h100();
  for (double Rates::*rate : {&Rates::dram_fairness, &Rates::l2_merge_saving, &Rates::l2_first_merge_saving,
                              &Rates::miss_merge_saving, &Rates::wake_cycles})
    machine.rates.*rate = 0;
  expect_slopes_within(0.005, 0, machine);
}

}  // namespace
}  // namespace wsmodel::test
