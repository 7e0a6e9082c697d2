#include "api/sweep_file.h"

#include <fmt/format.h>

#include <limits>
#include <set>

#include "api/settings_files.h"
#include "kernels/family.h"
#include "model/binding.h"

namespace wsmodel {
namespace {

constexpr std::int64_t format_version = 1;
constexpr std::size_t most_rows = 200'000;

/// Every combination of a mapping's values, with its last key varying fastest.
std::vector<Settings> combinations(const Pipeline& pipeline, SymbolKind kind, const YamlNode& node,
                                   const std::set<std::string>& other_keys) {
  std::vector<Settings> all(1);
  for (const YamlNode& axis : node.entries()) {
    if (other_keys.contains(axis.key())) continue;
    std::vector<Value> values;
    for (const YamlNode& value : axis.one_or_many()) values.push_back(checked_value(pipeline, kind, value));
    if (all.size() * values.size() > most_rows)
      axis.fail(fmt::format("more than {} combinations", most_rows));
    std::vector<Settings> grown;
    for (const Settings& settings : all) {
      for (const Value& value : values) grown.emplace_back(settings).emplace(axis.key(), value);
    }
    all = std::move(grown);
  }
  for (Settings& settings : all)
    settings = node.locating_errors([&] { return expand_shorthands(pipeline, settings); });
  return all;
}

SweepEntry read_configs(const Pipeline& pipeline, const std::optional<YamlNode>& configs) {
  if (!configs) return {{}, {Config{}}, 1};
  const auto number = [&](const char* key, std::int64_t fallback, std::int64_t most) {
    const auto entry = configs->find(key);
    return static_cast<std::size_t>(entry ? entry->integer(0, most) : fallback);
  };
  SweepEntry entry;
  entry.grid = combinations(pipeline, SymbolKind::Knob, *configs, {"best", "random", "seed"});
  entry.random = number("random", 0, 100'000);
  entry.best = number("best", entry.grid.front().empty() && !configs->find("random") ? 1 : 0, 1000);
  entry.seed = number("seed", 1, std::numeric_limits<std::int64_t>::max());
  if (entry.best + entry.random == 0 && (configs->find("best") || configs->find("random")))
    configs->fail("asks for no config");
  return entry;
}

}  // namespace

std::vector<SweepEntry> parse_sweep(const YamlNode& root) {
  root.check_format({"sweep"}, format_version);
  root.allow_only({"kind", "version", "problems", "configs"});
  std::vector<SweepEntry> entries;
  std::size_t rows = 0;
  for (const YamlNode& node : root.at("problems").one_or_many()) {
    const std::string kernel = node.at("kernel").text();
    const Pipeline& pipeline = node.locating_errors([&] { return &find_family(kernel); })->pipeline;
    SweepEntry entry = read_configs(pipeline, root.find("configs"));
    for (const Settings& sizes : combinations(pipeline, SymbolKind::Size, node, {"kernel"})) {
      const Binding binding = node.locating_errors([&] { return bind_settings(pipeline, {}, sizes, {}); });
      entry.problem = {kernel, settings_of(pipeline, SymbolKind::Size, binding.values)};
      entries.push_back(entry);
      rows += entry.grid.size() * std::max<std::size_t>(1, entry.best + entry.random);
      if (rows > most_rows) node.fail(fmt::format("the sweep has more than {} rows; split it", most_rows));
    }
  }
  return entries;
}

}  // namespace wsmodel
