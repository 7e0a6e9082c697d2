// Settings and knobs as a command line spells them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "wsmodel/explain.h"

namespace wsmodel {
namespace {

/// If `settings` has all of a shorthand's parts, takes them out and returns their values.
std::vector<std::string> take_parts(const std::vector<SettingInfo>& known, const std::string& shorthand,
                                    const std::string& endings, Settings& settings) {
  const auto is_known = [&](const std::string& name) {
    return std::any_of(known.begin(), known.end(),
                       [&](const SettingInfo& info) { return info.name == name; });
  };
  if (!is_known(shorthand) || settings.contains(shorthand)) return {};
  Settings rest = settings;
  std::vector<std::string> values;
  for (const char ending : endings) {
    const std::string part = shorthand + "_" + ending;
    if (!is_known(part)) continue;
    if (!rest.contains(part)) return {};
    values.push_back(to_string(rest.extract(part).mapped()));
  }
  settings = rest;
  return values;
}

std::string flags(const std::string& kernel, Settings settings) {
  const std::vector<SettingInfo> known = describe(kernel);
  std::vector<std::string> words;
  for (const auto& [shorthand, endings] : {std::pair{"tile", "mnk"}, {"cluster", "mn"}}) {
    const std::vector<std::string> sides = take_parts(known, shorthand, endings, settings);
    if (!sides.empty()) words.push_back(fmt::format("--{} {}", shorthand, fmt::join(sides, "x")));
  }
  Settings shortened = settings;
  const std::vector<std::string> types = take_parts(known, "dtype", "abd", shortened);
  if (!types.empty() && std::count(types.begin(), types.end(), types[0]) == std::ssize(types)) {
    settings = shortened;
    settings["dtype"] = types[0];
  }
  for (const SettingInfo& info : known) {
    if (settings.contains(info.name))
      words.push_back(flag_of(info.name) + " " + to_string(settings.at(info.name)));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

Settings unusual(const Prediction& prediction, Settings settings) {
  for (const std::string& name : prediction.usual_settings) {
    if (!name.starts_with("dtype") && !name.starts_with("tile_") && !name.starts_with("cluster_"))
      settings.erase(name);
  }
  return settings;
}

}  // namespace

std::string flag_of(const std::string& key) { return "--" + replace_all(key, "_", "-"); }

std::string problem_flags(const Prediction& p) {
  const std::string settings = flags(p.problem.kernel, unusual(p, p.problem.settings));
  return shell_word(p.problem.kernel) + (settings.empty() ? "" : " ") + settings;
}

std::string config_flags(const Prediction& p) { return flags(p.problem.kernel, unusual(p, p.config)); }

std::string change_flags(const Change& change) {
  Settings all = change.settings;
  all.insert(change.knobs.begin(), change.knobs.end());
  return flags(change.prediction.problem.kernel, all);
}

}  // namespace wsmodel
