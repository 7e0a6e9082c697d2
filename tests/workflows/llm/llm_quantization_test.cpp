#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "tests/workflows/llm/models.h"
#include "workflows/llm/model_config.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;
using Weights = std::map<std::string, std::string>;

std::string quantized(const std::string& entries, const std::string& base = llama) {
  return "{\"quantization_config\": {" + entries + "}," + read_text_file(base).substr(1);
}

LlmPrediction read_quantized(const std::string& text, Int tp = 1) {
  const Scratch scratch;
  return read_model_config(scratch.write("config.json", text), {.tp = tp}).model;
}

Weights weights(const std::string& text, Int tp = 1) {
  const LlmPrediction model = read_quantized(text, tp);
  Weights all;
  for (const LlmLayer& layer : model.layers) all[layer.name] = weights_of(model, layer);
  return all;
}

std::string down(const std::string& entries) { return weights(quantized(entries)).at("down"); }

std::string refusal(const std::string& entries) {
  return message_of<InputError>([&] { read_quantized(quantized(entries)); });
}

std::string compressed(const std::string& own, const std::string& inputs = "null",
                       const std::string& ignored = R"("lm_head")") {
  return fmt::format(
      R"("quant_method": "compressed-tensors", "kv_cache_scheme": null, "transform_config": {{}},
      "ignore": [{}], "config_groups": {{"group_0": {{"targets": ["Linear"], "weights": {},
      "input_activations": {}, "output_activations": null}}}})",
      ignored, own, inputs);
}

std::string fp8_by(const std::string& strategy) {
  return fmt::format(R"({{"num_bits": 8, "type": "float", "strategy": "{}", "block_structure": [128, 128],
      "group_size": {}}})",
                     strategy, strategy == "group" ? "128" : "null");
}

const std::string gptq = R"("quant_method": "gptq", "bits": 4)";
const std::string awq = R"("quant_method": "awq", "bits": 4, "version": "gemm")";
const std::string block_fp8 = R"("quant_method": "fp8", "weight_block_size": [128, 128])";
const std::string int4 = R"({"num_bits": 4, "type": "int", "strategy": "group", "group_size": 128})";

TEST(LlmQuantization, ReadsGptqAndAwq) {
  EXPECT_EQ(down(gptq), "int4 by 128");
  EXPECT_EQ(down(R"("quant_method": "gptq", "bits": 3, "group_size": 32, "sym": false)"),
            "uint3 by 32 with zeros");
  // Neither moves a column to another group.
  EXPECT_EQ(down(gptq + R"(, "group_size": -1, "desc_act": true)"), "int4 by row");
  EXPECT_EQ(down(gptq + R"(, "desc_act": true, "static_groups": true)"), "int4 by 128");
  EXPECT_EQ(down(awq + R"(, "zero_point": true, "modules_to_not_convert": null)"), "uint4 by 128 with zeros");
  EXPECT_EQ(down(R"("quant_method": "AWQ", "w_bit": 8, "q_group_size": 64, "zero_point": false)"),
            "int8 by 64");
}

TEST(LlmQuantization, ReadsFp8) {
  EXPECT_EQ(down(block_fp8), "e4m3 by block, on e4m3 by block");
  EXPECT_EQ(down(R"("quant_method": "fp8", "activation_scheme": "static", "ignored_layers": [])"),
            "e4m3 by tensor, on e4m3 by tensor");
}

TEST(LlmQuantization, ReadsCompressedTensors) {
  EXPECT_EQ(down(compressed(int4)), "int4 by 128");
  EXPECT_EQ(down(compressed(R"({"group_size": 32, "symmetric": false, "actorder": "weight"})")),
            "uint8 by 32 with zeros");
  EXPECT_EQ(
      down(compressed(R"({"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16})")),
      "e2m1 by 16");
  const std::string nvfp4 =
      R"({"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16})";
  EXPECT_EQ(down(compressed(nvfp4, nvfp4)), "e2m1 by 16");
  EXPECT_EQ(down(compressed(fp8_by("channel"))), "e4m3 by row");
  EXPECT_EQ(down(compressed(fp8_by("block"))), "e4m3 by 128");
  EXPECT_EQ(down(compressed(fp8_by("channel"), fp8_by("token"))), "e4m3 by row, on e4m3 by row");
  EXPECT_EQ(down(compressed(fp8_by("tensor"), fp8_by("token"))), "e4m3 by tensor, on e4m3 by row");
  EXPECT_EQ(down(compressed(fp8_by("block"), fp8_by("group"))), "e4m3 by block, on e4m3 by block");
  EXPECT_EQ(weights(replace_all(quantized(compressed(int4)), "quantization_config", "compression_config"))
                .at("down"),
            "int4 by 128");
}

