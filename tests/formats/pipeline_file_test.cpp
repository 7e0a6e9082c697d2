#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

// Each test replaces a part of this, and keeps its lines' numbers.
const std::string ring_pipeline = R"(sizes: {m: 2048, n: 2048, k: 1024}
parameters: {tile_m: 64, tile_n: 128, tile_k: 64, stages: [2, 3, 4]}
tensors:
  a: {rows: m, columns: k, dtype: bf16}
channels:
  ring: {depth: stages, bytes: 8192}
  spare: {depth: 1}
roles:
  dma:
    warps: 1
    steps:
      - for_items:
          - for_steps:
              - acquire: ring
              - put: ring
              - load: {tensor: a, into: ring, columns: 64}
  math:
    warps: 4
    steps:
      - for_items:
          - for_steps:
              - get: ring
              - mma: {m: 64, n: 128, k: 64, reads: ring}
              - wait: mmas
              - consumed: ring
)";

class PipelineFile : public testing::Test {
 protected:
  using Edits = std::vector<std::pair<std::string, std::string>>;

  Problem edited(const Edits& edits, std::string text = ring_pipeline) {
    for (const auto& [from, to] : edits) {
      EXPECT_THAT(text, HasSubstr(from));
      text = replace_all(text, from, to);
    }
    return {scratch.write("p.yaml", text), {}};
  }
  template <class Error>
  std::string error(const Edits& edits) {
    return replace_all(message_of<Error>([&] { simulate(edited(edits)); }), scratch.path(""), "");
  }

  Scratch scratch;
};

TEST_F(PipelineFile, IsSoundUntilItIsEdited) { EXPECT_EQ(error<Error>({}), "(nothing was thrown)"); }

TEST_F(PipelineFile, ADeadlockIsTheCycleOfWaitsWithItsLines) {
  EXPECT_EQ(
      error<CheckFailed>({{"- put: ring", "- {repeat: 1, do: [get: spare, put: ring]}"},
                          {"- wait: mmas", "- {repeat: 1, do: [wait: mmas, acquire: spare, put: spare]}"}}),
      "deadlock: dma 0 of CTA 0 (p.yaml:15) waits for slot 0 of spare to be filled by math 0 of CTA 0; "
      "math 0 of CTA 0 (p.yaml:22) waits for slot 0 of ring to be filled by dma 0 of CTA 0");
}

// The refill lands long after the MMA has ended, so the simulated timing alone would pass.
TEST_F(PipelineFile, ARaceIsItsTwoSteps) {
  EXPECT_THAT(error<CheckFailed>({{"- wait: mmas", "- wait: {for: mmas, in_flight: 1}"}}),
              AllOf(HasSubstr("race"), HasSubstr("(p.yaml:16)"), HasSubstr("(p.yaml:23)")));
}

TEST_F(PipelineFile, EveryEngineChecksTheProtocolAndPaperRefuses) {
  const Problem broken = edited({{"- consumed: ring", "- sync"}});
  for (const char* engine : {"sim", "ode", "analytic"})
    EXPECT_THROW(predict(broken, {}, {.engine = engine}), CheckFailed);
  EXPECT_THAT(message_of<InputError>([&] { predict(edited({}), {}, {.engine = "paper"}); }),
              HasSubstr("built-in"));
}

TEST_F(PipelineFile, TheSolverPassesOverADepthThatDeadlocks) {
  const Problem holds_two = edited({{"- wait: mmas", "- wait: {for: mmas, in_flight: 2}"},
                                    {"- consumed: ring",
                                     "- {if: step > 1, then: [consumed: ring]}\n"
                                     "          - {repeat: 2, do: [wait: mmas, consumed: ring]}"}});
  EXPECT_THROW(predict(holds_two, {{"stages", 2}}), CheckFailed);
  EXPECT_EQ(solve(holds_two, {}, {.minimize = "smem_bytes", .budget_percent = 1e4})
                .candidates[0]
                .config.at("stages"),
            Value(3));
}

TEST_F(PipelineFile, TheSolverKeepsToSharedMemoryAndRegisters) {
  EXPECT_EQ(predict(edited({{"bytes: 8192", "bytes: 70000"}})).config.at("stages"), Value(3));
  EXPECT_THAT(error<InputError>({{"bytes: 8192", "bytes: 120000"}}), HasSubstr("shared memory"));
  EXPECT_THAT(error<InputError>({{"warps: 4", "warps: 4\n    copies: 2\n    registers: 256"}}),
              HasSubstr("registers"));
}

