#include "workflows/llm/quantization.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "base/text.h"
#include "model/expr/expr.h"
#include "workflows/llm/config_values.h"

namespace wsmodel::llm {
namespace {

using Rules = std::vector<Quantization::Rule>;

constexpr Int mx_group = 32;

constexpr const char* act_order_refusal =
    "act-order is not modelled, as a group's columns must be adjacent; quantize with static groups";

ModuleSet modules_in(const std::optional<YamlNode>& list) {
  ModuleSet modules;
  // GPTQ has a list of lists.
  for (const YamlNode& step : items(list)) {
    for (const YamlNode& item : items(step)) modules.add(item);
  }
  return modules;
}

ModuleSet lm_head(const YamlNode& config) {
  ModuleSet modules;
  modules.add_pattern("lm_head$", config);
  return modules;
}

/// Files have -1 for a whole row, and the kernels 0.
Int group_size_of(const YamlNode& stated) {
  const Int size = stated.integer(-1, 1 << 24);
  if (size == -1) return 0;
  if (!is_group_size(size))
    stated.fail(fmt::format("groups of {} are not modelled; expected 16, 32, a multiple of 64, or -1", size));
  return size;
}

Settings packed(const std::string& type, Int group_size, bool has_zero_points = false) {
  return {{"dtype_b", type}, {"group_size", group_size}, {"zero_points", has_zero_points ? "yes" : "no"}};
}

Settings packed_integers(Int bits, Int group_size, bool is_symmetric) {
  return packed(fmt::format("{}int{}", is_symmetric ? "" : "u", bits), group_size, !is_symmetric);
}

Settings fp8_operands(const std::string& type, const std::string& scale_a, const std::string& scale_b) {
  return {{"dtype_a", type}, {"dtype_b", type}, {"scale_a", scale_a}, {"scale_b", scale_b}};
}

/// Rows and columns, from [128, 128] or 128x128.
std::vector<Int> block_of(const YamlNode& stated) {
  std::vector<Int> sides;
  for (const YamlNode& item : items(stated)) {
    for (const std::string& side : split(item.text(), 'x'))
      sides.push_back(item.locating_errors([&] { return parse_integer(item.key(), side, 1, 1 << 24); }));
  }
  if (sides.size() != 2) stated.fail("expected a block's rows and columns, such as [128, 128]");
  return sides;
}

void check_scale_block(const YamlNode& stated) {
  const std::vector<Int> sides = block_of(stated);
  if (sides[0] != scale_block || sides[1] != scale_block)
    stated.fail(
        fmt::format("FP8 blocks of {} are not modelled; expected 128 x 128", fmt::join(sides, " x ")));
}

// ---- GPTQ, AWQ, FP8 and MXFP4 ----

/// `own` overrides `config` for some modules.
Settings gptq_settings(const YamlNode& config, const YamlNode& own) {
  const auto holder = [&](const char* key) { return entry(own, key) ? own : config; };
  const std::optional<YamlNode> stated = entry(holder("group_size"), "group_size");
  const Int group_size = stated ? group_size_of(*stated) : 128;
  if (flag(holder("desc_act"), "desc_act") && group_size != 0 && !flag(config, "static_groups"))
    holder("desc_act").at("desc_act").fail(act_order_refusal);
  return packed_integers(holder("bits").at("bits").integer(1, 8), group_size,
                         flag(holder("sym"), "sym", true));
}

Rules gptq_rules(const YamlNode& config) {
  Rules rules = {{modules_in(entry(config, "modules_to_not_convert"))}};
  const Settings usual = gptq_settings(config, config);
  if (!flag(config, "lm_head")) rules.push_back({lm_head(config)});
  if (const std::optional<YamlNode> dynamic = entry(config, "dynamic")) {
    for (const YamlNode& own : dynamic->entries()) {
      const bool skips = own.key().starts_with("-:");
      rules.push_back({{}, skips ? Settings{} : gptq_settings(config, own)});
      rules.back().modules.add_pattern(own.key().substr(skips || own.key().starts_with("+:") ? 2 : 0), own);
    }
  }
  const std::optional<YamlNode> chosen = entry(config, "modules_in_block_to_quantize");
  rules.push_back({items(chosen).empty() ? ModuleSet::everything() : modules_in(chosen), usual});
  rules.push_back({lm_head(config), usual});
  return rules;
}

Rules awq_rules(const YamlNode& config) {
  const std::optional<YamlNode> bits = entry(config, "bits", "w_bit");
  const std::optional<YamlNode> group_size = entry(config, "group_size", "q_group_size");
  const Settings usual =
      packed_integers(bits ? bits->integer(1, 8) : 4, group_size ? group_size_of(*group_size) : 128,
                      !flag(config, "zero_point", true));
  return {{modules_in(entry(config, "modules_to_not_convert"))},
          {lm_head(config), flag(config, "lm_head") ? usual : Settings{}},
          {ModuleSet::everything(), usual}};
}

Rules fp8_rules(const YamlNode& config) {
  const std::vector<std::string> types = {"e4m3", "e5m2"};
  const std::optional<YamlNode> type = entry(config, "fmt");
  const std::optional<YamlNode> scheme = entry(config, "activation_scheme");
  const bool is_static = scheme && scheme->label({"static", "dynamic"}) == 0;
  const std::optional<YamlNode> block = entry(config, "weight_block_size");
  if (block) check_scale_block(*block);
  if (block && is_static)
    scheme->fail("static scales of activations are not modelled with blocks of weights");
  const std::string scale = block ? "block" : "tensor";
  return {{modules_in(entry(config, "modules_to_not_convert"))},
          {modules_in(entry(config, "ignored_layers"))},
          {lm_head(config)},
          {ModuleSet::everything(), fp8_operands(types[type ? type->label(types) : 0], scale, scale)}};
}

/// As in gpt-oss. Its scales are powers of two, which 16 bits hold.
Rules mxfp4_rules(const YamlNode& config) {
  ModuleSet experts;
  experts.add_glob("experts");
  return {{modules_in(entry(config, "modules_to_not_convert"))}, {experts, packed("e2m1", mx_group)}};
}

// ---- compressed-tensors ----

/// How weights or activations are stored, with the format's defaults.
struct Numbers {
  YamlNode node;
  Int bits = 8;
  bool is_float = false;
  std::string strategy = "tensor";

