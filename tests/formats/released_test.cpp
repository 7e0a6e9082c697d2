// What commit 118dac3 wrote, at version 1 of every format. The tuning records came from its `save_winner`,
// with a made-up time. No file in the folder is ever changed.

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "base/yaml_node.h"
#include "calibrate/score/accuracy.h"
#include "formats/sweep_results.h"
#include "tests/support.h"
#include "workflows/launch/records.h"
#include "workflows/launch/size_classes.h"
#include "wsmodel/packing.h"
#include "wsmodel/pipelines.h"

namespace wsmodel::test {
namespace {

const std::string released = "tests/released/118dac3/";

TEST(Released, AMachineKeepsEveryRateThatTheEnginesRead) {
  const Machine machine = load_machine(released + "machine.yaml");
  const YamlNode rates = YamlNode::read(released + "machine.yaml").at("rates");
  std::map<std::string, double> stored;
  for (const YamlNode& entry : rates.entries()) stored[entry.key()] = entry.real(0, 1e12);
  // These two take in retired rates: the mean of four round trips, and 213.354 cycles at 1880.1 MHz.
  stored.at("thread_latency_cycles") = 380.85;
  stored.at("launch_us") += 213.354 / 1880.1;
  for (const RateField& field : rate_fields()) {
    EXPECT_NEAR(machine.rates.*field.member,
                stored.contains(field.name) ? stored.at(field.name) : h100().rates.*field.member, 1e-12)
        << field.name;
  }
  EXPECT_EQ(machine.calibration.gpu, "NVIDIA H200");
  EXPECT_EQ(machine_yaml(parse_machine(machine_yaml(machine), "m.yaml")), machine_yaml(machine));
}

TEST(Released, AMachinePredictsItsGpuAsWellAsItDid) {
  const Machine machine = load_machine(released + "machine.yaml");
  const std::vector<Measurement> rows =
      read_measurements("data/h200/held_out.csv", machine.limits).measurements;
  constexpr double error_at_the_release = 0.0751;
  EXPECT_LT(accuracy_of(Engine::Analytic, rows, estimate_all(Engine::Analytic, rows, machine), {}).mean_error,
            error_at_the_release + 0.005);
}

TEST(Released, AWhatIfOnARetiredRateIsToldOf) {
  const Scratch scratch;
  const auto predict_on = [&](int version, const std::string& rate) {
    const std::string text = fmt::format("{{version: {}, extends: h100, rates: {{{}: 900}}}}", version, rate);
    return run_wsmodel("predict gemm --m 512 --n 512 --k 512 --machine " + scratch.write("m.yaml", text));
  };
  EXPECT_THAT(predict_on(1, "vote_cycles").err, HasSubstr("vote_cycles has no effect"));
  EXPECT_NE(predict_on(2, "vote_cycles").status, 0);
  EXPECT_EQ(predict_on(1, "math_step_cycles").out, predict_on(2, "math_step_cycles").out);
  EXPECT_NE(predict_on(1, "math_step_cycles").out, predict_on(1, "vote_cycles").out);
}

TEST(Released, EveryMeasuredRowIsScored) {
  for (const char* file : {"held_out.csv", "attention_held_out.csv", "quantized_held_out.csv"}) {
    const Outcome outcome = run_wsmodel("score --json " + released + file);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(nlohmann::json::parse(outcome.out)["accuracy"][0]["measurements"], 4) << file;
  }
}

TEST(Released, AResultIsItsProblemAndItsConfig) {
  for (const char* file : {"results/gemm.json", "results/attention.json"}) {
    const Outcome outcome = run_wsmodel(
        fmt::format("predict {0} --config {0} --engine analytic --changes 0 --json", released + file));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    auto saved = nlohmann::json::parse(read_text_file(released + file));
    // Knobs and settings that came later have the values that describe its kernel.
    saved["config"]["parts_at_once"] = 1;
    if (saved["problem"]["kernel"] == "attention") saved["problem"]["window"] = 0;
    if (saved["problem"]["kernel"] == "gemm")
      saved["config"].update({{"promotion_bytes", 128}, {"scale_loader", "cp_async"}});
    for (const char* key : {"problem", "config", "smem_bytes", "ctas"})
      EXPECT_EQ(nlohmann::json::parse(outcome.out)[key], saved[key]) << file;
  }
}

TEST(Released, ATuningRecordIsFoundForItsProblem) {
  setenv("WSMODEL_CACHE_DIR", released.c_str(), 1);
  const auto winner = [](const Problem& problem, const char* knob) {
    const Request request = class_of({problem, {}, h100()}, {});
    const std::optional<Values> values = tuned_winner(request, {});
    return values ? request.family().pipeline.value_of(knob, *values) : 0;
  };
  EXPECT_EQ(winner(gemm_problem(512, 512, 512), "stages"), 3);
  EXPECT_EQ(winner(attention_problem(1, 4, 512, 64, {{"causal", "yes"}}), "k_stages"), 3);
  EXPECT_EQ(winner(gemm_problem(512, 512, 1024), "stages"), 0);
  unsetenv("WSMODEL_CACHE_DIR");
}

TEST(Released, PackedWeightsHaveTheirValues) {
  std::ifstream file(released + "uint3.packed", std::ios::binary);
  const std::vector<std::uint8_t> blob(std::istreambuf_iterator<char>(file), {});
  EXPECT_EQ(packed_format(blob), (PackedFormat{3, 160, "uint3", 32, true, "bf16"}));
  const std::vector<float> weights = dequantize(blob);
  ASSERT_EQ(weights.size(), 480U);
  for (int i = 0; i < 480; ++i) {
    const int group = i / 32;
    EXPECT_EQ(weights[i], 0.25F * static_cast<float>((group + 1) * (i * 5 % 8 - group % 8))) << i;
  }
}

TEST(Released, UsersPipelinesAreSoundAndPredicted) {
  for (const char* file : {"two_dma_warps.yaml", "dequantize.yaml"}) {
    const Simulation simulation = simulate({released + file, {}});
    EXPECT_TRUE(simulation.is_checked_whole);
    EXPECT_GT(simulation.prediction.predicted_us, simulation.prediction.floor_us);
  }
}

TEST(Released, ExportsGenerateCodeThatCompiles) {
  SKIP_IF(lacks_nvrtc());
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(released + "exports")) {
    // It compiles a file's kernel before it gives it out.
    EXPECT_THAT(generate({file.path(), {}}, {}, "k", closed_form).source, HasSubstr("k_kernel")) << file;
    ++count;
  }
  EXPECT_EQ(count, 6);
}

TEST(Released, AnExportsCallsUseTheirFamilysRegisterTiles) {
  const Scratch scratch;
  const std::string racy = replace_all(read_text_file(released + "exports/attention.yaml"),
                                       "in_flight: 1, call", "in_flight: 2, call");
  EXPECT_THAT(message_of<CheckFailed>([&] {
                simulate({scratch.write("racy.yaml", racy), {}});
              }),
              HasSubstr("reads scores[0] while an MMA"));
}

}  // namespace
}  // namespace wsmodel::test
