// What commit 118dac3 wrote, at version 1 of every format. The tuning records came from its `save_winner`,
// with a made-up time. No file in the folder is ever changed.

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "base/yaml_node.h"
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
  std::size_t kept = 0;
  for (const RateField& field : rate_fields()) {
    const std::optional<YamlNode> given = rates.find(field.name);
    EXPECT_EQ(machine.rates.*field.member, given ? given->real(0, 1e12) : h100().rates.*field.member);
    kept += given ? 1 : 0;
  }
  EXPECT_EQ(kept, rates.entries().size());
  EXPECT_EQ(machine.calibration.gpu, "NVIDIA H200");
  const Prediction p =
      predict(gemm_problem(16, 8192, 8192), {}, {.machine = released + "machine.yaml", .engine = "analytic"});
  EXPECT_EQ(
      p.predicted_us,
      predict(gemm_problem(16, 8192, 8192), {}, {.machine = "h200", .engine = "analytic"}).predicted_us);
  EXPECT_EQ(machine_yaml(parse_machine(machine_yaml(machine), "m.yaml")), machine_yaml(machine));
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
    const auto saved = nlohmann::json::parse(read_text_file(released + file));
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
