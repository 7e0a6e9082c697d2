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
  std::optional<LlmExperts> experts;
  for (Int block = 0; block < text.blocks(); ++block) {
    if (text.value("has_experts", block) == 0) continue;
    const LlmExperts own = {text.value("num_experts"), text.value("num_experts_per_tok", block), skew};
    if (own.per_token > own.count)
      text.fail("num_experts_per_tok",
                fmt::format("{} is more than the {} experts", own.per_token, own.count));
    if (experts && experts->per_token != own.per_token)
      text.fail("num_experts_per_tok", "blocks that differ in it are not modelled");
    experts = own;
  }
  return experts;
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

double weight_bytes_of(const LlmPrediction& model, const YamlNode& root, const TextConfig& text) {
  double bytes = 2 * static_cast<double>(text.value("other_embeddings"));
  for (const LlmLayer& layer : model.layers) {
    // A batched layer's weights are another's.
    if (layer.batch > 0) continue;
    bytes += static_cast<double>(llm::weight_bytes(layer)) *
             static_cast<double>(layer.calls * std::max<Int>(1, layer.experts));
  }
  const bool is_tied = text.value("tie_word_embeddings") != 0;
  const bool is_embedding_the_head =
      text.is_nested() ? llm::flag(root, "tie_word_embeddings", is_tied) : is_tied;
  const LlmLayer& head = model.layers.back();
  return bytes + (is_embedding_the_head ? 0 : 2 * static_cast<double>(head.n * head.k));
}

std::vector<std::string> left_out_of(const LlmPrediction& model, const YamlNode& root,
                                     const TextConfig& text) {
  std::vector<std::string> work;
  if (model.tp > 1)
    work = {text.value("branches") > 1 ? "two all-reduces in each block" : "an all-reduce in each block",
            "the all-gather of logits"};
  if (model.ep > model.tp) work.emplace_back("the all-to-alls to and from the experts");
  if (!work.empty()) work.front().insert(0, "communication: ");
  work.emplace_back("sampling");
  const auto has_any = [](const YamlNode& node, const std::vector<std::string>& keys) {
    return std::ranges::any_of(keys, [&](const std::string& key) {
      const std::optional<YamlNode> own = entry(node, key);
      return own && llm::is_set(*own);
    });
  };
  if (has_any(text.node(), {"num_nextn_predict_layers", "mtp_num_hidden_layers", "use_mtp"}))
    work.emplace_back("multi-token prediction");
  if (has_any(root, {"vision_config", "audio_config", "encoder_config", "acoustic_tokenizer_encoder_config"}))
    work.emplace_back("the encoders of other media");
  for (const YamlNode& type : llm::items(entry(root, "architectures"))) {
    if (type.text().ends_with("Classification") || type.text().ends_with("RewardModel"))
      work.push_back(fmt::format("the head of {}, in whose place an LM head is counted", quote(type.text())));
  }
  return work;
}

}  // namespace

ModelConfig read_model_config(const std::string& path, const LlmOptions& what) {
  const Int tp = parse_integer("tp", std::to_string(what.tp), 1, 4096);
  const Int ep = parse_integer("ep", std::to_string(what.ep), 1, most_groups);
  if (tp % ep != 0 && ep % tp != 0)
    throw InputError("ep", fmt::format("{} must divide tp {}, or be a multiple of it", ep, tp));
  const Int skew = parse_integer("skew", std::to_string(what.skew), 0, most_skew);
  std::error_code ignored;
  const YamlNode root =
      YamlNode::read(std::filesystem::is_directory(path, ignored) ? path + "/config.json" : path);
  const TextConfig text(root, tp, ep);
  const llm::Quantization quantization = quantization_of(root, text.node());

  ModelConfig config = {
      {text.architecture().type, dtype_of(root, text.node(), what.dtype), text.blocks(), tp}};
  LlmPrediction& model = config.model;
  model.ep = ep;
  model.quant_method = quantization.method;
  model.experts = experts_of(text, skew);
  if (!model.experts && (skew > 0 || ep > 1))
    throw InputError(skew > 0 ? "skew" : "ep", "this model has no experts");
  for (Int block = 0; block < model.blocks; ++block) {
    const llm::BlockAttention& own =
        config.attention.emplace_back(llm::read_attention(text, block, quantization.cache));
    model.kv_bytes_per_token += own.cached_bytes_per_key();
  }
  model.layers = llm::read_layers(text, quantization);
  config.steps = llm::read_steps(text, model.layers);
  model.weight_bytes = weight_bytes_of(model, root, text);
  model.left_out = left_out_of(model, root, text);
  return config;
}

std::vector<std::int64_t> own_expert_rows(const LlmPrediction& model, std::int64_t tokens) {
  // Each group of `tp` GPUs sends its own tokens.
  const Int all_tokens = tokens * std::max<Int>(1, model.ep / model.tp);
  const LlmExperts& experts = model.experts.value();
  return llm::busiest_share(llm::expert_rows(experts, all_tokens), experts.count, model.ep);
}

Problem problem_of(const LlmPrediction& model, const LlmLayer& layer, std::int64_t tokens) {
  Settings settings = layer.quantization;
  // Each is added only if the quantization has not set it. The step after a grouped GEMM adds its bias.
  settings.insert({{"n", layer.n},
                   {"k", layer.k},
                   {"dtype_a", model.dtype},
                   {"dtype_d", model.dtype},
                   {"bias", layer.bias && layer.experts == 0 ? "yes" : "no"}});
  if (layer.batch > 0) settings["batch"] = layer.batch;
  if (layer.experts == 0) {
    settings["m"] = tokens;
  } else {
    std::vector<Int> rows = own_expert_rows(model, tokens);
    rows.resize(layer.experts);
    settings["group_rows"] = fmt::format("{}", fmt::join(rows, ","));
    settings["gather"] = layer.gathers ? "yes" : "no";
  }
  return {"gemm", settings};
}

}  // namespace wsmodel
