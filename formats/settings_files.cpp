#include "formats/settings_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/files.h"
#include "formats/families.h"
#include "model/pipeline/binding.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {
namespace {

/// The mapping under `part` if the file is a result, and otherwise the whole file.
YamlNode part_of(const YamlNode& root, const std::string& part) {
  root.check_format(
      {part, "prediction", "simulation", "solution", "kernel", "validation", "export", "tuning"},
      result_version);
  return root.find(part).value_or(root);
}

Settings read_settings(const Pipeline& pipeline, SymbolKind kind, const YamlNode& node) {
  Settings settings;
  std::vector<std::string> keys = setting_names(pipeline, kind);
  keys.insert(keys.end(), {"kind", "version", "kernel"});
  for (const YamlNode& entry : node.entries(keys)) {
    const std::string& key = entry.key();
    if (key == "kind" || key == "version" || (key == "kernel" && kind == SymbolKind::Size)) continue;
    settings[key] = checked_value(pipeline, kind, entry);
  }
  node.locating_errors([&] { expand_shorthands(pipeline, settings); });
  return settings;
}

}  // namespace

Value checked_value(const Pipeline& pipeline, SymbolKind kind, const YamlNode& value) {
  const std::optional<int> slot = pipeline.find(value.key());
  const bool is_list = slot && pipeline.symbols[*slot].is_list;
  std::vector<std::string> items;
  for (const YamlNode& item : is_list ? value.one_or_many() : std::vector{value})
    items.push_back(item.text());
  Value text = fmt::format("{}", fmt::join(items, "+"));
  value.locating_errors([&] { check_setting(pipeline, kind, value.key(), text); });
  return text;
}

Problem read_problem(const std::string& path) {
  const YamlNode root = YamlNode::read(path);
  if (describes_kernel(root)) return {family_of(path).pipeline.name, {}};
  const YamlNode node = part_of(root, "problem");
  const std::string kernel = node.at("kernel").text();
  const Pipeline& pipeline = node.locating_errors([&] { return &family_named_in(path, kernel); })->pipeline;
  return {pipeline.name, read_settings(pipeline, SymbolKind::Size, node)};
}

Config read_config(const std::string& kernel, const std::string& path) {
  const Pipeline& pipeline = family_of(kernel).pipeline;
  const YamlNode root = YamlNode::read(path);
  const Config config = read_settings(pipeline, SymbolKind::Knob, part_of(root, "config"));
  // A result holds a whole config, where a user's own file may leave knobs open.
  return root.find("config") ? with_usual_knobs(pipeline, config) : config;
}

Settings override_settings(const std::string& kernel, const Settings& base, const Settings& overrides) {
  const Pipeline& pipeline = family_of(kernel).pipeline;
  Settings merged = expand_shorthands(pipeline, overrides);
  merged.merge(expand_shorthands(pipeline, base));
  return merged;
}

void write_file(const std::string& path, const std::string& text) { write_text_file(path, text); }

}  // namespace wsmodel