/// A checkpoint whose config.json says nothing of its quantization.
ModelConfig beside(const std::string& name, const std::string& text) {
  const Scratch scratch;
  scratch.write(name, text);
  return read_model_config(scratch.write("config.json", read_text_file(llama)), {});
}

ModelConfig modelopt(const std::string& entries) {
  return beside("hf_quant_config.json",
                R"({"producer": {"name": "modelopt"}, "quantization": {)" + entries + "}}");
}

std::vector<std::string> kinds_in(const ModelConfig& config) {
  std::vector<std::string> kinds;
  for (const LlmLayer& layer : config.model.layers) {
    if (!layer.quantization.empty())
      kinds.push_back(fmt::format("{} {}: {}", layer.calls, layer.name, weights_of(config.model, layer)));
  }
  return kinds;
}

TEST(LlmQuantization, ReadsTheFileThatModelOptWritesBesideTheConfig) {
  for (const auto& [algorithm, expected] :
       Weights{{"FP8", "e4m3 by tensor, on e4m3 by tensor"},
               {"FP8_PER_CHANNEL_PER_TOKEN", "e4m3 by row, on e4m3 by row"},
               {"fp8_pb_wo", "e4m3 by 128"},
               {"W8A16", "int8 by row"},
               {"W4A16_AWQ", "int4 by 128"},
               {"MXFP4", "e2m1 by 32"},
               {"MXFP8", "e4m3 by 32"},
               {"NVFP4", "e2m1 by 16"}}) {
    const ModelConfig config =
        modelopt(R"("quant_algo": ")" + algorithm + R"(", "kv_cache_quant_algo": null)");
    EXPECT_EQ(kinds_in(config).back(), "32 down: " + expected);
    EXPECT_EQ(config.attention.at(0).kv_bits, 16);
  }
  EXPECT_EQ(modelopt(R"("quant_algo": null, "kv_cache_quant_algo": "FP8")").attention.at(0).kv_bits, 8);
  EXPECT_THAT(message_of<InputError>([] { modelopt(R"("quant_algo": "W4A8_AWQ")"); }),
              HasSubstr("hf_quant_config.json:1: quant_algo: 'W4A8_AWQ' is not modelled"));
  EXPECT_EQ(down(R"("quant_algo": "NVFP4", "ignore": ["lm_head"], "kv_cache_scheme": "FP8")"), "e2m1 by 16");
}

TEST(LlmQuantization, Mxfp4PacksTheExpertsAlone) {
  EXPECT_THAT(kinds_in(read_model_config(gpt_oss, {})),
              ElementsAre("24 experts_gate_up: e2m1 by 32", "24 experts_down: e2m1 by 32"));
  EXPECT_THAT(refusal(R"("quant_method": "mxfp4")"),
              HasSubstr("mxfp4 quantizes none of this language model's layers"));
  EXPECT_THAT(message_of<InputError>([] { read_model_config(gpt_oss, {.tp = 8}); }), HasSubstr("--ep"));
  EXPECT_EQ(kinds_in(read_model_config(gpt_oss, {.tp = 8, .ep = 8})).back(), "24 experts_down: e2m1 by 32");
}

