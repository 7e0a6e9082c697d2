// Work that hangs on an item's number, its place or its step, which a sample or a closed form could miss.

#include <fmt/format.h>

#include "sim/simulate.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

/// A plain GEMM, with more steps at the end of its main loop and after it.
Problem gemm_with(const Scratch& scratch, const std::string& in_step, const std::string& in_item, Int m,
                  Int k) {
  const std::string text = fmt::format(R"(
sizes: {{m: {}, n: 4096, k: {}}}
parameters: {{tile_m: 64, tile_n: 128, tile_k: 64, stages: 4}}
tensors:
  a: {{rows: m, columns: k, dtype: bf16}}
  b: {{rows: n, columns: k, dtype: bf16}}
  d: {{rows: m, columns: n, dtype: bf16}}
channels:
  ring: {{depth: stages, bytes: (tile_m + tile_n) * tile_k * 2}}
roles:
  dma:
    warps: 1
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - put: ring
              - load: {{tensor: a, into: ring, columns: tile_k}}
              - load: {{tensor: b, into: ring, columns: tile_k}}
  math:
    warps: 4
    steps:
      - for_items:
          - for_steps:
              - get: ring
              - mma: {{m: 64, n: tile_n, k: tile_k, reads: ring}}
              - wait: mmas
              - consumed: ring
              - {}
          - {}
          - write: d
)",
                                       m, k, in_step, in_item);
  return {scratch.write("uneven.yaml", text), {}};
}

const std::string idle = "alu: {ops: 0}";

void expect_a_true_sample(const Problem& problem) {
  const Request request(problem, {}, h100());
  const Values values = request.rank({Engine::Analytic}, Legality::Hardware).candidates.front().values;
  const auto simulated = [&](Int budget) {
    return sim::simulate(request.family().pipeline, values, h100(), {.step_budget = budget});
  };
  const sim::Result sampled = simulated(50'000);
  EXPECT_LT(sampled.simulated_share, 0.4);
  EXPECT_NEAR(sampled.estimate.time_us / simulated(Int{1} << 40).estimate.time_us, 1, 0.05);
}

TEST(UnevenWork, ASampleHasTheWorkOfLateItems) {
  const Scratch scratch;
  expect_a_true_sample(
      gemm_with(scratch, "{if: item_index >= 40, then: [{alu: {stall_cycles: 5000}}]}", idle, 32768, 1024));
  expect_a_true_sample(gemm_with(scratch, idle, "sfu: {ops: item_index * 8192}", 32768, 1024));
}

TEST(UnevenWork, OneSlowTileHoldsUpTheKernel) {
  const Scratch scratch;
  for (const char* tile : {"item.m == 40 and item.n == 17", "item.m == 301 and item.n == 2"}) {
    const std::string stall = fmt::format("{{if: {}, then: [{{alu: {{stall_cycles: 9000000}}}}]}}", tile);
    expect_a_true_sample(gemm_with(scratch, idle, stall, 32768, 1024));
  }
}

TEST(UnevenWork, AShortenedLoopKeepsTheTimeOfOneSlowStep) {
  const Scratch scratch;
  expect_a_true_sample(
      gemm_with(scratch, "{if: step == 700, then: [{alu: {stall_cycles: 1000000}}]}", idle, 512, 128000));
}

TEST(UnevenWork, TheClosedFormTakesAnAmountsMean) {
  const Scratch scratch;
  const auto us = [&](const std::string& in_step, const std::string& in_item) {
    return predict(gemm_with(scratch, in_step, in_item, 4096, Int{64} * 201), {}, closed_form).predicted_us;
  };
  EXPECT_NEAR(us("alu: {ops: step * 1280}", idle) / us("alu: {ops: 128000}", idle), 1, 0.01);
  EXPECT_NEAR(us("{if: step > 100, then: [{alu: {ops: step * 1280}}]}", idle) / us("alu: {ops: 96000}", idle),
              1, 0.02);
  EXPECT_NEAR(us(idle, "alu: {stall_cycles: item.n * 20000}") / us(idle, "alu: {stall_cycles: 310000}"), 1,
              0.01);
}

}  // namespace
}  // namespace wsmodel::test