  explicit Numbers(YamlNode stated) : node(std::move(stated)) {
    if (const auto own = entry(node, "num_bits")) bits = own->integer(1, 32);
    if (const auto own = entry(node, "type")) is_float = own->label({"int", "float"}) == 1;
    if (const auto own = entry(node, "strategy")) {
      strategy = lower_case(own->text());
    } else if (const auto size = entry(node, "group_size")) {
      strategy = size->integer(-1, 1 << 24) == -1 ? "channel" : "group";
    }
  }

  [[nodiscard]] bool is_fp8() const { return is_float && bits == 8; }
  [[nodiscard]] std::string type() const { return fmt::format("{}{}", is_float ? "fp" : "int", bits); }
};

void check_order(const YamlNode& weights) {
  const std::optional<YamlNode> order = entry(weights, "actorder");
  // These two reorder only while quantizing.
  if (!order || find_label(order->text(), {"weight", "static", "no"})) return;
  order->fail(act_order_refusal);
}

Settings weight_only(const Numbers& weights) {
  const YamlNode& node = weights.node;
  const bool is_symmetric = flag(node, "symmetric", true);
  if (weights.is_float ? weights.bits != 4 && weights.bits != 8 : weights.bits > 8)
    node.fail(weights.type() + " is not modelled; expected int1 to int8, fp4 or fp8");
  if (weights.is_float && !is_symmetric) node.at("symmetric").fail("zero points of floats are not modelled");

  // A scale that rows share is repeated for each.
  Int group_size = 0;
  if (weights.strategy == "group" || weights.strategy == "tensor_group") {
    group_size = group_size_of(node.at("group_size"));
  } else if (weights.strategy == "block") {
    group_size = block_of(node.at("block_structure"))[1];
    if (!is_group_size(group_size))
      node.at("block_structure").fail("a block must have 16, 32 or a multiple of 64 columns");
  } else if (weights.strategy != "tensor" && weights.strategy != "channel") {
    node.at("strategy")
        .fail(quote(weights.strategy) +
              " is not modelled; expected tensor, channel, group, tensor_group or block");
  }
  return weights.is_float ? packed(weights.bits == 8 ? "e4m3" : "e2m1", group_size)
                          : packed_integers(weights.bits, group_size, is_symmetric);
}

Settings with_activations(const Numbers& weights, const Numbers& inputs) {
  // Hopper has no FP4 MMAs, so engines leave the activations in 16 bits.
  if (weights.type() == "fp4" && inputs.type() == "fp4") return weight_only(weights);
  if (!weights.is_fp8() || !inputs.is_fp8()) {
    inputs.node.fail(
        fmt::format("{} activations with {} weights are not modelled; only fp8 with fp8 and fp4 with fp4 are",
                    inputs.type(), weights.type()));
  }
  for (const YamlNode& node : {weights.node, inputs.node}) {
    if (!flag(node, "symmetric", true)) node.at("symmetric").fail("zero points of floats are not modelled");
  }
  if (weights.strategy == "block" && inputs.strategy == "group") {
    check_scale_block(weights.node.at("block_structure"));
    if (size_at(inputs.node, "group_size") != scale_block)
      inputs.node.at("group_size").fail("must be 128, as the blocks of weights are");
    return fp8_operands("e4m3", "block", "block");
  }
  if ((weights.strategy != "tensor" && weights.strategy != "channel") ||
      (inputs.strategy != "tensor" && inputs.strategy != "token")) {
    inputs.node.fail(fmt::format("FP8 activations scaled by {} with weights scaled by {} are not modelled",
                                 quote(inputs.strategy), quote(weights.strategy)));
  }
  return fp8_operands("e4m3", inputs.strategy == "token" ? "row" : "tensor",
                      weights.strategy == "channel" ? "row" : "tensor");
}

Settings settings_of_group(const YamlNode& group) {
  if (const auto outputs = entry(group, "output_activations"))
    outputs->fail("quantized outputs are not modelled");
  if (!entry(group, "weights"))
    group.fail("quantized activations without quantized weights are not modelled");
  const Numbers weights(group.at("weights"));
  check_order(weights.node);
  const std::optional<YamlNode> inputs = entry(group, "input_activations");
  return inputs ? with_activations(weights, Numbers(*inputs)) : weight_only(weights);
}

Rules compressed_tensors_rules(const YamlNode& config) {
  if (const auto sparsity = entry(config, "sparsity_config")) {
    const std::optional<YamlNode> format = entry(*sparsity, "format");
    if (format && format->text() != "dense") sparsity->fail("sparse weights are not modelled");
  }
  if (const auto transforms = entry(config, "transform_config"); transforms && !transforms->entries().empty())
    transforms->fail("transforms of weights and activations are not modelled");

  Rules rules = {{modules_in(entry(config, "ignore"))}};
  if (entry(config, "kv_cache_scheme") && !entry(config, "config_groups")) return rules;
  // A module's name goes before a pattern, and that before its class, whichever group has it.
  std::array<Rules, 3> by_precedence;
  for (const YamlNode& group : config.at("config_groups").entries()) {
    const std::vector<YamlNode> targets = items(group.at("targets"));
    if (targets.empty()) continue;
    const Settings settings = settings_of_group(group);
    for (Rules& own : by_precedence) own.push_back({{}, settings});
    for (const YamlNode& target : targets) {
      const std::string name = target.text();
      by_precedence.at(name == "Linear" ? 2 : name.starts_with("re:") ? 1 : 0).back().modules.add(target);
    }
  }
  for (const Rules& own : by_precedence) rules.insert(rules.end(), own.begin(), own.end());
  return rules;
}

// ---- ModelOpt ----

/// Hopper has no FP4 MMAs, so engines run NVFP4 on it as weights alone.
Settings modelopt_settings(const YamlNode& config) {
  const std::optional<YamlNode> stated = entry(config, "group_size");
  const auto group_size = [&](Int usual) { return stated ? group_size_of(*stated) : usual; };
  const YamlNode algorithm = config.at("quant_algo");
  const auto is = [&](const char* name) { return is_same_word(algorithm.text(), name); };
  if (is("FP8")) return fp8_operands("e4m3", "tensor", "tensor");
  if (is("FP8_PER_CHANNEL_PER_TOKEN")) return fp8_operands("e4m3", "row", "row");
  if (is("FP8_PB_WO")) return packed("e4m3", group_size(scale_block));
  if (is("W8A16")) return packed_integers(8, 0, true);
  if (is("W4A16_AWQ")) return packed_integers(4, group_size(128), !flag(config, "has_zero_point"));
  if (is("NVFP4") || is("W4A16_NVFP4") || is("NVFP4_AWQ")) return packed("e2m1", group_size(16));
  if (is("MXFP4") || is("W4A16_MXFP4")) return packed("e2m1", mx_group);
  if (is("MXFP8")) return packed("e4m3", mx_group);
  algorithm.fail(quote(algorithm.text()) +
                 " is not modelled; expected FP8, FP8_PER_CHANNEL_PER_TOKEN, FP8_PB_WO, W8A16, W4A16_AWQ, "
                 "NVFP4, NVFP4_AWQ, W4A16_NVFP4, MXFP4, W4A16_MXFP4, MXFP8 or MIXED_PRECISION");
}

Rules modelopt_rules(const YamlNode& config) {
  // Null where only the cache is quantized.
  if (config.at("quant_algo").is_null()) return {};
  const std::optional<YamlNode> excluded = entry(config, "exclude_modules", "ignore");
  Rules rules(1);
  for (const YamlNode& item : items(excluded)) rules.front().modules.add_glob(item.text());
  if (!is_same_word(config.at("quant_algo").text(), "MIXED_PRECISION")) {
    // Early files have no list, and never quantize the head.
    if (!excluded) rules.push_back({lm_head(config)});
    rules.push_back({ModuleSet::everything(), modelopt_settings(config)});
    return rules;
  }
  for (const YamlNode& module : config.at("quantized_layers").entries()) {
    const Settings settings = modelopt_settings(module);
    auto rule = std::ranges::find(rules, settings, &Quantization::Rule::settings);
    if (rule == rules.end()) rule = rules.insert(rule, {{}, settings});
    rule->modules.add_glob(module.key());
  }
  return rules;
}

CacheType cache_type(const YamlNode& config, const std::string& method) {
  const std::optional<YamlNode> cache = entry(config, "kv_cache_scheme", "kv_cache_quant_algo");
  if (!cache) return {};
  if (cache->is_mapping()) {
    const Numbers numbers(*cache);
    return {numbers.bits, numbers.is_fp8()};
  }
  // Under the method fp8, the word says how the cache is scaled.
  if (method == "fp8") return {8, true};
  constexpr std::array<CacheType, 3> types = {{{8, true}, {8, false}, {4, false}}};
  return types.at(cache->label({"FP8", "INT8", "NVFP4"}));
}

}  // namespace

bool is_group_size(std::int64_t size) { return size == 16 || size == 32 || (size > 0 && size % 64 == 0); }

Settings Quantization::settings_of(const std::vector<std::string>& paths) const {
  for (const Rule& rule : rules) {
    for (const std::string& path : paths) {
      if (rule.modules.contains(path)) return rule.settings;
    }
  }
  return {};
}

Quantization read_quantization(const YamlNode& config, const std::string& implied_method) {
  const std::vector<std::string> methods = {"gptq", "awq", "fp8", "compressed-tensors", "modelopt", "mxfp4"};
  const std::array readers = {gptq_rules,     awq_rules,  fp8_rules, compressed_tensors_rules,
                              modelopt_rules, mxfp4_rules};
  const std::optional<YamlNode> stated = entry(config, "quant_method");
  // The early files of these two name no method.
  if (!stated && entry(config, "load_in_4bit", "load_in_8bit"))
    config.fail("weights quantized by 'bitsandbytes' are not modelled; expected " + one_of(methods));
  std::string name = entry(config, "quant_algo") ? "modelopt" : implied_method;
  if (stated || name.empty()) name = config.at("quant_method").text();
  const std::optional<std::size_t> method = find_name(name, methods);
  if (!method) {
    config.at("quant_method")
        .fail(fmt::format("weights quantized by {} are not modelled; expected {}", quote(name),
                          one_of(methods)));
  }
  return {methods[*method], readers.at(*method)(config), cache_type(config, methods[*method]), config.file()};
}

}  // namespace wsmodel::llm
