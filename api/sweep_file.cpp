#include "api/sweep_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <random>
#include <set>

#include "api/families.h"
#include "api/settings_files.h"
#include "model/binding.h"
#include "model/conditions.h"
#include "model/text.h"

namespace wsmodel {
namespace {

constexpr std::int64_t format_version = 1;
constexpr std::size_t most_rows = 200'000;

struct SweptSetting {
  std::string key;
  std::vector<Value> values;
};

std::vector<SweptSetting> axes_of(const Pipeline& pipeline, SymbolKind kind, const YamlNode& node,
                                  const std::set<std::string>& other_keys) {
  std::vector<SweptSetting> axes;
  for (const YamlNode& entry : node.entries()) {
    if (other_keys.contains(entry.key())) continue;
    SweptSetting& axis = axes.emplace_back(SweptSetting{entry.key(), {}});
    for (const YamlNode& value : entry.one_or_many())
      axis.values.push_back(checked_value(pipeline, kind, value));
  }
  return axes;
}

/// Every combination of a mapping's values, with its last key varying fastest.
std::vector<Settings> combinations(const Pipeline& pipeline, const YamlNode& node,
                                   const std::vector<SweptSetting>& axes) {
  std::vector<Settings> all(1);
  for (const auto& [key, values] : axes) {
    if (all.size() * values.size() > most_rows)
      node.at(key).fail(fmt::format("more than {} combinations", most_rows));
    std::vector<Settings> grown;
    for (const Settings& settings : all) {
      for (const Value& value : values) grown.emplace_back(settings).emplace(key, value);
    }
    all = std::move(grown);
  }
  for (Settings& settings : all)
    settings = node.locating_errors([&] { return expand_shorthands(pipeline, settings); });
  return all;
}

/// Whether the problem breaks none of the rules that no knob has a say in.
bool is_well_posed(const Pipeline& pipeline, const Settings& sizes) {
  Binding binding = bind_settings(pipeline, {}, sizes, {});
  for (const int slot : pipeline.slots_of(SymbolKind::Limit)) binding.given.reset(slot);
  return std::none_of(pipeline.rules.begin(), pipeline.rules.end(), [&](const Rule& rule) {
    return (rule.holds.symbols() & ~binding.given).none() && rule.holds.evaluate(binding.values) == 0;
  });
}

/// Draws each axis uniformly, and rejects problems that are repeated or not well posed.
std::vector<Settings> sample(const Pipeline& pipeline, const YamlNode& count,
                             const std::vector<SweptSetting>& axes, std::mt19937_64& random) {
  const auto wanted = static_cast<std::size_t>(count.integer(1, 100'000));
  std::vector<Settings> drawn;
  std::set<Settings> seen;
  for (int misses = 0; drawn.size() < wanted; ++misses) {
    if (misses == 10'000)
      count.fail(fmt::format("found only {} distinct, well-posed problems", drawn.size()));
    Settings sizes;
    for (const auto& [key, values] : axes) sizes.emplace(key, values[random() % values.size()]);
    if (!seen.insert(sizes).second || !is_well_posed(pipeline, sizes)) continue;
    drawn.push_back(std::move(sizes));
    misses = 0;
  }
  return drawn;
}

SweepEntry read_selection(const Pipeline& pipeline, const YamlNode& selection) {
  const auto number = [&](const char* key, std::int64_t fallback, std::int64_t most) {
    const auto entry = selection.find(key);
    return static_cast<std::size_t>(entry ? entry->integer(0, most) : fallback);
  };
  SweepEntry entry;
  entry.grid =
      combinations(pipeline, selection,
                   axes_of(pipeline, SymbolKind::Knob, selection, {"best", "random", "climb", "seed"}));
  entry.random = number("random", 0, 100'000);
  entry.best = number("best", entry.grid.front().empty() && !selection.find("random") ? 1 : 0, 1000);
  entry.climb = number("climb", 0, 10'000);
  entry.seed = number("seed", 1, std::numeric_limits<std::int64_t>::max());
  if (entry.best + entry.random + entry.climb == 0 && (selection.find("best") || selection.find("random")))
    selection.fail("asks for no config");
  return entry;
}

/// Each without its problem.
std::vector<SweepEntry> read_configs(const Pipeline& pipeline, const std::optional<YamlNode>& configs) {
  if (!configs) return {{{}, {Config{}}, 1}};
  std::vector<SweepEntry> selections;
  for (const YamlNode& selection : configs->one_or_many())
    selections.push_back(read_selection(pipeline, selection));
  return selections;
}

/// A problem's own entry, or else the whole file's.
std::optional<YamlNode> inherited(const YamlNode& problem, const YamlNode& root, const std::string& key) {
  return problem.find(key) ? problem.find(key) : root.find(key);
}

std::vector<std::optional<bool>> read_states(const std::optional<YamlNode>& node,
                                             bool (*parse)(const std::string&)) {
  if (!node) return {std::nullopt};
  std::vector<std::optional<bool>> states;
  for (const YamlNode& value : node->one_or_many()) {
    const std::string text = value.text();
    states.emplace_back(value.locating_errors([&] { return parse(text); }));
  }
  return states;
}

/// The selections under each of the problem's conditions in turn.
std::vector<SweepEntry> read_selections(const Pipeline& pipeline, const YamlNode& problem,
                                        const YamlNode& root) {
  const std::vector<SweepEntry> selections = read_configs(pipeline, inherited(problem, root, "configs"));
  const std::optional<YamlNode> stated = inherited(problem, root, "baseline");
  const bool baseline = !stated || stated->boolean();
  std::vector<SweepEntry> entries;
  for (const std::optional<bool> sustained : read_states(inherited(problem, root, "regime"), parse_regime)) {
    for (const std::optional<bool> warm_l2 : read_states(inherited(problem, root, "l2"), parse_l2)) {
      for (const SweepEntry& selection : selections) {
        SweepEntry& entry = entries.emplace_back(selection);
        entry.warm_l2 = warm_l2;
        entry.sustained = sustained;
        entry.baseline = baseline;
      }
    }
  }
  return entries;
}

}  // namespace

std::vector<SweepEntry> parse_sweep(const YamlNode& root) {
  root.check_format({"sweep"}, format_version);
  root.allow_only({"kind", "version", "problems", "configs", "l2", "regime", "baseline"});
  std::vector<SweepEntry> entries;
  std::size_t rows = 0;
  for (const YamlNode& node : root.at("problems").one_or_many()) {
    const std::string kernel = node.at("kernel").text();
    const Family* family = node.locating_errors([&] { return &family_named_in(root.file(), kernel); });
    const Pipeline& pipeline = family->pipeline;
    std::vector<SweepEntry> selections = read_selections(pipeline, node, root);
    const std::vector<SweptSetting> axes = axes_of(
        pipeline, SymbolKind::Size, node, {"kernel", "configs", "sample", "l2", "regime", "baseline"});
    std::mt19937_64 random(selections.front().seed + (entries.size() << 32));
    const std::optional<YamlNode> count = node.find("sample");
    const std::vector<Settings> problems =
        count ? node.locating_errors([&] { return sample(pipeline, *count, axes, random); })
              : combinations(pipeline, node, axes);
    for (const Settings& sizes : problems) {
      const Binding binding = node.locating_errors([&] { return bind_settings(pipeline, {}, sizes, {}); });
      for (SweepEntry& entry : selections) {
        entry.family = family;
        entry.problem = {pipeline.name, settings_of(pipeline, SymbolKind::Size, binding.values)};
        entries.push_back(entry);
        rows += entry.grid.size() * (std::max<std::size_t>(1, entry.best + entry.random) + entry.climb);
      }
      if (rows > most_rows) node.fail(fmt::format("the sweep has more than {} rows; split it", most_rows));
    }
  }
  return entries;
}

}  // namespace wsmodel
