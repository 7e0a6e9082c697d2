#include "workflows/llm/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "kernels/gemm/packing/layout.h"
#include "kernels/gemm/weight_types.h"
#include "model/expr/expr.h"
#include "workflows/llm/config_values.h"

namespace wsmodel::llm {
namespace {

using Blocks = std::vector<Int>;

/// What the GPUs divide between them.
enum class Split { Rows, Columns };

/// A PyTorch module, by its path within a block or an expert, with its rows on one GPU.
struct Module {
  std::string name;
  Int rows;
};

/// The modules that one GEMM computes together.
struct Fused {
  std::string name;
  std::string parent;
  std::vector<Module> modules;
  Int k;
  Split split;
  bool bias = false;
  Int experts = 0;
  bool gathers = false;
};

class LayerReader {
 public:
  LayerReader(const TextConfig& text, const ModelConfig& config, const Quantization& quantization)
      : text_(text),
        config_(config),
        model_(config.model),
        quantization_(quantization),
        hidden_(text.size("hidden_size")) {}

  std::vector<LlmLayer> read() {
    Blocks all(model_.blocks);
    std::iota(all.begin(), all.end(), 0);
    const Blocks sparse = sparse_blocks();
    Blocks dense;
    std::set_difference(all.begin(), all.end(), sparse.begin(), sparse.end(), std::back_inserter(dense));

    add_attention(all);
    if (!sparse.empty()) add_experts(sparse);
    if (!dense.empty()) add_mlp("", "mlp.", "intermediate_size", dense);
    const Int words = (text_.size("vocab_size") + model_.tp - 1) / model_.tp;
    const Fused head = {"lm_head", "", {{"lm_head", words}}, hidden_, Split::Rows};
    layers_.push_back(layer_of(head, quantization_.settings_of(spellings_of("lm_head"))));
    return layers_;
  }

 private:
  [[nodiscard]] Blocks sparse_blocks() const {
    if (!model_.experts) return {};
    const Int step = text_.find("decoder_sparse_step").value_or(1);
    Blocks blocks;
    for (Int block = step - 1; block < model_.blocks; block += step) blocks.push_back(block);
    for (const YamlNode& dense : items(entry(text_.node(), "mlp_only_layers")))
      std::erase(blocks, dense.integer(0, 1 << 24));
    return blocks;
  }

  void add_attention(const Blocks& blocks) {
    const Int queries = config_.heads * config_.head_dim;
    const Int keys = config_.kv_heads * config_.head_dim;
    std::vector<Module> inputs = {{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}};
    if (model_.model_type == "phi3") inputs = {{"qkv_proj", queries + 2 * keys}};
    add({"qkv", "self_attn.", inputs, hidden_, Split::Rows, text_.has_qkv_bias()}, blocks);
    add({"output",
         "self_attn.",
         {{"o_proj", hidden_}},
         queries,
         Split::Columns,
         text_.flag("attention_bias")},
        blocks);
  }

  void add_experts(const Blocks& blocks) {
    const Int experts = model_.experts.value().count;
    // Serving engines keep these in 16 bits whatever the file says, and whole on each GPU.
    const auto add_gate = [&](const char* name, Int n) {
      layers_.push_back({name, n, hidden_, false, std::ssize(blocks), blocks});
    };
    add_gate("router", experts);
    if (model_.model_type == "mixtral") {
      add_mlp("experts_", "block_sparse_moe.experts.", "intermediate_size", blocks, experts);
    } else {
      add_mlp("experts_", "mlp.experts.", "moe_intermediate_size", blocks, experts);
    }
    const std::string shared_width = "shared_expert_intermediate_size";
    if (text_.find(shared_width, 0).value_or(0) == 0) return;
    add_gate("shared_router", 1);
    add_mlp("shared_", "mlp.shared_expert.", shared_width, blocks);
  }

  void add_mlp(const std::string& prefix, const std::string& parent, const std::string& width_key,
               const Blocks& blocks, Int experts = 0) {
    const Int width = part_of(text_.size(width_key), width_key, model_.tp);
    const bool bias = experts == 0 && text_.flag("mlp_bias");
    std::vector<Module> up = {{"gate_proj", width}, {"up_proj", width}};
    Module down = {"down_proj", hidden_};
    if (model_.model_type == "phi3") up = {{"gate_up_proj", 2 * width}};
    if (model_.model_type == "mixtral") up = {{"w1", width}, {"w3", width}}, down.name = "w2";
    add({prefix + "gate_up", parent, up, hidden_, Split::Rows, bias, experts, experts > 0}, blocks);
    add({prefix + "down", parent, {down}, width, Split::Columns, bias, experts}, blocks);
  }

