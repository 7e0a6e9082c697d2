#include <fmt/format.h>

#include "tests/workflows/llm/models.h"
#include "workflows/llm/model_config.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;

std::string file_of(const std::string& type, const std::string& more) {
  return fmt::format(R"({{"model_type": "{}"{}{}}})", type, more.empty() ? "" : ", ", more);
}

ModelConfig config_of(const std::string& type, const std::string& more = "") {
  const Scratch scratch;
  return read_model_config(scratch.write("config.json", file_of(type, more)), {});
}

LlmPass pass_of(const std::string& type, const LlmOptions& what, const std::string& more = "") {
  const Scratch scratch;
  return predict_llm(scratch.write("config.json", file_of(type, more)), what, sustained_closed_form)
      .passes.at(0);
}

TEST(LlmArchitectures, AMissingKeyHasTheDefaultOfTransformersClass) {
  // Blocks, heads, KV heads, the head's size, the N and K of the last MLP layer, and the words.
  const std::map<std::string, std::vector<Int>> classes = {
      {"llama", {32, 32, 32, 128, 4096, 11008, 32000}},
      {"mistral", {32, 32, 8, 128, 4096, 14336, 32000}},
      {"mixtral", {32, 32, 8, 128, 4096, 14336, 32000}},
      {"qwen2", {32, 32, 32, 128, 4096, 22016, 151936}},
      {"qwen2_5_vl", {80, 64, 8, 128, 8192, 29568, 152064}},
      {"qwen2_moe", {24, 16, 16, 128, 2048, 5632, 151936}},
      {"qwen3", {32, 32, 32, 128, 4096, 22016, 151936}},
      {"qwen3_vl_text", {32, 32, 32, 128, 4096, 22016, 151936}},
      {"qwen3_moe", {24, 32, 4, 64, 2048, 768, 151936}},
      {"gemma", {28, 16, 16, 256, 3072, 24576, 256000}},
      {"gemma2", {26, 8, 4, 256, 2304, 9216, 256000}},
      {"gemma3_text", {26, 8, 4, 256, 2304, 9216, 262208}},
      {"phi3", {32, 32, 32, 96, 3072, 8192, 32064}},
      {"granite", {32, 32, 32, 128, 4096, 11008, 32000}},
      {"olmo2", {32, 32, 32, 128, 4096, 11008, 50304}},
      {"cohere", {40, 64, 64, 128, 8192, 22528, 256000}},
      {"smollm3", {36, 16, 4, 128, 2048, 11008, 128256}}};
  for (const auto& [type, sizes] : classes) {
    const ModelConfig own = config_of(type);
    const LlmLayer& down = own.model.layers.end()[-2];
    EXPECT_EQ((std::vector<Int>{own.model.blocks, own.heads, own.kv_heads, own.head_dim, down.n, down.k,
                                own.model.layers.back().n}),
              sizes)
        << type;
  }
  EXPECT_EQ(config_of("mistral", R"("num_key_value_heads": null)").kv_heads, 32);
  EXPECT_EQ(config_of("qwen2_moe").model.experts.value_or(LlmExperts{}).count, 60);
}

TEST(LlmArchitectures, AKeyThatTheClassLacksChangesNothing) {
  const std::string biases = R"("attention_bias": true, "mlp_bias": true)";
  const auto biased = [&](const std::string& type) {
    std::vector<std::string> names;
    for (const LlmLayer& layer : config_of(type, biases).model.layers) {
      if (layer.bias) names.push_back(layer.name);
    }
    return names;
  };
  EXPECT_THAT(biased("llama"), ElementsAre("qkv", "output", "gate_up", "down"));
  EXPECT_THAT(biased("qwen3"), ElementsAre("qkv", "output"));
  EXPECT_THAT(biased("qwen2"), ElementsAre("qkv"));
  EXPECT_THAT(biased("mistral"), ElementsAre());
}

TEST(LlmArchitectures, EachBlockHasItsOwnWindow) {
  const auto windows = [](const std::string& type, const std::string& more) {
    std::string marks;
    for (const Int window : config_of(type, R"("num_hidden_layers": 6, "sliding_window": 9)" + more).windows)
      marks += std::to_string(window);
    return marks;
  };
  const std::string used = R"(, "use_sliding_window": true, "max_window_layers": 4)";
  EXPECT_EQ(windows("llama", ""), "000000");
  EXPECT_EQ(windows("mistral", ""), "999999");
  EXPECT_EQ(windows("qwen2", R"(, "max_window_layers": 0)"), "000000");
  EXPECT_EQ(windows("qwen2", used), "000099");
  EXPECT_EQ(windows("qwen2_moe", used), "909000");
  EXPECT_EQ(windows("qwen3_moe", used), "999999");
  EXPECT_EQ(windows("smollm3", used), "000900");
  EXPECT_EQ(windows("smollm3", used + R"(, "no_rope_layers": [0, 1, 1, 1, 1, 0])"), "900009");
  EXPECT_EQ(windows("gemma2", ""), "909090");
  EXPECT_EQ(windows("gemma3_text", ""), "999990");
  EXPECT_EQ(windows("gemma3_text", R"(, "sliding_window_pattern": 3)"), "990990");
  EXPECT_THAT(config_of("mistral").windows, testing::Each(4096));
  EXPECT_THAT(config_of("mistral", R"("sliding_window": null)").windows, testing::Each(0));

  const std::string two = R"("num_hidden_layers": 2, "layer_types": ["full_attention", )";
  EXPECT_THAT(config_of("gemma2", two + R"("sliding_attention"])").windows, ElementsAre(0, 4096));
  EXPECT_THAT(message_of<InputError>([&] { config_of("gemma2", two + R"("linear_attention"])"); }),
              AllOf(HasSubstr("layer_types"), HasSubstr("linear_attention")));
}

