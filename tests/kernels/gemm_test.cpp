#include "formats/sweep_results.h"
#include "model/pipeline/binding.h"
#include "sim/simulate.h"
#include "tests/kernels/gemm_cases.h"

namespace wsmodel::test {
namespace {

Config pick(const Problem& problem, const Config& pins = {}) {
  return predict(problem, pins, closed_form).config;
}

std::string refusal(const Problem& problem, const Config& pins = {}) {
  return message_of<InputError>([&] { generate(problem, pins, "k", closed_form); });
}

TEST(GemmCases, EachPassesTheProtocolCheck) {
  for (const GemmCase& each : gemm_cases()) {
    for (const Values& values : each.configs())
      EXPECT_NO_THROW(sim::simulate(gemm().pipeline, values, h100())) << each.kind;
  }
}

TEST(GemmCases, EveryDepthThatHoldsAllTheSlotsIsRefusedAndWouldDeadlock) {
  for (Int stages = 1; stages <= 4; ++stages) {
    EXPECT_THAT(refusal(gemm_problem(512, 512, 512), {{"stages", stages}, {"mma_depth", stages}}),
                HasSubstr("the ring deadlocks"));
    Values values = gemm_values(512, 512, 512,
                                {{"tile", "64x64x64"}, {"split_k", 1}, {"stages", stages}, {"mma_depth", 0}});
    values[*gemm().pipeline.find("mma_depth")] = stages;
    EXPECT_THAT(message_of<CheckFailed>([&] { gemm_us(Engine::Sim, values); }), HasSubstr("deadlock"));
  }
}

TEST(GemmCases, TwoCtasShareOutOnlyTheRegistersThatTheyLaunchWith) {
  const Config two = {{"ctas_per_sm", 2}, {"math_warpgroups", 1}};
  const Values values = gemm_values(4096, 4096, 4096, with(two, {{"tile", "128x128x64"}}));
  const auto at = [&](const char* name) { return gemm().pipeline.value_of(name, values); };
  EXPECT_EQ(at("threads"), 256);
  EXPECT_EQ(at("dma_registers") + at("math_registers"), 2 * 128);
  EXPECT_LE(at("smem_bytes"), 115712);
  EXPECT_THAT(refusal(gemm_problem(4096, 4096, 4096), with(two, {{"tile", "64x256x64"}, {"swap", "no"}})),
              HasSubstr("one wgmma needs 154 registers, and 512 threads launch with 128"));
}

TEST(GemmCases, ALimitOnSmsBindsThePredictionTheChoiceAndTheGrid) {
  const Problem problem = gemm_problem(1536, 2816, 4096);
  const Prediction all = predict(problem);
  const Prediction limited = predict(problem, {{"sms", 100}});
  EXPECT_GT(all.ctas, 120);
  EXPECT_LE(limited.ctas, 100);
  EXPECT_GT(limited.predicted_us, 1.15 * all.predicted_us);
  EXPECT_LT(limited.predicted_us, 0.9 * predict(problem, with(all.config, {{"sms", 100}})).predicted_us);
}

TEST(GemmCases, TheFirstPickForATinyShapeIsWithinATenthOfTheMeasuredBest) {
  double best_us = std::numeric_limits<double>::infinity();
  std::map<double, double> measured_by_prediction;
  for (const Measurement& m : read_measurements("data/h100/tiny.csv", h100().limits).measurements) {
    best_us = std::min(best_us, m.time_us);
    measured_by_prediction.emplace(gemm_us(Engine::Sim, m.values), m.time_us);
  }
  ASSERT_GT(measured_by_prediction.size(), 30U);
  EXPECT_LT(measured_by_prediction.begin()->second, 1.1 * best_us);
}

TEST(GemmChoice, UsesEachKnobWhereItPays) {
  EXPECT_NE(pick(gemm_problem(128, 128, 16384)).at("reduction"), Value("none"));
  EXPECT_EQ(pick(gemm_problem(16384, 4096, 512)).at("schedule"), Value("pingpong"));
  EXPECT_EQ(pick(gemm_problem(1064, 3840, 4096), {{"tile_m", 136}}).at("swap"), Value("yes"));
  EXPECT_EQ(pick(gemm_problem(1280, 3840, 16384), {{"tile", "128x256x64"}}).at("reduction"),
            Value("stream_k"));
}

TEST(GemmChoice, LeavesToCpAsyncOnlyWhatTmaCannotLoad) {
  const Config gathered = pick(gemm_problem(4096, 4096, 4096, {{"gather", "yes"}}));
  EXPECT_THAT(gathered, testing::IsSupersetOf(Config{{"loader", "cp_async"}, {"tma_operand", "b"}}));
  EXPECT_GE(gathered.at("dma_warps"), Value(4));
  EXPECT_THAT(pick(gemm_problem(512, 512, 1001)),
              testing::IsSupersetOf(Config{{"loader", "cp_async"}, {"tma_operand", "none"}}));
  EXPECT_THAT(pick(gemm_problem(512, 50257, 768)),
              testing::IsSupersetOf(Config{{"loader", "tma"}, {"store", "direct"}}));
}

TEST(GemmSettings, ShorthandsSetTheirParts) {
  const auto settings = [](const Settings& more) {
    return predict(gemm_problem(256, 256, 256, more), {}, closed_form).problem.settings;
  };
  EXPECT_THAT(
      settings({{"dtype", "e4m3"}}),
      testing::IsSupersetOf(Settings{
          {"dtype_b", "e4m3"}, {"dtype_d", "bf16"}, {"scale_a", "tensor"}, {"accumulation", "promoted"}}));
  EXPECT_THAT(settings({{"epilogue", "beta+bias+gelu"}, {"scale", "row"}, {"scale_b", "none"}}),
              testing::IsSupersetOf(Settings{{"alpha", "no"},
                                             {"beta", "yes"},
                                             {"bias", "yes"},
                                             {"activation", "gelu"},
                                             {"scale_a", "row"},
                                             {"scale_b", "none"}}));
}

TEST(GemmSettings, ARefusalNamesTheCause) {
  const std::vector<std::tuple<Settings, Config, std::string>> cases = {
      {{{"epilogue", "relu+gelu"}}, {}, "relu contradicts epilogue relu+gelu"},
      {{{"epilogue", "bias+tanh"}}, {}, "joined by +"},
      {{{"dtype", "e4m3"}, {"layout_b", "kn"}}, {}, "FP8 only with K contiguous"},
      {{{"dtype_a", "e4m3"}, {"dtype_b", "bf16"}}, {}, "alike, or both FP8"},
      {{{"accumulation", "promoted"}}, {}, "promoted accumulation is for FP8"},
      {{{"lda", 100}}, {}, "lda 100 is less than the 256 contiguous elements"},
      {{{"align_a_bytes", 1}}, {}, "a multiple of its element's size"},
      {{{"gather", "yes"}, {"layout_a", "km"}}, {}, "gathered rows need layout_a mk"},
      {{{"gather", "yes"}}, {{"loader", "tma"}}, "cp_async loads any"},
      {{{"ldd", 257}}, {{"store", "tma"}}, "store tma needs"},
      {{}, {{"split_k", 16}, {"reduction", "cluster"}}, "at most 8 fit"},
      {{}, {{"split_k", 1}, {"reduction", "stream_k"}}, "reduction must be none"},
      {{}, {{"sms", 100}, {"persistent", "no"}}, "need persistent CTAs"},
      {{}, {{"schedule", "pingpong"}, {"math_warpgroups", 3}}, "pingpong takes 2"},
  };
  for (const auto& [settings, pins, cause] : cases)
    EXPECT_THAT(refusal(gemm_problem(256, 256, 256, settings), pins), HasSubstr(cause));
  EXPECT_THAT(refusal(gemm_problem(256, 255, 256, {{"activation", "swiglu"}})), HasSubstr("an even n"));
}

TEST(GemmSettings, AConfigSavedBeforeAKnobExistedKeepsItsBehaviour) {
  const Scratch scratch;
  const std::string saved = scratch.write("saved.json", R"({"kind": "prediction", "version": 1, "config": {
    "tile_m": 128, "tile_n": 256, "tile_k": 64, "stages": 4, "math_warpgroups": 2, "dma_warps": 2, "cluster_m": 2,
    "cluster_n": 1, "schedule": "cooperative", "loader": "tma", "split_k": 1, "store_buffers": 2, "raster_group": 8}})");
  const Problem problem = gemm_problem(4096, 4096, 4096);
  EXPECT_EQ(pick(problem, {{"tile", "128x256x64"}, {"stages", 4}}).at("stagger"), Value(3));
  EXPECT_THAT(
      pick(problem, read_config("gemm", saved)),
      testing::IsSupersetOf(Config{{"stagger", 0}, {"swap", "no"}, {"reduction", "none"}, {"mma_depth", 1}}));
}

}  // namespace
}  // namespace wsmodel::test
