#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/pipeline_file/draft.h"
#include "formats/settings_files.h"
#include "model/expr/formula.h"
#include "model/pipeline/binding.h"

namespace wsmodel::pipeline_file {
namespace {

constexpr Int most_values = 256;

/// A setting's name is also a flag, a sweep's key and a column.
bool is_reserved(const std::string& name) {
  static const std::vector<std::string> names = split(
      "kernel kind version machine engine l2 regime json help config output name top method timeout_s trace "
      "html "
      "repetitions require minimize pareto budget_us budget_percent emit_smt2 measured_us changes cutlass "
      "kernels shapes "
      "weight configs csv sample baseline best random climb seed rank origin predicted_us low_us high_us "
      "bound "
      "status "
      "correct spread timer gpu driver date",
      ' ');
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// Or meant as one: it is no formula, and no label begins with a digit.
bool is_number(const std::string& text) {
  return text.find_first_of("0123456789") == 0 && text.find_first_of(" +-*/%()<>=!&|") == std::string::npos;
}

void check_unused(const YamlNode& entry, Draft& draft) {
  draft.check_printed_name(entry, entry.key());
  if (draft.pipeline.lookup(entry.key()) || entry.key() == "threads" || entry.key().ends_with("smem_bytes"))
    entry.fail("this name is taken");
}

class SymbolReader {
 public:
  explicit SymbolReader(Draft& draft)
      : draft_(draft), pipeline_(draft.pipeline), inherited_(std::ssize(pipeline_.symbols)) {}

  void read(const YamlNode& entry, SymbolKind kind) {
    const std::optional<int> slot = pipeline_.find(entry.key());
    if (slot && *slot >= builtin::SlotCount && *slot < inherited_) {
      if (pipeline_.symbols[*slot].kind != kind)
        entry.fail(kind == SymbolKind::Size ? "belongs under parameters" : "belongs under sizes");
      set_values(entry, *slot);
    } else if (draft_.family != nullptr && is_setting(pipeline_, kind, entry.key()) && !slot) {
      preset_shorthand(entry, false);
    } else {
      declare(entry, kind);
    }
  }

  void fix(const YamlNode& entry) {
    if (!is_setting(pipeline_, SymbolKind::Size, entry.key()) &&
        !is_setting(pipeline_, SymbolKind::Knob, entry.key()))
      entry.fail("no setting or knob of the family");
    preset_shorthand(entry, true);
  }

 private:
  /// Any setting is its own shorthand.
  void preset_shorthand(const YamlNode& entry, bool is_fixed) {
    const Settings given = {{entry.key(), entry.text()}};
    entry.locating_errors([&] {
      for (const auto& [name, value] : expand_shorthands(pipeline_, given)) {
        Symbol& symbol = claim(entry, *pipeline_.find(name));
        symbol.preset = parse_setting(symbol, to_string(value));
        symbol.is_fixed = is_fixed;
      }
    });
  }

  Symbol& claim(const YamlNode& entry, int slot) {
    if (!claimed_.insert(slot).second) entry.fail(pipeline_.symbols[slot].name + " is given twice");
    return pipeline_.symbols[slot];
  }

  void declare(const YamlNode& entry, SymbolKind kind) {
    check_unused(entry, draft_);
    if (is_reserved(entry.key())) entry.fail("a flag or a column has this name");
    Symbol symbol = {entry.key(), kind, fmt::format("see line {} of the pipeline", entry.line())};
    symbol.least = 0;
    symbol.most = largest_count;
    symbol.is_argument = kind == SymbolKind::Size && draft_.family == nullptr;
    if (entry.is_list() && !is_number(entry.one_or_many().front().text())) {
      for (const YamlNode& label : entry.one_or_many()) {
        const std::string word = label.text();
        if (word != "yes" && word != "no") check_name(label, word);
        symbol.labels.push_back(word);
      }
      // As a condition, a setting is true unless it has its first label.
      if (symbol.labels == std::vector<std::string>{"yes", "no"}) symbol.labels = {"no", "yes"};
      symbol.is_argument = false;
    }
    const auto slot = static_cast<int>(entry.locating_errors([&] { return pipeline_.add(symbol); }).value());
    set_values(entry, slot);
    Symbol& added = pipeline_.symbols[slot];
    if (added.preset && added.domain.empty() && kind == SymbolKind::Knob) added.domain = {*added.preset};
    combinations_ *= static_cast<double>(std::max<std::size_t>(1, added.domain.size()));
    constexpr double most_combinations = 2e7;
    if (combinations_ > most_combinations)
      entry.fail(fmt::format("the parameters have more than {:.0f} combinations", most_combinations));
  }

  void set_values(const YamlNode& entry, int slot) {
    Symbol& symbol = claim(entry, slot);
    const auto value_of = [&](const YamlNode& node) {
      const std::string text = node.text();
      return node.locating_errors([&] { return parse_setting(symbol, text); });
    };
    if (entry.is_null() && symbol.kind == SymbolKind::Size) return;
    if (symbol.is_list) {
      symbol.preset = parse_setting(symbol, to_string(checked_value(pipeline_, symbol.kind, entry)));
      return;
    }
    if (!entry.is_list() && !entry.is_mapping()) {
      const bool is_word = entry.text().find_first_of(" (<>=") == std::string::npos;
      if (is_number(entry.text()) || (!symbol.labels.empty() && is_word)) {
        symbol.preset = value_of(entry);
      } else {
        derive(entry, slot);
      }
      return;
    }
    std::vector<Int> values;
    if (entry.is_mapping()) values = range_of(entry, value_of(entry.at("from")), value_of(entry.at("to")));
    if (entry.is_list()) {
      for (const YamlNode& value : entry.one_or_many()) values.push_back(value_of(value));
    }
    if (symbol.kind == SymbolKind::Size) {
      if (symbol.labels.empty()) entry.fail("a size has one value; a sweep file takes several");
      symbol.fallback = values.front();
      return;
    }
    std::sort(values.begin(), values.end());
    if (std::adjacent_find(values.begin(), values.end()) != values.end())
      entry.fail("a value is listed twice");
    if (std::ssize(values) > most_values) entry.fail(fmt::format("more than {} values", most_values));
    symbol.domain = values;
    symbol.fallback.reset();
    if (symbol.usual && !std::binary_search(values.begin(), values.end(), *symbol.usual))
      symbol.usual.reset();
  }

  static std::vector<Int> range_of(const YamlNode& range, Int from, Int to) {
    range.allow_only({"from", "to", "step"});
    const std::optional<YamlNode> step = range.find("step");
    const Int stride = step ? step->integer(1, largest_count) : 1;
    if (to < from) range.fail(fmt::format("the range from {} to {} is empty", from, to));
    std::vector<Int> values;
    for (Int value = from; value <= to && std::ssize(values) <= most_values; value += stride)
      values.push_back(value);
    return values;
  }

  void derive(const YamlNode& entry, int slot) {
    const Expr definition = draft_.formula(entry);
    Symbol& symbol = pipeline_.symbols[slot];
    for (int other = builtin::SlotCount; other < std::ssize(pipeline_.symbols); ++other) {
      const bool is_later = other >= slot || pipeline_.symbols[other].kind > symbol.kind;
      if (is_later && definition.symbols()[other])
        entry.fail(
            fmt::format("cannot be derived from {}, which is set after it", pipeline_.symbols[other].name));
    }
    symbol.fallback = definition;
    symbol.domain.clear();
    symbol.usual.reset();
    if (symbol.labels.empty()) draft_.bounded(entry, symbol.least, largest_count);
    if (!symbol.labels.empty()) draft_.bounded(entry, 0, std::ssize(symbol.labels) - 1);
  }

  Draft& draft_;
  Pipeline& pipeline_;
  Int inherited_;
  std::set<int> claimed_;
  double combinations_ = 1;
};

}  // namespace

void read_symbols(const YamlNode& root, Draft& draft) {
  SymbolReader reader(draft);
  for (const YamlNode& entry : entries_of(root, "fixed")) reader.fix(entry);
  for (const YamlNode& entry : entries_of(root, "sizes")) reader.read(entry, SymbolKind::Size);
  for (const YamlNode& entry : entries_of(root, "parameters")) reader.read(entry, SymbolKind::Knob);
  for (const YamlNode& entry : entries_of(root, "define")) {
    check_unused(entry, draft);
    draft.pipeline.define(entry.key(), draft.formula(entry));
  }
}

}  // namespace wsmodel::pipeline_file
