#include "workflows/llm/model_config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "base/spelling.h"
#include "base/text.h"
#include "model/schedule/group_loads.h"
#include "workflows/llm/config_values.h"
#include "workflows/llm/expert_load.h"
#include "workflows/llm/layers.h"

namespace wsmodel {
namespace {

using llm::entry;
using llm::TextConfig;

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

std::optional<LlmExperts> experts_of(const TextConfig& text, Int skew) {
  if (!text.has("num_experts_per_tok")) {
    for (const char* key : {"num_local_experts", "num_experts", "n_routed_experts"}) {
      if (const auto experts = entry(text.node(), key))
        experts->fail(fmt::format("experts are not understood in the architecture {}", quote(text.type())));
    }
    return std::nullopt;
  }
  // Releases of transformers save it under either name. With none, Qwen's blocks are all dense.
  const std::optional<YamlNode> stated = entry(text.node(), "num_local_experts", "num_experts");
  const bool is_qwen = text.has("num_experts");
  const Int count = stated ? stated->integer(is_qwen ? 0 : 1, most_groups)
                           : text.size(is_qwen ? "num_experts" : "num_local_experts");
  if (count == 0) return std::nullopt;
  return LlmExperts{count, text.size("num_experts_per_tok", 1, count), skew};
}

/// ModelOpt, AutoGPTQ and AWQ may leave config.json as it was, and write a file of their own beside it.
llm::Quantization quantization_of(const YamlNode& root, const YamlNode& text) {
  for (const YamlNode& node : {root, text}) {
    if (const auto stated = entry(node, "quantization_config", "compression_config"))
      return llm::read_quantization(*stated);
  }
  if (const auto other = entry(root, "quantization"))
    other->fail("this kind of quantization is not modelled; expected a quantization_config");
  const std::filesystem::path config = root.file();
  // A folder of several models' files is no checkpoint.
  if (config.filename() != "config.json") return {};
  for (const auto& [name, method] : {std::pair{"hf_quant_config.json", "modelopt"},
                                     {"quantize_config.json", "gptq"},
                                     {"quant_config.json", "awq"}}) {
    std::error_code ignored;
    if (const std::filesystem::path beside = config.parent_path() / name; exists(beside, ignored)) {
      const YamlNode own = YamlNode::read(beside);
      return llm::read_quantization(entry(own, "quantization").value_or(own), method);
    }
  }
  return {};
}

void read_heads(const TextConfig& text, ModelConfig& config) {
  const Int tp = config.model.tp;
  const Int hidden = text.size("hidden_size");
  const Int heads = text.size("num_attention_heads");
  const Int kv_heads = text.find("num_key_value_heads").value_or(heads);
  const auto fail = [&](const char* key, const std::string& reason) {
    text.node().locating_errors([&] { throw InputError(key, reason); });
  };
  if (heads % kv_heads != 0)
    fail("num_key_value_heads", fmt::format("{} does not divide num_attention_heads {}", kv_heads, heads));
  if (!text.find("head_dim") && hidden % heads != 0)
    fail("num_attention_heads", "does not divide hidden_size, and head_dim is missing");
  config.head_dim = text.find("head_dim").value_or(hidden / heads);
  config.heads = llm::part_of(heads, "num_attention_heads", tp);
  // Beyond one GPU for each, the keys and values are repeated.
  config.kv_heads = tp % kv_heads == 0 ? 1 : llm::part_of(kv_heads, "num_key_value_heads", tp);
}

double weight_bytes_of(const LlmPrediction& model, bool is_embedding_the_head) {
  double bytes = 0;
  for (const LlmLayer& layer : model.layers) {
    bytes += static_cast<double>(llm::weight_bytes(layer)) *
             static_cast<double>(layer.calls * std::max<Int>(1, layer.experts));
  }
  const LlmLayer& head = model.layers.back();
  return bytes + (is_embedding_the_head ? 0 : 2 * static_cast<double>(head.n * head.k));
}

std::vector<std::string> left_out_of(const LlmPrediction& model) {
  std::vector<std::string> work;
  if (model.tp > 1) work = {"two all-reduces in each block", "the all-gather of logits"};
  if (model.experts) work.insert(work.end(), {"choosing experts", "summing their outputs"});
  if (std::any_of(model.layers.begin(), model.layers.end(),
                  [](const LlmLayer& layer) { return layer.quantization.contains("dtype_a"); }))
    work.emplace_back("quantizing activations");
  work.insert(work.end(), {"norms", "rotary embeddings", "activations", "residual sums", "sampling"});
  return work;
}

}  // namespace

ModelConfig read_model_config(const std::string& path, const LlmOptions& what) {
  const Int tp = parse_integer("tp", std::to_string(what.tp), 1, 4096);
  const Int skew = parse_integer("skew", std::to_string(what.skew), 0, most_skew);
  std::error_code ignored;
  const YamlNode root =
      YamlNode::read(std::filesystem::is_directory(path, ignored) ? path + "/config.json" : path);
  const TextConfig text(root);
  const llm::Quantization quantization = quantization_of(root, text.node());

  ModelConfig config = {
      {text.type(), dtype_of(root, text.node(), what.dtype), text.size("num_hidden_layers", 1, 1024), tp}};
  LlmPrediction& model = config.model;
  model.quant_method = quantization.method;
  model.experts = experts_of(text, skew);
  read_heads(text, config);
  config.windows = text.windows();
  config.kv_bits = quantization.kv_bits;
  model.layers = llm::read_layers(text, config, quantization);
  const std::string tie = "tie_word_embeddings";
  model.weight_bytes =
      weight_bytes_of(model, llm::flag(root, tie, llm::flag(text.node(), tie, text.flag(tie))));
  if (std::none_of(model.layers.begin(), model.layers.end(),
                   [](const LlmLayer& layer) { return layer.experts > 0; }))
    model.experts.reset();
  if (skew > 0 && !model.experts) throw InputError("skew", "this model has no experts");

  model.left_out = left_out_of(model);
  if (entry(root, "vision_config") || entry(root, "audio_config"))
    model.left_out.emplace_back("the encoders of other media");
  return config;
}

Problem problem_of(const LlmPrediction& model, const LlmLayer& layer, std::int64_t tokens) {
  Settings settings = layer.quantization;
  // Each is added only if the quantization has not set it.
  settings.insert({{"n", layer.n},
                   {"k", layer.k},
                   {"dtype_a", model.dtype},
                   {"dtype_d", model.dtype},
                   {"bias", layer.bias ? "yes" : "no"}});
  if (layer.experts == 0) {
    settings["m"] = tokens;
  } else {
    std::vector<Int> rows = llm::expert_rows(model.experts.value(), tokens);
    rows.resize(layer.experts);
    settings["group_rows"] = fmt::format("{}", fmt::join(rows, ","));
    settings["gather"] = layer.gathers ? "yes" : "no";
  }
  return {"gemm", settings};
}

}  // namespace wsmodel
