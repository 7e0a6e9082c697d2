#include "tests/workflows/llm/models.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;

std::vector<Int> windows_of(const std::string& type, const std::string& more = "") {
  std::vector<Int> windows;
  for (const llm::BlockAttention& block : config_of(type, more).attention) windows.push_back(block.window);
  return windows;
}

std::string refusal_of(const std::string& type, const std::string& more = "") {
  return message_of<InputError>([&] { config_of(type, more); });
}

// tests/python/test_llm_architectures.py holds each row's shapes and defaults to transformers.

TEST(LlmArchitectures, NullMeansWhatItDoesToTheClass) {
  EXPECT_EQ(config_of("mistral").attention.at(0).kv_heads, 8);
  EXPECT_EQ(config_of("mistral", R"("num_key_value_heads": null)").attention.at(0).kv_heads, 32);
  EXPECT_THAT(refusal_of("mistral", R"("hidden_size": null)"), HasSubstr("hidden_size: has no value"));
  EXPECT_THAT(refusal_of("deepseek_v2"), HasSubstr("num_experts_per_tok: missing"));
  // Llama 4's first files have an empty list for the default.
  EXPECT_EQ(windows_of("llama4_text", R"("no_rope_layers": [])"), windows_of("llama4_text"));
}

TEST(LlmArchitectures, ALargerModelsTypeStandsForItsLanguageModels) {
  EXPECT_EQ(config_of("gemma3", R"("text_config": {"num_hidden_layers": 6})").model.blocks, 6);
  EXPECT_EQ(config_of("internvl_chat", R"("llm_config": {"model_type": "qwen2"})").model.model_type, "qwen2");
  EXPECT_EQ(config_of("kimi_k2").model.weight_bytes, config_of("deepseek_v3").model.weight_bytes);
  EXPECT_THAT(refusal_of("llava", R"("text_config": {})"), HasSubstr("'llava' is not understood"));
}

TEST(LlmArchitectures, WhatARowCannotStandForIsRefusedByName) {
  for (const auto& [type, more, expected] : std::vector<std::array<std::string, 3>>{
           {"jamba", "", "'jamba' has Mamba-1 layers"},
           {"nemotron_h", R"("hybrid_override_pattern": "M-X")", "not 'X'"},
           {"deepseek_v3", R"("index_topk": 2048)", "index_topk: sparse attention"},
           {"deepseek_v3", R"("moe_layer_freq": 2)", "moe_layer_freq: a dense block between"},
           {"llama", R"("block_configs": [{}])", "a config for each block"},
           {"llama", R"("num_hidden_layers": 1, "layer_types": ["chunked_attention"])", "chunked_attention"},
           {"llama", R"("num_hidden_layers": 1, "layer_types": ["conv"])", "not 'conv'"},
           {"llama", R"("layer_types": ["full_attention"])", "has 1 entries for 32 blocks"},
           {"llama", R"("hidden_size": 4100)", "num_attention_heads: 32 does not divide hidden_size 4100"},
           {"glm4_moe", "", "96 does not divide hidden_size 4096; is head_dim missing?"},
           {"llama", R"("head_dim": 16777216, "num_attention_heads": 16777216)", "a side may be at most"},
           {"gemma4_text", R"("per_layer_config": {"3": {"skip": true}})", "skip: unknown key"},
           {"minimax_m2", R"("num_hidden_layers": 2, "attn_type_list": [1, 0])", "lightning attention"},
           {"mixtral", R"("num_local_experts": 0)", "num_local_experts: a block of no experts"},
           {"mixtral", R"("num_local_experts": 8, "num_experts": 4)", "differs from num_experts"},
           {"hunyuan_v1_moe", R"("num_hidden_layers": 2, "num_experts": 8, "moe_topk": [1, 2])",
            "moe_topk: blocks that differ"},
           {"opt", R"("word_embed_proj_dim": 512)", "an embedding of another width"}})
    EXPECT_THAT(refusal_of(type, more), HasSubstr(expected));
  EXPECT_EQ(config_of("llama", R"("use_cla": false, "kv_lora_rank": null, "v_head_dim": 128)").model.blocks,
            32);
  EXPECT_THAT(config_of("qwen3", R"("architectures": ["Qwen3ForSequenceClassification"])").model.left_out,
              testing::Contains(HasSubstr("Qwen3ForSequenceClassification")));
}

TEST(LlmArchitectures, BlocksOfAnotherShapeHaveALayerOfTheirOwn) {
  const ModelConfig config = config_of("gemma4_text", R"("num_hidden_layers": 12, "num_kv_shared_layers": 2,
      "attention_k_eq_v": true, "num_global_key_value_heads": 1)");
  std::vector<std::tuple<std::string, Int, Int>> inputs;
  for (const LlmLayer& layer : config.model.layers) {
    if (layer.name.starts_with("qkv")) inputs.emplace_back(layer.name, layer.n, layer.calls);
  }
  using Input = std::tuple<std::string, Int, Int>;
  EXPECT_THAT(inputs, ElementsAre(Input{"qkv", 16 * 256, 9}, Input{"qkv_2", 9 * 512, 1},
                                  Input{"qkv_3", 8 * 256, 1}, Input{"qkv_4", 8 * 512, 1}));
  EXPECT_EQ(config.model.kv_bytes_per_token, 2 * 2 * (9 * 4 * 256 + 512));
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
    for (const Int window : windows_of(type, R"("num_hidden_layers": 6, "sliding_window": 9)" + more))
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
  EXPECT_THAT(windows_of("mistral"), testing::Each(4096));
  EXPECT_THAT(windows_of("mistral", R"("sliding_window": null)"), testing::Each(0));

  const std::string two = R"("num_hidden_layers": 2, "layer_types": ["full_attention", )";
  EXPECT_THAT(windows_of("gemma2", two + R"("sliding_attention"])"), ElementsAre(0, 4096));
  EXPECT_THAT(message_of<InputError>([&] { config_of("gemma2", two + R"("linear_attention"])"); }),
              AllOf(HasSubstr("layer_types"), HasSubstr("linear_attention")));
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
