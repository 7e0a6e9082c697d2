#include "api/llm/model_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "model/expr.h"
#include "model/spelling.h"
#include "model/text.h"
#include "model/yaml_node.h"

namespace wsmodel {
namespace {

/// Each has attention with grouped keys and values, and one gated MLP.
const std::vector<std::string> model_types = {
    "llama",       "mistral",  "qwen2",         "qwen3",      "gemma",           "gemma2",
    "gemma3_text", "phi3",     "granite",       "olmo",       "olmo2",           "cohere",
    "smollm3",     "qwen2_vl", "qwen2_vl_text", "qwen2_5_vl", "qwen2_5_vl_text", "qwen3_vl_text"};

/// JSON writes null for a value that is not set.
std::optional<YamlNode> entry(const YamlNode& node, const std::string& key) {
  std::optional<YamlNode> found = node.find(key);
  return found && !found->is_null() ? found : std::nullopt;
}

void check_understood(const YamlNode& root, const YamlNode& text) {
  for (const YamlNode& node : {root, text}) {
    if (const auto quantized = entry(node, "quantization_config"))
      quantized->fail("quantized weights are not modelled");
  }
  for (const char* key : {"num_local_experts", "num_experts", "n_routed_experts"}) {
    if (const auto experts = entry(text, key)) experts->fail("a mixture of experts is not modelled");
  }
  const YamlNode type = text.at("model_type");
  if (std::count(model_types.begin(), model_types.end(), type.text()) == 0)
    type.fail(fmt::format("the architecture {} is not understood; expected {}", quote(type.text()),
                          one_of(model_types)));
}

std::string dtype_of(const YamlNode& root, const YamlNode& text, const std::string& given) {
  const std::vector<std::string> types = {"bf16", "fp16"};
  if (!given.empty()) return types[parse_label("dtype", given, types)];
  for (const YamlNode& node : {text, root}) {
    for (const char* key : {"dtype", "torch_dtype"}) {
      const std::optional<YamlNode> stated = entry(node, key);
      if (!stated) continue;
      if (const std::optional<std::size_t> type = find_label(stated->text(), types)) return types[*type];
      stated->fail(quote(stated->text()) +
                   " is not modelled; pass --dtype bf16 or fp16 for the type that it is served in");
    }
  }
  return "bf16";
}

Int part_of(Int whole, const char* what, Int tp) {
  if (whole % tp != 0) throw InputError("tp", fmt::format("{} does not divide {} {}", tp, what, whole));
  return whole / tp;
}

void read_window(const YamlNode& text, ModelConfig& config) {
  const std::optional<YamlNode> window = entry(text, "sliding_window");
  const std::optional<YamlNode> is_used = entry(text, "use_sliding_window");
  if (!window || (is_used && !is_used->boolean())) return;
  config.window = window->integer(1, Int{1} << 30);
}

}  // namespace

ModelConfig read_model_config(const std::string& path, const LlmOptions& what) {
  const Int tp = parse_integer("tp", std::to_string(what.tp), 1, 4096);
  std::error_code ignored;
  const YamlNode root =
      YamlNode::read(std::filesystem::is_directory(path, ignored) ? path + "/config.json" : path);
  const YamlNode text = entry(root, "text_config").value_or(root);
  check_understood(root, text);

  const auto size = [&](const char* key) { return text.at(key).integer(1, Int{1} << 24); };
  const auto is_set = [&](const char* key) {
    const std::optional<YamlNode> flag = entry(text, key);
    return flag && flag->boolean();
  };
  const std::string type = text.at("model_type").text();
  const Int hidden = size("hidden_size");
  const Int heads = size("num_attention_heads");
  // Saved files leave out what equals their class's default, which in these is not the usual one.
  const bool has_own_defaults = type.starts_with("gemma") || type.starts_with("qwen3");
  const bool states_groups = entry(text, "num_key_value_heads") || has_own_defaults;
  const Int kv_heads = states_groups ? size("num_key_value_heads") : heads;
  const bool states_head = entry(text, "head_dim") || has_own_defaults;
  if (!states_head && hidden % heads != 0)
    text.at("num_attention_heads").fail("does not divide hidden_size, and head_dim is missing");
  const Int head = states_head ? size("head_dim") : hidden / heads;

  const Int own_heads = part_of(heads, "num_attention_heads", tp);
  // Beyond one GPU for each, the keys and values are repeated.
  const Int own_kv_heads = tp % kv_heads == 0 ? 1 : part_of(kv_heads, "num_key_value_heads", tp);
  const Int own_width = part_of(size("intermediate_size"), "intermediate_size", tp);
  const Int blocks = size("num_hidden_layers");
  const bool is_qwen2 = type.starts_with("qwen2");

  ModelConfig config = {{type, dtype_of(root, text, what.dtype), blocks, tp}};
  config.model.layers = {
      {"qkv", (own_heads + 2 * own_kv_heads) * head, hidden, is_qwen2 || is_set("attention_bias"), blocks},
      {"output", hidden, own_heads * head, !is_qwen2 && is_set("attention_bias"), blocks},
      {"gate_up", 2 * own_width, hidden, is_set("mlp_bias"), blocks},
      {"down", hidden, own_width, is_set("mlp_bias"), blocks},
      {"lm_head", (size("vocab_size") + tp - 1) / tp, hidden, false, 1}};
  config.model.left_out = {"norms", "rotary embeddings", "activations", "residual sums", "sampling"};
  if (tp > 1)
    config.model.left_out.insert(config.model.left_out.begin(),
                                 {"two all-reduces in each block", "the all-gather of logits"});
  if (entry(root, "vision_config") || entry(root, "audio_config"))
    config.model.left_out.emplace_back("the encoders of other media");
  config.kv_bytes = 2.0 * 2 * static_cast<double>(own_kv_heads * head) * static_cast<double>(blocks);
  config.heads = own_heads, config.kv_heads = own_kv_heads, config.head_dim = head;
  read_window(text, config);
  return config;
}

Problem problem_of(const LlmPrediction& model, const LlmLayer& layer, std::int64_t tokens) {
  return {"gemm",
          {{"m", tokens},
           {"n", layer.n},
           {"k", layer.k},
           {"dtype", model.dtype},
           {"bias", layer.bias ? "yes" : "no"}}};
}

}  // namespace wsmodel
