// What transformers' config classes say of the architectures that have attention with grouped keys and
// values, and gated MLPs.

#include "workflows/llm/architectures.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/spelling.h"
#include "base/text.h"
#include "model/expr/expr.h"
#include "workflows/llm/config_values.h"

namespace wsmodel::llm {

/// The blocks that have the sliding window, unless `layer_types` lists them.
enum class Sliding : std::uint8_t {
  None,
  All,
  /// From `max_window_layers` on.
  Late,
  /// Every other one, below `max_window_layers`.
  EarlyAlternate,
  /// All but the last of each `sliding_window_pattern`, or of each two.
  Pattern,
  /// Those without rotary embeddings.
  Unrotated
};

struct Architecture {
  std::vector<std::string> types;
  /// The defaults of `common_keys`.
  std::array<Int, 7> sizes;
  Sliding sliding = Sliding::None;
  /// The other keys that the class has, with their defaults.
  std::map<std::string, Int> others{};
  bool always_has_qkv_bias = false;
};

namespace {

constexpr Int null = -1;

const std::array<std::string, 7> common_keys = {
    "vocab_size",          "hidden_size",         "intermediate_size", "num_hidden_layers",
    "num_attention_heads", "num_key_value_heads", "head_dim"};

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> all = {
      {{"llama"},
       {32000, 4096, 11008, 32, 32, null, null},
       Sliding::None,
       {{"attention_bias", 0}, {"mlp_bias", 0}}},
      {{"mistral"}, {32000, 4096, 14336, 32, 32, 8, null}, Sliding::All, {{"sliding_window", 4096}}},
      {{"mixtral"},
       {32000, 4096, 14336, 32, 32, 8, null},
       Sliding::All,
       {{"sliding_window", null}, {"num_local_experts", 8}, {"num_experts_per_tok", 2}}},
      {{"qwen2"},
       {151936, 4096, 22016, 32, 32, 32, null},
       Sliding::Late,
       {{"use_sliding_window", 0}, {"sliding_window", 4096}, {"max_window_layers", 28}},
       true},
      {{"qwen2_vl", "qwen2_vl_text", "qwen2_5_vl", "qwen2_5_vl_text"},
       {152064, 8192, 29568, 80, 64, 8, null},
       Sliding::Late,
       {{"use_sliding_window", 0}, {"sliding_window", 4096}, {"max_window_layers", 80}},
       true},
      {{"qwen2_moe"},
       {151936, 2048, 5632, 24, 16, 16, null},
       Sliding::EarlyAlternate,
       {{"use_sliding_window", 0},
        {"sliding_window", 4096},
        {"max_window_layers", 28},
        {"qkv_bias", 1},
        {"num_experts", 60},
        {"num_experts_per_tok", 4},
        {"moe_intermediate_size", 1408},
        {"shared_expert_intermediate_size", 5632},
        {"decoder_sparse_step", 1}}},
      {{"qwen3"},
       {151936, 4096, 22016, 32, 32, 32, 128},
       Sliding::Late,
       {{"use_sliding_window", 0},
        {"sliding_window", 4096},
        {"max_window_layers", 28},
        {"attention_bias", 0}}},
      {{"qwen3_vl_text"}, {151936, 4096, 22016, 32, 32, 32, 128}, Sliding::None, {{"attention_bias", 0}}},
      {{"qwen3_moe"},
       {151936, 2048, 6144, 24, 32, 4, null},
       Sliding::All,
       {{"use_sliding_window", 0},
        {"sliding_window", 4096},
        {"attention_bias", 0},
        {"num_experts", 128},
        {"num_experts_per_tok", 8},
        {"moe_intermediate_size", 768},
        {"decoder_sparse_step", 1}}},
      {{"gemma"},
       {256000, 3072, 24576, 28, 16, 16, 256},
       Sliding::None,
       {{"attention_bias", 0}, {"tie_word_embeddings", 1}}},
      {{"gemma2"},
       {256000, 2304, 9216, 26, 8, 4, 256},
       Sliding::Pattern,
       {{"sliding_window", 4096}, {"attention_bias", 0}, {"tie_word_embeddings", 1}}},
      {{"gemma3_text"},
       {262208, 2304, 9216, 26, 8, 4, 256},
       Sliding::Pattern,
       {{"sliding_window", 4096},
        {"sliding_window_pattern", 6},
        {"attention_bias", 0},
        {"tie_word_embeddings", 1}}},
      {{"phi3"}, {32064, 3072, 8192, 32, 32, null, null}, Sliding::All, {{"sliding_window", null}}},
      {{"granite"},
       {32000, 4096, 11008, 32, 32, null, null},
       Sliding::None,
       {{"attention_bias", 0}, {"mlp_bias", 0}}},
      {{"olmo", "olmo2"}, {50304, 4096, 11008, 32, 32, null, null}, Sliding::None, {{"attention_bias", 0}}},
      {{"cohere"},
       {256000, 8192, 22528, 40, 64, null, null},
       Sliding::None,
       {{"attention_bias", 0}, {"tie_word_embeddings", 1}}},
      {{"smollm3"},
       {128256, 2048, 11008, 36, 16, 4, null},
       Sliding::Unrotated,
       {{"use_sliding_window", 0},
        {"sliding_window", null},
        {"no_rope_layer_interval", 4},
        {"attention_bias", 0},
        {"mlp_bias", 0},
        {"tie_word_embeddings", 1}}}};
  return all;
}

const Architecture& architecture_of(const YamlNode& text) {
  if (const auto rank = entry(text, "kv_lora_rank"))
    rank->fail("multi-head latent attention (MLA) is not modelled");
  const YamlNode type = text.at("model_type");
  std::vector<std::string> known;
  for (const Architecture& own : architectures()) {
    if (std::ranges::count(own.types, type.text()) > 0) return own;
    known.insert(known.end(), own.types.begin(), own.types.end());
  }
  type.fail(
      fmt::format("the architecture {} is not understood; expected {}", quote(type.text()), one_of(known)));
}

std::optional<Int> default_of(const Architecture& architecture, const std::string& key) {
  if (const auto* common = std::ranges::find(common_keys, key); common != common_keys.end())
    return architecture.sizes.at(common - common_keys.begin());
  const auto other = architecture.others.find(key);
  return other != architecture.others.end() ? std::optional(other->second) : std::nullopt;
}

std::vector<YamlNode> one_for_each(const YamlNode& list, Int blocks) {
  std::vector<YamlNode> all = items(list);
  if (std::ssize(all) < blocks) list.fail(fmt::format("has {} entries for {} blocks", all.size(), blocks));
  return all;
}

}  // namespace

