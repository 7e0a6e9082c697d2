#include "tests/model/recurrence.h"
#include "tests/sim/harness.h"

namespace wsmodel::test {
namespace {

// The recurrence assumes one load at a time, latencies paid in full, and a slot released when its math ends.
TEST(Simulator, EqualsTheRecurrenceUnderItsAssumptions) {
  constexpr int load_latency = 100;
  constexpr int math_latency = 20;
  Machine machine = unit_machine(3);
  machine.rates.l2_latency_cycles = load_latency;
  machine.rates.mma_latency_cycles = math_latency;
  // Half a sector would take a request of its own.
  constexpr int sector = 32;
  machine.rates.sm_load_bytes_per_cycle = sector;

  for (const Recurrence& r : random_recurrences(300)) {
    Pipeline p("serial");
    p.schedule.extent_m = 3;
    p.schedule.steps = r.stages;
    const Int a_bytes = Int{sector} * (r.load_a - load_latency);
    const Int b_bytes = Int{sector} * (r.load_b - load_latency);
    const ChannelId ring = p.add(Channel{"ring", r.depth, a_bytes + b_bytes});
    const Steps loads = {Acquire{ring},    Put{ring, a_bytes + b_bytes}, load_of(p, ring, a_bytes),
                         Wait{Unit::Load}, load_of(p, ring, b_bytes),    Wait{Unit::Load}};
    const Steps math = {Get{ring}, Work{.unit = Unit::Tensor, .flop = r.math - math_latency, .reads = {ring}},
                        Wait{Unit::Tensor}, Consumed{ring}};
    p.roles = {{"dma", 1, 1, 40, {ForItems{{ForSteps{loads}}}}},
               {"math", 1, 4, 232, {ForItems{{ForSteps{math}}}}}};
    ASSERT_EQ(run(p, machine).estimate.time_us, r.end() / 1e3);
  }
}

sim::Result simulate_gemm(Int m, Int n, Int k, const Config& pins, const sim::Options& options = {}) {
  return sim::simulate(
      gemm().pipeline,
      gemm_values(m, n, k, with({{"split_k", 1}, {"ctas_per_sm", 1}, {"schedule", "cooperative"}}, pins)),
      h100(), options);
}

TEST(Simulator, AccountsForEveryMomentOfEveryRole) {
  SpanLog log;
  simulate_gemm(1000, 3000, 520,
                {{"tile", "128x104x64"}, {"cluster", "1x2"}, {"math_warpgroups", 2}, {"dma_warps", 2}},
                {.listener = &log});
  std::map<std::tuple<int, int, int>, double> reached;
  for (const sim::Span& span : log.spans) {
    double& time = reached[{span.who.cta, span.who.role, span.who.instance}];
    ASSERT_EQ(span.begin, time);
    ASSERT_GT(span.end, span.begin);
    time = span.end;
  }
  EXPECT_EQ(reached.size(), 132U * 4);
}

TEST(Simulator, NamesWhatBinds) {
  const auto bound = [](Int m, Int n, Int k, const char* tile, Int stages) {
    return std::string(name_of(
        simulate_gemm(m, n, k, {{"tile", tile}, {"cluster", "1x1"}, {"stages", stages}}).estimate.bound));
  };
  EXPECT_EQ(bound(4096, 4096, 4096, "128x256x64", 4), "tensor");
  EXPECT_EQ(bound(64, 16896, 8192, "64x128x64", 8), "dram");
  EXPECT_EQ(bound(2048, 2048, 2008, "64x64x64", 12), "l2");
  EXPECT_EQ(bound(128, 128, 8192, "64x64x64", 2), "latency");
  EXPECT_EQ(bound(8192, 8192, 64, "128x256x64", 4), "epilogue");
  EXPECT_EQ(bound(64, 64, 64, "64x64x64", 4), "launch");
}

TEST(Simulator, PromotionContendsOnlyWithAnotherWarpgroupsMmas) {
  Machine apart = h100();
  apart.rates.lane_conflict = apart.rates.mma_conflict = 0;
  const auto growth = [&](Int warpgroups) {
    const Config pins = {{"tile_m", 64 * warpgroups},     {"tile_n", 128},
                         {"math_warpgroups", warpgroups}, {"ctas_per_sm", 1},
                         {"schedule", "cooperative"},     {"split_k", 1}};
    const Values values = Request(gemm_problem(2048, 2048, 4096, {{"dtype", "e4m3"}}), pins, h100())
                              .pick({.engine = "analytic"}, Legality::Generatable)
                              .values;
    return gemm_us(Engine::Sim, values) / gemm_us(Engine::Sim, values, apart);
  };
  EXPECT_EQ(growth(1), 1);
  EXPECT_GT(growth(2), 1.01);
}

TEST(Simulator, LeavingOutWavesChangesLittle) {
  for (const char* tile : {"128x256x64", "128x96x64"}) {
    const Config pins = {{"tile", tile}, {"cluster", "2x1"}};
    const sim::Result whole = simulate_gemm(65536, 32768, 2048, pins, {.step_budget = 1 << 30});
    const sim::Result sampled = simulate_gemm(65536, 32768, 2048, pins);
    EXPECT_EQ(whole.simulated_share, 1);
    EXPECT_LT(sampled.simulated_share, 0.7);
    EXPECT_NEAR(sampled.estimate.time_us / whole.estimate.time_us, 1, 0.04) << tile;
  }
}

TEST(Simulator, LeavingOutStepsChangesLittle) {
  const auto check = [](Int m, Int n, Int k, const Config& pins, double tolerance) {
    const sim::Result sampled = simulate_gemm(m, n, k, pins, {.step_budget = 20'000});
    const sim::Result longer = simulate_gemm(m, n, k, pins, {.step_budget = 3'000'000});
    EXPECT_GT(longer.simulated_share, 2 * sampled.simulated_share) << k;
    EXPECT_NEAR(sampled.estimate.time_us / longer.estimate.time_us, 1, tolerance) << k;
  };
  check(256, 256, 1 << 18, {{"tile", "64x64x64"}}, 0.01);
  check(64, 1 << 19, 1 << 19, {{"tile", "64x256x64"}, {"cluster", "1x1"}, {"stages", 4}}, 0.01);
  // Rows of the first K take plain loads, and those of the second cp.async.
  check(16384, 16384, 16385, {{"tile", "128x128x64"}, {"dma_warps", 8}}, 0.04);
  check(16384, 16384, 16386, {{"tile", "256x160x64"}, {"dma_warps", 8}}, 0.04);
}

}  // namespace
}  // namespace wsmodel::test
