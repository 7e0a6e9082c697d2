// Times of problems far from the calibration's: long, ragged, skewed, causal and memory-bound ones.

#include <fmt/format.h>

#include "formats/sweep_results.h"
#include "tests/support.h"
#include "wsmodel/llm.h"

namespace wsmodel::test {
namespace {

/// Every engine but `paper` gives about `expected_us` for the closed form's pick, and no less than the floor.
void expect_about(double expected_us, double tolerance, const Problem& problem, const Config& pins = {}) {
  const Config pick = predict(problem, pins, closed_form).config;
  for (const char* engine : {"analytic", "ode", "sim"}) {
    const Prediction p = predict(problem, pick, {.engine = engine});
    EXPECT_NEAR(p.predicted_us / expected_us, 1, tolerance) << engine << " on " << problem_flags(p);
    EXPECT_GE(p.predicted_us, p.floor_us) << engine;
  }
}

TEST(UnusualTimes, LongCausalAttentionTakesWhatTheClosedFormSays) {
  const Settings paged = {{"causal", "yes"}, {"kv_heads", 8}, {"page_size", 16}};
  for (const Problem& problem :
       {attention_problem(1, 64, 80'000, 128, paged), attention_problem(1, 32, 131'072, 128, paged),
        attention_problem(1, 64, 1 << 20, 128, {{"causal", "yes"}, {"kv_heads", 8}})}) {
    const Prediction p = predict(problem);
    EXPECT_NEAR(p.predicted_us / predict(problem, {}, closed_form).predicted_us, 1, 0.05);
    EXPECT_LT(p.tflops, 989);
  }
}

TEST(UnusualTimes, APrefillOfAMillionTokensTakesWhatTheClosedFormSays) {
  const auto pass_us = [](const Options& options) {
    return predict_llm("configs/models/llama3_8b.json", {.prefill = {1 << 20}}, options)
        .passes.front()
        .with_attention_us.value();
  };
  EXPECT_NEAR(pass_us({}) / pass_us(closed_form), 1, 0.05);
}

TEST(UnusualTimes, AFewWorkingTilesAmongMillionsOfEmptyOnesAreFound) {
  const Problem problem = attention_problem(5, 2, 151'301'553, 64, {{"causal", "yes"}, {"seq_kv", 559'678}});
  const Config pins = {
      {"tile", "192x96"}, {"overlap", "no"}, {"cluster_m", 1}, {"split_k", 1}, {"persistent", "yes"}};
  const Config pick = predict(problem, pins, closed_form).config;
  for (const char* engine : {"analytic", "ode", "sim"}) {
    const auto us = [&](Int seq, Int seq_kv) {
      return predict(attention_problem(5, 2, seq, 64, {{"causal", "yes"}, {"seq_kv", seq_kv}}), pick,
                     {.engine = engine})
          .predicted_us;
    };
    // The queries that see keys are a problem of their own, and the others only write zeros.
    const double apart_us = us(559'678, 559'678) + us(151'301'553 - 559'678, 1);
    EXPECT_NEAR(us(151'301'553, 559'678) / apart_us, 1, 0.05) << engine;
  }
}

TEST(UnusualTimes, MmasThatABranchSkipsCountNowhere) {
  const Problem problem = {"tests/faults/backward_causal.yaml", {}};
  const Config pins = {{"block_q", 64}, {"stages", 2}};
  expect_about(4900, 0.1, problem, pins);
  const Prediction causal = predict(problem, pins, closed_form);
  const Prediction full = predict({"tests/faults/backward.yaml", causal.problem.settings}, pins, closed_form);
  EXPECT_NEAR(causal.floor_us / full.floor_us, 0.5, 0.03);
  EXPECT_LT(causal.tflops, full.tflops);
}

TEST(UnusualTimes, RaggedDecodeCountsTheKeysThatExist) {
  const Problem grouped =
      attention_problem(64, 32, 1, 128, {{"kv_heads", 8}, {"seq_kv", 32768}, {"min_seq_kv", 100}});
  EXPECT_NEAR(predict(grouped, {}, closed_form).floor_us, 1420, 30);
  expect_about(1450, 0.05, grouped);
  expect_about(300, 0.1, attention_problem(104, 4, 1, 64, {{"seq_kv", 15766}, {"min_seq_kv", 7}}));
}

TEST(UnusualTimes, TheFloorOfSkewedGroupsCountsOnlyThoseWithRows) {
  const Problem problem = gemm_problem(267, 216'064, 4224, {{"groups", 8}, {"skew", 300}});
  expect_about(1.1 * predict(problem, {}, closed_form).floor_us, 0.09, problem);
}

TEST(UnusualTimes, TheFloorCountsDistinctBytesAndTakesNoHint) {
  const Scratch scratch;
  const auto expect_read = [&](double share, const std::string& step) {
    SCOPED_TRACE(step);
    const Problem problem = {scratch.write("lookup.yaml", R"(
sizes: {m: 4096, n: 4096, batch: 8}
parameters: {tile_m: 4, ctas_per_sm: 4}
define: {tile_n: n}
grid: {persistent: 0}
tensors:
  table: {rows: 8 * m, columns: n, dtype: fp32}
  y: {rows: m, columns: n, dtype: bf16}
roles:
  main: {warps: 8, steps: [for_items: [)" + step + ", write: y]]}"),
                             {}};
    const Prediction simulated = predict(problem, {}), closed = predict(problem, {}, closed_form);
    const double written = 8.0 * 4096 * 4096 * 2;
    EXPECT_NEAR(simulated.gb_per_s * simulated.predicted_us * 1e3 / written, 1 + 2 * share, 0.03);
    EXPECT_LE(closed.floor_us, simulated.predicted_us);
  };
  expect_read(1, "read: {tensor: table, row: item.row}");
  expect_read(1.0 / 8, "read: {tensor: table, row: 5000 + item.row % 512}");
  expect_read(1.0 / 8, "read: {tensor: table, row: item.m / 8 * 16}");
  expect_read(1.0 / 4, "read: {tensor: table, row: item.row, batch: item.batch / 4}");
  expect_read(0.1, "{if: item.m % 10 == 0, one_in: 2, then: [read: {tensor: table, row: item.row}]}");
}

TEST(UnusualTimes, LongPagedAttentionMeetsThePowerLimit) {
  for (const Measurement& m : read_measurements("data/h100/attention_long.csv", h100().limits).measurements) {
    if (m.time_us < 100'000) continue;
    for (const Engine engine : {Engine::Sim, Engine::Ode, Engine::Analytic}) {
      const double time_us =
          estimate(engine, {m.family->pipeline, m.family->demand, h100()}, m.values).time_us;
      EXPECT_NEAR(time_us / m.time_us, 1, 0.1) << name_of(engine);
    }
  }
}

TEST(UnusualTimes, EveryMeasuredRandomConfigSimulates) {
  const Accuracy accuracy = score("data/h100/random_pairs.csv").front();
  EXPECT_EQ(accuracy.engine, "sim");
  EXPECT_LT(accuracy.mean_error, 0.12);
}

TEST(UnusualTimes, DramBindsPlainReadsAndWrites) {
  for (const auto& [name, bytes, expected_us] :
       {std::tuple{"rmsnorm", 0x1p30, 360.0}, {"softmax", 0x1p34, 5700.0}}) {
    const Problem problem = {fmt::format("configs/pipelines/{}.yaml", name), {}};
    expect_about(expected_us, 0.12, problem);
    const Prediction p = predict(problem);
    EXPECT_EQ(p.bound, "dram");
    EXPECT_GT(p.floor_us, 0.9 * bytes / 1e3 / h100().rates.dram_gb_per_s);
    EXPECT_DOUBLE_EQ(p.gb_per_s, bytes / 1e3 / p.predicted_us);
    EXPECT_THAT(run_wsmodel("predict " + problem.kernel).out,
                AllOf(HasSubstr("GB/s"), testing::Not(HasSubstr("TFLOP/s"))));
  }
}

TEST(UnusualTimes, ASecondPassComesFromDramOnceL2HasLostTheFirst) {
  const Scratch scratch;
  const std::string file = scratch.write("two_passes.yaml", R"(
sizes: {m: 2048, k: 262144, n: 1}
parameters: {tile_m: 1, tile_k: 8192, ctas_per_sm: 8}
tensors: {x: {rows: m, columns: k, dtype: bf16}, y: {rows: m, columns: k, dtype: bf16}}
roles:
  main:
    warps: 4
    steps:
      - for_items:
          - for_steps: [read: &x {tensor: x, columns: tile_k, column: step * tile_k}]
          - for_steps: [read: *x, write: {tensor: y, columns: tile_k, column: step * tile_k}]
)");
  for (const char* engine : {"sim", "ode", "analytic"}) {
    const Prediction p = predict({file, {}}, {}, {.engine = engine});
    // The floor has two of the three passes.
    EXPECT_THAT(p.predicted_us / p.floor_us, AllOf(testing::Gt(1.45), testing::Lt(1.8))) << engine;
  }
}

TEST(UnusualTimes, AFrontHoldsTheFastestConfigOfALoopThatStores) {
  const Problem problem = {"tests/faults/backward.yaml", {{"seq", 4096}, {"batch", 64}}};
  const Prediction fastest = solve(problem, {}, {.top = 100, .method = "enumerate"}).candidates.front();
  EXPECT_EQ(solve(problem, {}, {.pareto = true}).candidates.front().config, fastest.config);
  expect_about(fastest.predicted_us, 0.1, problem, fastest.config);
}

TEST(UnusualTimes, ASlowerClockSlowsSustainedCalls) {
  const Scratch scratch;
  const Problem problem = gemm_problem(8192, 8192, 8192);
  const Prediction usual = predict(problem, {}, {.engine = "analytic", .regime = "sustained"});
  const std::string slow = scratch.write("slow.yaml", "{extends: h100, rates: {clock_mhz: 1000}}");
  for (const char* engine : {"analytic", "ode", "sim"}) {
    const Prediction p =
        predict(problem, usual.config, {.machine = slow, .engine = engine, .regime = "sustained"});
    EXPECT_LE(p.clock_mhz, 1010) << engine;
    EXPECT_NEAR(p.predicted_us * p.clock_mhz / (usual.predicted_us * usual.clock_mhz), 1, 0.05) << engine;
  }
}

TEST(UnusualTimes, MoreSmsThanTheMachineHasAreRefused) {
  const Outcome outcome = run_wsmodel("predict gemm --m 4096 --n 4096 --k 4096 --sms 144");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("132"), HasSubstr("extends")));
}

TEST(UnusualTimes, PaddedSequencesFillAtMostAllLanes) {
  const Settings padded = {{"kv_heads", 2},       {"min_seq", 128},  {"min_seq_kv", 128},
                           {"lengths", "padded"}, {"causal", "yes"}, {"lse", "yes"}};
  const Solution solution = solve(attention_problem(768, 32, 512, 256, padded), {}, {.method = "enumerate"},
                                  {.engine = "analytic", .regime = "sustained"});
  for (const Prediction& p : solution.candidates)
    EXPECT_THAT(p.lane_utilization, AllOf(testing::Gt(0.3), testing::Le(1)));
}

TEST(UnusualTimes, ATimeUnderTheFloorIsABugAndNoResult) {
  const Request request(gemm_problem(4096, 4096, 4096), {}, h100());
  const Values values = request.pick(closed_form, Legality::Generatable).values;
  // The simulator runs the small problem, and the floor is that of the large one.
  const Demand demand = request.family().demand.evaluate(values);
  EXPECT_THAT(message_of<std::logic_error>(
                  [&] { estimate(Engine::Sim, request.subject(), gemm_values(512, 512, 512, {}), demand); }),
              HasSubstr("whose floor is"));
}

}  // namespace
}  // namespace wsmodel::test