TEST(LlmAttention, GlobalBlocksGoOnGrowingWhereAWindowStopsTheOthers) {
  const LlmPass within = pass_of("gemma2", {.decode = {16}, .context = 4096});
  const LlmPass beyond = pass_of("gemma2", {.decode = {16}, .context = 8192});
  ASSERT_EQ(within.attention_layers.size(), 1U);
  ASSERT_EQ(beyond.attention_layers.size(), 2U);
  const double us = within.attention_layers[0].us;
  EXPECT_TRUE(within.attention && !beyond.attention);
  EXPECT_NEAR(beyond.attention_layers[0].us, 2 * us, 0.1 * us);
  EXPECT_EQ(beyond.attention_layers[0].lower_bound_for, "");
  EXPECT_EQ(beyond.attention_layers[1].us, us);
  EXPECT_THAT(beyond.attention_layers[1].lower_bound_for, HasSubstr("window of 4096"));
  EXPECT_NEAR(beyond.with_attention_us.value_or(0),
              beyond.total_us + 13 * (us + beyond.attention_layers[0].us), 1e-6);
  EXPECT_EQ(beyond.kv_bytes, 1.5 * within.kv_bytes);
  EXPECT_GE(pass_of("gemma2", {.decode = {16}, .context = 4097}).with_attention_us, within.with_attention_us);
}

TEST(LlmAttention, AWindowedPrefillCountsEveryQueryAndNeverMoreThanAllKeysWould) {
  const auto us = [](Int tokens, const std::string& window) {
    return pass_of("mistral", {.prefill = {tokens}}, "\"sliding_window\": " + window)
        .attention_layers.at(0)
        .us;
  };
  EXPECT_GE(us(1025, "1024"), us(1024, "1024"));
  EXPECT_LT(us(2048, "1024"), us(2048, "null"));
  const double pairs = 1024.0 * 1025 / 2 + (65536.0 - 1024) * 1024;
  const double flop_per_us = 4096 * 132 * std::max(h100().rates.clock_mhz, h100().rates.sustained_mhz);
  EXPECT_NEAR(us(65536, "1024"), 4 * pairs * 32 * 128 / flop_per_us, 1e-6);
}

TEST(LlmAttention, HeadsThatNoKernelHasStillCount) {
  const LlmPass pass = pass_of("phi3", {.decode = {4}, .context = 1000});
  EXPECT_EQ(pass.attention_layers.at(0).lower_bound_for, "attention with heads of 96");
  EXPECT_NEAR(pass.with_attention_us.value_or(0) - pass.total_us,
              4 * 1000 * 32 * 2 * 3072 * 2 / h100().rates.dram_gb_per_s / 1e3, 1e-6);
}

TEST(LlmMemory, AModelThatDoesNotFitIsPredictedAndSaysSo) {
  // Llama 3 8B has 8,030,261,248 parameters, of which 65 x 4096 are in its norms.
  EXPECT_EQ(read_model_config(llama, {}).model.weight_bytes, 2 * (8'030'261'248.0 - 65 * 4096));
  EXPECT_EQ(config_of("gemma", R"("tie_word_embeddings": false)").model.weight_bytes -
                config_of("gemma").model.weight_bytes,
            2.0 * 256000 * 3072);
  EXPECT_EQ(pass_of("mixtral", {.decode = {1}}).fits, false);
  EXPECT_EQ(pass_of("mixtral", {.decode = {1}, .tp = 2}).fits, true);

  const Scratch scratch;
  const std::string command = "llm " + llama + " --decode 64 --engine analytic ";
  EXPECT_THAT(run_wsmodel(command + "--context 16384").out,
              AllOf(HasSubstr("This pass does not fit"), HasSubstr("add 137.4 GB")));
  EXPECT_THAT(
      run_wsmodel(command + "--machine " +
                  scratch.write("m.yaml", "{extends: h100, limits: {memory_mib: 6000}}"))
          .out,
      AllOf(HasSubstr("does not fit: 16.1 GB"), HasSubstr("3 GPUs at least"), HasSubstr("ms in all")));
}

}  // namespace
}  // namespace wsmodel::test
