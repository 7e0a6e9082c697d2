#include "workflows/llm/text_config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "model/expr/formula.h"
#include "workflows/llm/config_values.h"

namespace wsmodel::llm {
namespace {

constexpr Int largest_size = 1 << 24;

std::optional<YamlNode> nested_config(const YamlNode& root) {
  return entry(root, "text_config", "llm_config");
}

YamlNode model_type_of(const YamlNode& root, const YamlNode& text) {
  return entry(text, "model_type") ? text.at("model_type") : root.at("model_type");
}

std::string kind_of(const std::optional<YamlNode>& form) {
  return form && entry(*form, "kind") ? form->at("kind").text() : "";
}

/// A value for each block, or one for all.
std::vector<std::string> parts_of(const YamlNode& stated, const std::optional<YamlNode>& form) {
  if (stated.is_list() || kind_of(form) != "letters") return texts(stated);
  std::vector<std::string> letters;
  for (const char letter : stated.text()) letters.emplace_back(1, letter);
  return letters;
}

/// One value of a key, by its entry in block.yaml's `values`.
Int number_in(const YamlNode& stated, const std::string& text, const std::optional<YamlNode>& form) {
  const auto field = [&](const char* name) { return form ? entry(*form, name) : std::nullopt; };
  const auto bound = [&](const char* name, Int usual) {
    const std::optional<YamlNode> own = field(name);
    return own ? own->integer(-1, Int{1} << 30) : usual;
  };
  std::vector<std::string> words;
  std::vector<Int> numbers;
  for (const YamlNode& spellings : items(field("words"))) {
    std::ranges::copy(texts(spellings), std::back_inserter(words));
    numbers.resize(words.size(), numbers.empty() ? 0 : numbers.back() + 1);
  }
  return stated.locating_errors([&] {
    return words.empty() ? parse_integer(stated.key(), text, bound("least", 1), bound("most", largest_size))
                         : numbers[parse_label(stated.key(), text, words)];
  });
}

}  // namespace

TextConfig::TextConfig(const YamlNode& root, Int tp, Int ep)
    : block_file_(read_block_file()),