TextConfig::TextConfig(const YamlNode& root)
    : is_nested_(entry(root, "text_config").has_value()),
      node_(entry(root, "text_config").value_or(root)),
      architecture_(&architecture_of(node_)) {
  if (const auto both_ways = entry(node_, "use_bidirectional_attention"); both_ways && both_ways->boolean())
    both_ways->fail("attention that is not causal is not modelled in a language model");
  // A default in place of a mistyped key would pass in silence.
  for (const YamlNode& stated : node_.entries()) {
    const std::optional<std::string> meant = nearest(stated.key(), {common_keys.begin(), common_keys.end()});
    if (meant && !node_.find(*meant)) stated.fail(fmt::format("unknown key; did you mean {}?", *meant));
  }
}

std::string TextConfig::type() const { return node_.at("model_type").text(); }

bool TextConfig::has(const std::string& key) const { return default_of(*architecture_, key).has_value(); }

std::optional<Int> TextConfig::find(const std::string& key, Int least, Int most) const {
  const std::optional<Int> usual = default_of(*architecture_, key);
  if (!usual) return std::nullopt;
  if (const std::optional<YamlNode> stated = node_.find(key))
    return stated->is_null() ? std::nullopt : std::optional(stated->integer(least, most));
  if (*usual == null) return std::nullopt;
  return node_.locating_errors([&] { return parse_integer(key, std::to_string(*usual), least, most); });
}

Int TextConfig::size(const std::string& key, Int least, Int most) const {
  const std::optional<Int> found = find(key, least, most);
  return found ? *found : node_.at(key).integer(least, most);
}

bool TextConfig::flag(const std::string& key) const {
  return has(key) && llm::flag(node_, key, default_of(*architecture_, key) == 1);
}

bool TextConfig::has_qkv_bias() const {
  return architecture_->always_has_qkv_bias || flag("qkv_bias") || flag("attention_bias");
}

std::vector<Int> TextConfig::windows() const {
  const bool is_off = has("use_sliding_window") && !flag("use_sliding_window");
  const Int window = is_off ? 0 : find("sliding_window", 1, Int{1} << 30).value_or(0);
  std::vector<Int> windows;
  for (const bool slides : sliding_blocks()) windows.push_back(slides ? window : 0);
  return windows;
}

std::vector<bool> TextConfig::sliding_blocks() const {
  const Sliding sliding = architecture_->sliding;
  const Int blocks = size("num_hidden_layers", 1, 1024);
  std::vector<bool> slides(blocks);
  const auto where = [&](const auto& holds) {
    for (Int block = 0; block < blocks; ++block) slides[block] = holds(block);
    return slides;
  };
  if (const auto list = entry(node_, "layer_types")) {
    const std::vector<YamlNode> types = one_for_each(*list, blocks);
    return where([&](Int block) { return types[block].label({"full_attention", "sliding_attention"}) == 1; });
  }
  if (const auto list = entry(node_, "no_rope_layers"); list && sliding == Sliding::Unrotated) {
    const std::vector<YamlNode> rotates = one_for_each(*list, blocks);
    return where([&](Int block) { return !rotates[block].boolean(); });
  }
  const Int edge = find("max_window_layers", 0).value_or(0);
  const Int period = find("sliding_window_pattern").value_or(find("no_rope_layer_interval").value_or(2));
  return where([&](Int block) {
    const bool ends_period = (block + 1) % period == 0;
    switch (sliding) {
      case Sliding::None: return false;
      case Sliding::All: return true;
      case Sliding::Late: return block >= edge;
      case Sliding::EarlyAlternate: return !ends_period && block < edge;
      case Sliding::Pattern: return !ends_period;
      case Sliding::Unrotated: return ends_period;
    }
    return false;
  });
}

}  // namespace wsmodel::llm