TEST_F(PipelineFile, AMistakeNamesItsLineAndItsCause) {
  const std::vector<std::array<std::string, 4>> mistakes = {
      {"- get: ring", "- gett: ring", "22", "did you mean get?"},
      {"- get: ring", "- get: rng", "22", "ring"},
      {"depth: stages", "depth: stage", "6", "(stages?)"},
      {"depth: stages", "deep: stages", "6", "deep"},
      {"depth: stages", "depth: 100", "6", "from 0 to 64"},
      {"depth: stages", "depth: step", "6", "changes while the kernel runs"},
      {"bytes: 8192", "bytes: 4096", "15", "the loads bring 8192 B to a slot of 4096 B"},
      {"bytes: 8192", "bytes: min(1, 2)", "6", ""},
      {"tensor: a,", "tensor: b,", "16", "'b'"},
      {"dtype: bf16", "dtype: bfloat", "4", "bf16"},
      {"[2, 3, 4]", "[2, 2]", "2", "listed twice"},
      {"[2, 3, 4]", "{from: 4, to: 2}", "2", "is empty"},
      {"tile_k: 64", "top: 64", "2", "a flag or a column has this name"},
      {"warps: 4", "warps: 3", "23", "whole warpgroups"},
      {"n: 128, k: 64", "n: 100, k: 64", "23", "multiples of 8 columns"},
      {"- wait: mmas", "- wait: everything", "24", "mmas, loads or stores"},
      {"- wait: mmas", "- for_items: [sync]", "24", "inside no other"},
      {"- wait: mmas", "- {diverge: 40, then: [alu: 1]}", "24", "40 lanes"},
      {"- wait: mmas", "- {diverge: 4, then: [consumed: ring]}", "24", "divergent"},
      {"sizes:", "version: 3\nsizes:", "1", "version"}};
  for (const auto& [from, to, line, cause] : mistakes)
    EXPECT_THAT(error<InputError>({{from, to}}), AllOf(HasSubstr("p.yaml:" + line), HasSubstr(cause))) << to;
}

TEST_F(PipelineFile, IdleLanesCostAsMuchAsActiveOnes) {
  const auto with_work = [&](const std::string& work) {
    return predict(edited({{"- wait: mmas", "- {repeat: 1, do: [wait: mmas, " + work + "]}"}}),
                   {{"stages", 4}});
  };
  const Prediction whole = with_work("alu: 64000");
  const Prediction quarter = with_work("{diverge: 8, then: [alu: 16000]}");
  const Prediction both_sides = with_work("{diverge: 8, then: [alu: 16000], else: [alu: 48000]}");
  EXPECT_EQ(quarter.predicted_us, whole.predicted_us);
  EXPECT_DOUBLE_EQ(quarter.active_lane_share, 0.25);
  EXPECT_GT(both_sides.predicted_us, 1.5 * whole.predicted_us);
  EXPECT_LT(with_work("{diverge: 0, then: [alu: 16000]}").predicted_us, 0.5 * whole.predicted_us);
}

TEST_F(PipelineFile, PromotionHalvesTheMissesOfAShallowRing) {
  for (const char* engine : {"sim", "ode", "analytic"}) {
    const auto time_us = [&](const std::string& promotion) {
      const Problem problem = edited({{"n: 2048, k: 1024", "n: 128, k: 8192"},
                                      {"columns: 64}", "columns: 64, l2_promotion: " + promotion + "}"}});
      return predict(problem, {{"stages", 1}}, {.engine = engine}).predicted_us;
    };
    EXPECT_LT(time_us("256"), 0.93 * time_us("128")) << engine;
  }
}

TEST_F(PipelineFile, ASweepTakesItsSizesAndParameters) {
  edited({});
  const std::string sweep_file =
      scratch.write("s.yaml", "problems: [{kernel: p.yaml, m: [64, 4096]}]\nconfigs: {stages: [2, 4]}");
  EXPECT_EQ(sweep(sweep_file, scratch.path("s.csv"), false).rows, 4U);
  const Prediction p = predict({scratch.path("p.yaml"), {{"m", 4096}}}, {{"stages", 4}});
  EXPECT_THAT(read_text_file(scratch.path("s.csv")), HasSubstr(fmt::format(",{:.3f},", p.predicted_us)));
}

TEST_F(PipelineFile, ItsNamesAreFlags) {
  const std::string path = edited({{"tile_k: 64", "tile_k: 64, my_knob: [1, 2]"}}).kernel;
  EXPECT_THAT(run_wsmodel("predict " + path + " --my-knob 2 --k 64").out,
              AllOf(HasSubstr("--my-knob 2"), HasSubstr("--k 64")));
  EXPECT_THAT(run_wsmodel("generate " + path).err, HasSubstr("names no family"));
  EXPECT_EQ(run_wsmodel("simulate " + edited({{"- consumed: ring", "- sync"}}).kernel).status, 1);
}

TEST(Examples, AreSoundAndTheEnginesAgreeOnThem) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator("configs/pipelines")) {
    SCOPED_TRACE(file.path());
    const Problem problem = {
        file.path(), file.path().stem() == "cutlass" ? gemm_problem(4096, 4096, 4096).settings : Settings{}};
    const Prediction p = simulate(problem).prediction;
    EXPECT_LT(p.floor_us, p.predicted_us);
    for (const char* engine : {"ode", "analytic"})
      EXPECT_NEAR(predict(problem, p.config, {.engine = engine}).predicted_us / p.predicted_us, 1, 0.15)
          << engine;
    ++count;
  }
  EXPECT_GE(count, 8);
}

}  // namespace
}  // namespace wsmodel::test