TEST(LlmQuantization, ModelOptNamesModulesAsAShellDoes) {
  // As a regular expression, the first would name the blocks 10 to 19 too.
  EXPECT_THAT(kinds_in(modelopt(R"("quant_algo": "NVFP4",
                  "exclude_modules": ["model.layers.1.*", "*self_attn*", "*mlp.gate", "lm_head"])")),
              ElementsAre("31 gate_up: e2m1 by 16", "31 down: e2m1 by 16"));
  EXPECT_THAT(kinds_in(modelopt(R"("quant_algo": "MIXED_PRECISION", "quantized_layers": {
                  "model.layers.0.self_attn.o_proj": {"quant_algo": "W8A16"},
                  "model.layers.3.mlp.down_proj": {"quant_algo": "W4A16_AWQ", "group_size": 64}})")),
              ElementsAre("1 output_2: int8 by row", "1 down_2: int4 by 64"));
}

TEST(LlmQuantization, ReadsTheFilesThatGptqAndAwqWriteBesideTheConfig) {
  EXPECT_EQ(kinds_in(beside("quantize_config.json", R"({"bits": 3, "group_size": 64})")).back(),
            "32 down: int3 by 64");
  EXPECT_EQ(kinds_in(beside("quant_config.json", R"({"w_bit": 4, "q_group_size": 128})")).back(),
            "32 down: uint4 by 128 with zeros");
}

TEST(LlmQuantization, TheHeadAndTheRouterKeepTheirType) {
  for (const std::string& method : {gptq, awq, block_fp8, compressed(int4)}) {
    const Weights all = weights(quantized(method, mixtral));
    EXPECT_EQ(all.at("lm_head"), "bf16") << method;
    EXPECT_EQ(all.at("router"), "bf16") << method;
    EXPECT_EQ(all.at("experts_down"), down(method));
  }
  EXPECT_EQ(weights(quantized(gptq + R"(, "lm_head": true)")).at("lm_head"), "int4 by 128");
  EXPECT_EQ(weights(quantized(compressed(int4, "null", ""))).at("lm_head"), "int4 by 128");
}

TEST(LlmQuantization, ListsNameModulesByWholePartsOrByPattern) {
  const auto kept = [](const std::string& text) {
    std::vector<std::string> names;
    for (const auto& [name, type] : weights(text)) {
      if (type == "bf16" && name != "lm_head") names.push_back(name);
    }
    return names;
  };
  const auto skipping = [](const std::string& list) {
    return quantized(awq + ", \"modules_to_not_convert\": [" + list + "]");
  };
  EXPECT_THAT(kept(skipping(R"("gate", "mlp.gate", "visual.blocks.0.mlp.down_proj")")), ElementsAre());
  EXPECT_THAT(kept(skipping(R"("self_attn")")), ElementsAre("output", "qkv"));
  EXPECT_THAT(kept(skipping(R"("model.layers.*.mlp.down_proj", "*.o_proj")")), ElementsAre("down", "output"));
  EXPECT_THAT(kept(quantized(compressed(int4, "null", R"("re:.*(gate|up)_proj$", "re:down_proj")"))),
              ElementsAre("gate_up"));
  EXPECT_THAT(
      kept(quantized(gptq + R"(, "modules_in_block_to_quantize": [["self_attn.o_proj"], ["w1", "w3"]])",
                     mixtral)),
      ElementsAre("experts_down", "qkv", "router"));
  EXPECT_THAT(kept(quantized(awq + R"(, "modules_to_not_convert": ["experts.gate_up_proj"])", mixtral)),
              ElementsAre("experts_gate_up", "router"));
  for (const std::string path : {"language_model.model.layers.0", "model.language_model.layers.0"}) {
    EXPECT_THAT(kept("{\"text_config\": " + skipping('"' + path + ".mlp.down_proj\"") + "}"),
                ElementsAre("down_2"));
  }
}

TEST(LlmQuantization, BlocksThatDifferHaveALayerOfTheirOwn) {
  const LlmPrediction model = read_quantized(quantized(
      gptq +
      R"(, "dynamic": {"-:model\\.layers\\.0\\.mlp\\.down": {}, "+:.*\\.3[01]\\..*down_proj": {"bits": 8}})"));
  ASSERT_EQ(model.layers.size(), 7U);
  const auto kind = [&](std::size_t i) {
    const LlmLayer& layer = model.layers[i];
    return fmt::format("{}: {} of {}", layer.name, layer.calls, weights_of(model, layer));
  };
  EXPECT_EQ(kind(3), "down: 29 of int4 by 128");
  EXPECT_EQ(kind(4), "down_2: 2 of int8 by 128");
  EXPECT_EQ(kind(5), "down_3: 1 of bf16");
  EXPECT_THAT(model.layers[4].blocks, ElementsAre(30, 31));
}

TEST(LlmQuantization, TensorParallelismShrinksGroupsButCannotCutBlocks) {
  const auto wide = [](const std::string& method, const std::string& width) {
    return replace_all(quantized(method), "14336", width);
  };
  const Weights halved = weights(wide(gptq, "1408"), 2);
  EXPECT_EQ(halved.at("down"), "int4 by 64");
  EXPECT_EQ(halved.at("gate_up"), "int4 by 128");
  EXPECT_THAT(message_of<InputError>([&] { read_quantized(wide(gptq, "1408"), 16); }),
              HasSubstr("tp: 16 leaves down with 88 columns, which cuts its groups of 128"));
  EXPECT_THAT(message_of<InputError>([&] { read_quantized(wide(block_fp8, "768"), 4); }),
              HasSubstr("tp: a part of gate_up has 192 rows, which cuts its FP8 blocks"));
}

TEST(LlmQuantization, RefusesByNameWhatNoKernelDoes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("quant_method": "bitsandbytes")",
       "config.json:1: quant_method: weights quantized by 'bitsandbytes'"},
      {R"("load_in_4bit": true)", "bitsandbytes"},
      {"", "quant_method: missing"},
      {gptq + R"(, "desc_act": true)", "desc_act: act-order"},
      {gptq + R"(, "dynamic": {".*mlp": {"desc_act": true}})", "desc_act: act-order"},
      {gptq + R"(, "group_size": 48)", "groups of 48"},
      {R"("quant_method": "gptq", "bits": 16)", "bits"},
      {R"("quant_method": "fp8", "weight_block_size": [64, 128])", "FP8 blocks of 64 x 128"},
      {R"("quant_method": "fp8", "weight_block_size": [128])", "rows and columns"},
      {block_fp8 + R"(, "activation_scheme": "static")", "activation_scheme"},
      {compressed(R"({"group_size": 128, "actorder": "group"})"), "actorder: act-order"},
      {compressed(R"({"group_size": 128, "actorder": true})"), "actorder: act-order"},
      {compressed(R"({"num_bits": 6, "type": "float"})"), "fp6 is not modelled"},
      {compressed("{}", "{}"), "int8 activations with int8 weights"},
      {compressed(int4, fp8_by("token")), "fp8 activations with int4 weights"},
      {compressed(fp8_by("block"), fp8_by("token")), "scaled by 'token' with weights scaled by 'block'"},
      {compressed(int4) + R"(, "sparsity_config": {"format": "sparse-24-bitmask"})", "sparse weights"},
      {compressed(int4, "null", R"("re:(")"), "ignore: '(' is no regular expression"},
      {compressed(int4, "null", R"("model.layers.7.self_attn.k_proj")"),
       "model.layers.7.self_attn.q_proj and model.layers.7.self_attn.k_proj differ"}};
  for (const auto& [entries, expected] : cases) EXPECT_THAT(refusal(entries), HasSubstr(expected));
}

