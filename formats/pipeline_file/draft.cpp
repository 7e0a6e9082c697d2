#include "formats/pipeline_file/draft.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "codegen/printer.h"
#include "model/expr/formula.h"

namespace wsmodel::pipeline_file {
namespace {

const char* where_it_has_a_value(int slot) {
  if (slot >= builtin::SlotCount) return "inside its loop";
  if (slot == builtin::StepIndex) return "inside for_steps";
  return slot >= builtin::ItemIndex ? "inside for_items" : "in a role's steps";
}

Rule rule_at(const YamlNode& node, Rule::Source source, const Expr& holds, const std::string& what) {
  return {fmt::format("{}:{}", node.file(), node.line()), source, holds, what};
}

}  // namespace

Expr Draft::formula(const YamlNode& node, const SymbolSet& running) const {
  return formula(node, node.text(), running);
}

Expr Draft::formula(const YamlNode& node, const std::string& text, const SymbolSet& running) const {
  Expr expr = node.locating_errors([&] { return parse_formula(text, pipeline, aliases); });
  const SymbolSet early = expr.symbols() & pipeline.runtime_symbols() & ~running;
  for (int slot = 0; early.any(); ++slot) {
    if (!early[slot]) continue;
    node.fail(
        fmt::format("cannot depend on {}, which changes while the kernel runs; that serves in conditions, "
                    "positions and amounts of work {}",
                    pipeline.symbols[slot].name, where_it_has_a_value(slot)));
  }
  return expr;
}

void Draft::require(const YamlNode& node, const Expr& holds, const std::string& what,
                    std::vector<Expr> figures) {
  Rule rule = rule_at(node, Rule::Source::User, holds, what);
  rule.figures = std::move(figures);
  if (holds.is(0) &&
      std::all_of(rule.figures.begin(), rule.figures.end(), [](const Expr& e) { return e.symbols().none(); }))
    node.fail(rule.explain({}));
  if (!holds.is(1)) pipeline.rules.push_back(std::move(rule));
}

Expr Draft::bounded(const YamlNode& node, Int least, Int most, const Expr& guard) {
  Expr value = formula(node);
  require(node, implies(guard, least <= value && value <= most),
          fmt::format("{} is {{}}, and must be from {} to {}", literal(node.key()), least, most), {value});
  return value;
}

Expr Draft::bounded_or(const YamlNode& mapping, const std::string& key, const Expr& fallback, Int least,
                       Int most, const Expr& guard) {
  const std::optional<YamlNode> node = mapping.find(key);
  return node ? bounded(*node, least, most, guard) : fallback;
}

void Draft::limit_generator(const YamlNode& node, const Expr& holds, const std::string& what) {
  if (family != nullptr && !holds.is(1))
    pipeline.rules.push_back(rule_at(node, Rule::Source::Generator, holds, what));
}

void Draft::check_printed_name(const YamlNode& node, const std::string& name) {
  check_name(node, name);
  if (is_taken_in_roles(name))
    limit_generator(node, 0, "the generated code has another use for the name " + name);
}

Expr Draft::copies_of(const std::set<int>& roles, bool on_one_item) const {
  Expr sum = 0;
  for (const int index : roles) {
    const Role& role = pipeline.roles[index];
    sum = sum + (on_one_item ? role.team.value_or(role.instances) : role.instances);
  }
  return sum;
}

std::vector<YamlNode> entries_of(const YamlNode& root, const std::string& section) {
  const std::optional<YamlNode> node = root.find(section);
  return node && !node->is_null() ? node->entries() : std::vector<YamlNode>{};
}

void check_name(const YamlNode& node, const std::string& name) {
  if (!is_name(name))
    node.fail(
        quote(name) +
        " is no name: that is a letter, and then letters, digits and underscores, and no word of a formula");
}

int choose(const YamlNode& node, const std::vector<std::string>& choices) {
  return static_cast<int>(node.label(choices));
}

Int element_bytes_of(const YamlNode& dtype) {
  constexpr std::array<Int, 9> bytes = {2, 2, 4, 4, 1, 1, 1, 1, 4};
  return bytes.at(choose(dtype, {"bf16", "fp16", "fp32", "tf32", "e4m3", "e5m2", "int8", "uint8", "int32"}));
}

}  // namespace wsmodel::pipeline_file