      node_(nested_config(root).value_or(root)),
      architecture_(architecture_of(model_type_of(root, node_), block_file_)),
      is_nested_(nested_config(root) || entry(root, "vision_config") ||
                 architecture_.type.ends_with("_text")),
      constants_{{"tp", tp}, {"ep", ep}} {
  std::vector<std::string> names;
  for (const auto& [key, usual] : architecture_.keys) {
    for (const std::string& name : architecture_.names_of(key)) names.push_back(name);
  }
  for (const YamlNode& own : node_.entries(names)) file_.emplace(own.key(), own);
  for (const YamlNode& form : block_file_.at("values").entries()) {
    forms_.emplace(form.key(), form);
    for (Int index = 0; const YamlNode& word : items(entry(form, "words"))) {
      constants_.emplace(texts(word).front(), index++);
    }
  }
  for (const YamlNode& shown : block_file_.at("foreign").entries()) {
    const auto own = file_.find(shown.key());
    if (own == file_.end() || !is_set(own->second) || std::ranges::count(names, shown.key()) > 0) continue;
    fail(shown.key(),
         fmt::format("{} is not understood in the architecture {}", shown.text(), quote(architecture_.type)));
  }
  blocks_ = count_blocks();
  check_keys();
}

Int TextConfig::count_blocks() const {
  for (const YamlNode& form : block_file_.at("values").entries()) {
    if (!flag(form, "counts_blocks") || !architecture_.keys.contains(form.key())) continue;
    const std::optional<YamlNode> list = stated(form.key(), 0);
    if (!list || !is_set(*list)) continue;
    return number_in(*list, std::to_string(parts_of(*list, form).size()), forms_.at("num_hidden_layers"));
  }
  return value("num_hidden_layers");
}

void TextConfig::check_keys() const {
  // A default in place of a mistyped key would pass in silence.
  std::vector<std::string> sizes = size_keys();
  sizes.emplace_back("head_dim");
  for (const auto& [key, own] : file_) {
    const std::optional<std::string> meant = nearest(key, sizes);
    if (meant && architecture_.keys.contains(*meant) && !stated(*meant, 0) && !key.ends_with("_" + *meant))
      own.fail(fmt::format("unknown key; did you mean {}?", *meant));
  }
  for (const YamlNode& block : entries_at(node_, "per_layer_config"))
    block.allow_only({"head_dim", "num_key_value_heads"});
  for (const auto& [key, refusals] : architecture_.refuses) {
    for (const YamlNode& refusal : refusals.entries()) {
      for (Int block = 0; block < blocks_; ++block) {
        if (value(refusal.text(), block) != 0) fail(key, refusal.key() + " is not modelled");
      }
    }
  }
}

Int TextConfig::value(const std::string& formula, Int block) const { return evaluate(parse(formula), block); }

void TextConfig::fail(const std::string& key, const std::string& reason) const {
  for (const std::string& name : architecture_.names_of(key)) {
    if (const auto own = file_.find(name); own != file_.end()) own->second.fail(reason);
  }
  throw InputError(fmt::format("{}:{}: {}: {}", node_.file(), node_.line(), key, reason));
}

Expr TextConfig::parse(const std::string& formula) const {
  if (const auto known = parsed_.find(formula); known != parsed_.end()) return known->second;
  std::map<std::string, Expr> symbols;
  for (const std::string& word : words_in(formula)) {
    if (is_name(word)) symbols.emplace(word, Expr::symbol(word, static_cast<int>(symbols.size())));
  }
  return parsed_[formula] = parse_formula(formula, Pipeline(""), symbols);
}

/// Unlike `Expr::evaluate`, it asks only for the names that decide the result.
Int TextConfig::evaluate(const Expr& formula, Int block) const {
  const auto operand = [&](std::size_t i) { return evaluate(formula.operands()[i], block); };
  switch (formula.op()) {
    case Op::Constant: return formula.value();
    case Op::Symbol: return named(formula.name(), block);
    case Op::Select: return operand(operand(0) != 0 ? 1 : 2);
    case Op::Share: return exact_quotient(formula, block);
    default: break;
  }
  const Int first = operand(0);
  if (first == 0 && (formula.op() == Op::And || formula.op() == Op::Multiply)) return 0;
  if (first != 0 && formula.op() == Op::Or) return 1;
  return apply(formula.op(), first, operand(1));
}

Int TextConfig::exact_quotient(const Expr& share, Int block, const std::string& hint) const {
  const Expr& whole = share.operands()[0];
  const Expr& parts = share.operands()[1];
  const Int total = evaluate(whole, block);
  const Int count = evaluate(parts, block);
  if (total % count == 0) return total / count;
  const std::string reason = fmt::format("{} does not divide {} {}{}", count, key_behind(whole), total, hint);
  const std::string divisor = key_behind(parts);
  if (architecture_.keys.contains(divisor)) fail(divisor, reason);
  throw InputError(divisor == "ep" ? "ep" : "tp", reason);
}

/// Users know a config's keys, and not the terms that stand for them.
std::string TextConfig::key_behind(const Expr& formula) const {
  if (formula.op() == Op::Symbol && architecture_.terms.contains(formula.name())) {
    const Expr meaning = parse(architecture_.terms.at(formula.name()).text());
    if (meaning.op() == Op::Symbol) return key_behind(meaning);
    // What a choice comes to in most blocks is its last operand.
    if (meaning.op() == Op::Select) return key_behind(meaning.operands()[2]);
  }
  return formula_of(formula);
}

Int TextConfig::named(const std::string& name, Int block) const {
  if (name == "block") return block;
  if (const auto constant = constants_.find(name); constant != constants_.end()) return constant->second;
  if (const auto known = known_.find({name, block}); known != known_.end()) return known->second;
  const auto term = architecture_.terms.find(name);
  const Int result =
      term != architecture_.terms.end() ? value(term->second.text(), block) : key_value(name, block);
  return known_[{name, block}] = result;
}

std::optional<YamlNode> TextConfig::stated(const std::string& key, Int block) const {
  if (const auto own = file_.find("per_layer_config"); own != file_.end() && is_set(own->second)) {
    for (const YamlNode& changes : own->second.entries()) {
      const Int number =
          changes.locating_errors([&] { return parse_integer("", changes.key(), 0, largest_size); });
      if (number == block && changes.find(key)) return changes.at(key);
    }
  }
  std::optional<YamlNode> found;
  for (const std::string& name : architecture_.names_of(key)) {
    const auto own = file_.find(name);
    if (own == file_.end() || (found && own->second.is_null())) continue;
    if (found && !found->is_null() && texts(found) != texts(own->second))
      own->second.fail(fmt::format("differs from {}, which means the same", found->key()));
    found = own->second;
  }
  return found;
}

Int TextConfig::key_value(const std::string& key, Int block) const {
  const YamlNode& usual = architecture_.keys.at(key);
  const std::optional<YamlNode> form = forms_.contains(key) ? std::optional(forms_.at(key)) : std::nullopt;
  const std::string kind = kind_of(form);
  const bool is_flag = !usual.is_null() && (usual.text() == "yes" || usual.text() == "no");
  const std::optional<YamlNode> own = stated(key, block);
  if (own && kind == "set") return is_set(*own) ? 1 : 0;

  if (own ? own->is_null() : usual.is_null()) {
    if (const auto instead = form ? entry(*form, "if_null") : std::nullopt) {
      const Expr formula = parse(instead->text());
      return formula.op() == Op::Share ? exact_quotient(formula, block, fmt::format("; is {} missing?", key))
                                       : evaluate(formula, block);
    }
    if (usual.is_null() || (!is_flag && kind.empty())) fail(key, own ? "has no value" : "missing");
  }
  if (!own || own->is_null()) return value(usual.text(), block);
  if (is_flag) return own->boolean() ? 1 : 0;
  if (kind.empty() || (kind == "each" && !own->is_list())) return number_in(*own, own->text(), form);

  if (kind == "blocks")
    return std::ranges::any_of(items(own),
                               [&](const YamlNode& each) { return each.integer(0, largest_size) == block; })
               ? 1
               : 0;
  const std::vector<std::string> list = parts_of(*own, form);
  if (list.empty() && !usual.is_null()) return value(usual.text(), block);
  if (std::ssize(list) < blocks_)
    own->fail(fmt::format("has {} entries for {} blocks", list.size(), blocks_));
  return number_in(*own, list[block], form);
}

}  // namespace wsmodel::llm