TEST(LlmQuantization, LayersArePredictedInTheirTypes) {
  const auto down_us = [](const std::string& text) {
    const Scratch scratch;
    const LlmPrediction model =
        predict_llm(scratch.write("c.json", text), {.decode = {4}, .dtype = "fp16"}, sustained_closed_form);
    return model.passes.at(0).kernels.at(3).predicted_us;
  };
  const auto us = [](const Settings& types) {
    return predict(gemm_problem(4, 4096, 14336, types), {}, sustained_closed_form).predicted_us;
  };
  EXPECT_EQ(down_us(quantized(awq)), us({{"dtype_a", "fp16"}, {"dtype_b", "uint4"}, {"zero_points", "yes"}}));
  EXPECT_EQ(down_us(quantized(block_fp8)), us({{"dtype", "e4m3"}, {"scale", "block"}, {"dtype_d", "fp16"}}));
  EXPECT_LT(down_us(quantized(awq)), down_us(read_text_file(llama)) / 1.5);
}

TEST(LlmQuantization, ACacheInFp8HasAKernelAndOneOfIntegersCountsTheTimeToReadIt) {
  const Scratch scratch;
  const auto pass = [&](const std::string& file) {
    return predict_llm(scratch.write("c.json", file), {.decode = {33}, .context = 4000},
                       sustained_closed_form)
        .passes.at(0);
  };
  const LlmPass wide = pass(read_text_file(llama));
  const LlmPass fp8 = pass(quantized(R"("quant_method": "fp8", "kv_cache_scheme": "static")"));
  const LlmPass int8 =
      pass(quantized(R"("quant_method": "compressed-tensors", "kv_cache_scheme": {"num_bits": 8})"));
  EXPECT_DOUBLE_EQ(2 * fp8.kv_read_us.value_or(0), wide.kv_read_us.value_or(1));
  EXPECT_EQ(int8.kv_read_us, fp8.kv_read_us);
  EXPECT_EQ(int8.attention_layers.at(0).lower_bound_for, "attention on a quantized cache that is not FP8");
  EXPECT_NEAR(int8.with_attention_us.value_or(0), int8.total_us + int8.kv_read_us.value_or(0), 1e-6);
  EXPECT_EQ(fp8.attention_layers.at(0).lower_bound_for, "");
  EXPECT_GT(fp8.attention_layers.at(0).us, int8.attention_layers.at(0).us);
  EXPECT_LT(fp8.attention_layers.at(0).us, wide.attention_layers.at(0).us);
}

}  // namespace
}  // namespace wsmodel::test