  /// One layer for each way in which these blocks quantize it.
  void add(const Fused& fused, const Blocks& blocks) {
    std::vector<LlmLayer> kinds;
    for (const Int block : blocks) {
      const LlmLayer own = layer_of(fused, settings_in(fused, block));
      auto kind = std::find_if(kinds.begin(), kinds.end(),
                               [&](const LlmLayer& other) { return other.quantization == own.quantization; });
      if (kind == kinds.end()) kind = kinds.insert(kind, own);
      kind->blocks.push_back(block);
      kind->calls = std::ssize(kind->blocks);
    }
    std::stable_sort(kinds.begin(), kinds.end(),
                     [](const LlmLayer& a, const LlmLayer& b) { return a.calls > b.calls; });
    for (std::size_t i = 1; i < kinds.size(); ++i) kinds[i].name += fmt::format("_{}", i + 1);
    layers_.insert(layers_.end(), kinds.begin(), kinds.end());
  }

  /// Releases of transformers differ in where a larger model keeps its language model.
  [[nodiscard]] std::vector<std::string> spellings_of(const std::string& path) const {
    if (!text_.is_nested()) return {path};
    return {path, "language_model." + path, replace_all(path, "model.", "model.language_model.")};
  }

  [[nodiscard]] Settings settings_in(const Fused& fused, Int block) const {
    if (quantization_.rules.empty()) return {};
    std::vector<std::string> paths;
    for (Int expert = 0; expert < std::max<Int>(fused.experts, 1); ++expert) {
      const std::string number = fused.experts > 0 ? fmt::format("{}.", expert) : "";
      for (const Module& module : fused.modules)
        paths.push_back(fmt::format("model.layers.{}.{}{}{}", block, fused.parent, number, module.name));
    }
    Settings settings = quantization_.settings_of(spellings_of(paths.front()));
    for (const std::string& path : paths) {
      if (quantization_.settings_of(spellings_of(path)) == settings) continue;
      throw InputError(fmt::format("{}: quantization_config: {} and {} differ, but one GEMM computes both",
                                   quantization_.file, paths.front(), path));
    }
    return settings;
  }

  [[nodiscard]] LlmLayer layer_of(const Fused& fused, Settings settings) const {
    if (settings.contains("group_size")) fit_groups(fused, std::get<Int>(settings.at("group_size")));
    if (settings.contains("scale_b") && to_string(settings.at("scale_b")) == "block") check_blocks(fused);
    Int n = 0;
    for (const Module& module : fused.modules) n += module.rows;
    return {fused.name, n, fused.k, fused.bias, 1, {}, std::move(settings), fused.experts, fused.gathers};
  }

  /// Where the GPUs cut a group, smaller groups that repeat its scale give the same weights.
  void fit_groups(const Fused& fused, Int& group_size) const {
    if (group_size == 0 || model_.tp == 1 || fused.split != Split::Columns) return;
    const Int smaller = std::gcd(group_size, fused.k);
    if (!is_group_size(smaller)) {
      throw InputError("tp", fmt::format("{} leaves {} with {} columns, which cuts its groups of {}",
                                         model_.tp, fused.name, fused.k, group_size));
    }
    group_size = smaller;
  }

  void check_blocks(const Fused& fused) const {
    const auto check = [&](Int length, const char* unit) {
      if (length % scale_block == 0) return;
      const std::string reason =
          fmt::format("a part of {} has {} {}, which cuts its FP8 blocks of 128", fused.name, length, unit);
      if (model_.tp > 1) throw InputError("tp", reason);
      throw InputError(fmt::format("{}: quantization_config: {}", quantization_.file, reason));
    };
    if (model_.tp > 1 && fused.split == Split::Columns) check(fused.k, "columns");
    if (fused.modules.size() == 1 && (model_.tp == 1 || fused.split != Split::Rows)) return;
    for (const Module& module : fused.modules) check(module.rows, "rows");
  }

  const TextConfig& text_;
  const ModelConfig& config_;
  const LlmPrediction& model_;
  const Quantization& quantization_;
  Int hidden_;
  std::vector<LlmLayer> layers_;
};

}  // namespace

std::int64_t part_of(std::int64_t whole, const std::string& what, std::int64_t tp) {
  if (whole % tp != 0) throw InputError("tp", fmt::format("{} does not divide {} {}", tp, what, whole));
  return whole / tp;
}

std::vector<LlmLayer> read_layers(const TextConfig& text, const ModelConfig& config,
                                  const Quantization& quantization) {
  return LayerReader(text, config, quantization).read();
}

std::int64_t weight_bytes(const LlmLayer& layer) {
  const Settings& settings = layer.quantization;
  if (!settings.contains("group_size")) return layer.n * layer.k * (settings.empty() ? 2 : 1);
  const std::vector<gemm::WeightType>& types = gemm::weight_types();
  const auto type = std::find_if(types.begin(), types.end(), [&](const gemm::WeightType& own) {
    return own.name == to_string(settings.at("dtype_b"));
  });
  const auto group_size = static_cast<int>(std::get<Int>(settings.at("group_size")));
  return gemm::PackedLayout::of(layer.n, layer.k, type->bits, group_size,
                                to_string(settings.at("zero_points")) == "yes")
      .total_bytes();
}

}  // namespace wsmodel::llm
