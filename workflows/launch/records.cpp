#include "workflows/launch/records.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "base/yaml_node.h"
#include "model/machine/conditions.h"
#include "workflows/launch/cache.h"
#include "wsmodel/launch.h"

namespace wsmodel {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t format_version = 1;

/// Without the settings that have their default, so that one that is added later leaves it the same.
std::string problem_text(const Request& request) {
  const Pipeline& pipeline = request.family().pipeline;
  const Values& values = request.binding().values;
  std::string text = request.family().is_program() ? "program " + request.family().digest : pipeline.name;
  for (const auto& [name, value] : settings_of(pipeline, SymbolKind::Size, values)) {
    const int slot = *pipeline.find(name);
    if (!goes_without_saying(pipeline.symbols[slot], values[slot], values))
      text += " " + name + "=" + to_string(value);
  }
  return text;
}

/// Changes with the release, and between releases with the device code and the machines.
const std::string& generator_identity() {
  static const std::string identity = [] {
    std::string all = version();
    for (const std::string& path : embedded_paths()) all += embedded_file(path);
    return digest(all);
  }();
  return identity;
}

std::string mapping_of(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings) text += fmt::format("  {}: {}\n", name, to_string(value));
  return text;
}

/// Throws `InputError` unless the file has a whole config that can be generated.
Values read_record(const Request& request, const std::string& path) {
  const Pipeline& pipeline = request.family().pipeline;
  const Request pinned(request.family(), settings_of(pipeline, SymbolKind::Size, request.binding().values),
                       read_config(pipeline.name, path), request.subject().machine);
  const Space space = pinned.space(Legality::Generatable);
  if (!space.open().empty() || !space.is_legal(space.base()))
    throw InputError(path + ": its config is not legal");
  return space.base();
}

fs::path tuning_stem(const Request& request) {
  return tuning_folder() / digest(problem_text(request) + " on " + request.subject().machine.name);
}

std::string tuning_path(const fs::path& stem, Conditions conditions) {
  return fmt::format("{}-{}-{}.yaml", stem.string(), l2_name(conditions), regime_name(conditions));
}

}  // namespace

std::string pick_key(const Request& request, const std::string& machine, Engine engine) {
  const Conditions conditions = request.subject().machine.conditions;
  std::string text = fmt::format("{} {} {} {} {} {}", generator_identity(), machine, name_of(engine),
                                 l2_name(conditions), regime_name(conditions), problem_text(request));
  const Pipeline& pipeline = request.family().pipeline;
  for (const int slot : pipeline.slots_of(SymbolKind::Knob)) {
    if (request.binding().given[slot])
      text += fmt::format(" {}={}", pipeline.symbols[slot].name, request.binding().values[slot]);
  }
  return digest(text);
}

std::optional<Values> saved_pick(const Request& request, const std::string& key) {
  try {
    return read_record(request, picks_folder() / (key + ".yaml"));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void save_pick(const Request& request, const std::string& key, const Values& values) {
  std::error_code ignored;
  fs::create_directories(picks_folder(), ignored);
  try {
    write_text_file(
        picks_folder() / (key + ".yaml"),
        fmt::format("# {}\nkind: config\nversion: {}\nconfig:\n{}", problem_text(request), format_version,
                    mapping_of(settings_of(request.family().pipeline, SymbolKind::Knob, values))));
  } catch (const Error&) {
    return;
  }
}

std::optional<Values> tuned_winner(const Request& request, const Options& options) {
  const auto [warm_l2, sustained] = request.subject().machine.conditions;
  const fs::path stem = tuning_stem(request);
  for (const Conditions conditions : {Conditions{warm_l2, sustained},
                                      {warm_l2, !sustained},
                                      {!warm_l2, sustained},
                                      {!warm_l2, !sustained}}) {
    const std::string path = tuning_path(stem, conditions);
    std::error_code ignored;
    if (!fs::exists(path, ignored)) continue;
    try {
      return read_record(request, path);
    } catch (const InputError& error) {
      warn(options, std::string("passed over a tuning record: ") + error.what());
    }
  }
  return std::nullopt;
}

std::string prepare_tuning_path(const Request& request) {
  std::error_code ignored;
  fs::create_directories(tuning_folder(), ignored);
  std::string path = tuning_path(tuning_stem(request), request.subject().machine.conditions);
  check_writable(path);
  return path;
}

void save_winner(const std::string& path, const Validation& winner) {
  const Prediction& p = winner.prediction;
  write_text_file(
      path,
      fmt::format(
          "kind: tuning\nversion: {}\ndescription: {}\nmachine: {}\nl2: {}\nregime: {}\ngpu: {}\ndriver: {}\n"
          "date: '{:%Y-%m-%d}'\nmeasured_us: {:.3f}\nproblem:\n  kernel: {}\n{}config:\n{}",
          format_version, yaml_string(problem_flags(p) + " " + config_flags(p)), yaml_string(p.machine), p.l2,
          p.regime, yaml_string(winner.gpu), yaml_string(winner.driver), fmt::gmtime(std::time(nullptr)),
          winner.measured_us.value_or(0), p.problem.kernel, mapping_of(p.problem.settings),
          mapping_of(p.config)));
}

std::string description_of_tuning(const std::string& path) {
  try {
    const YamlNode record = YamlNode::read(path);
    return fmt::format("{} ({} us, {}, {} L2, {})", record.at("description").text(),
                       record.at("measured_us").text(), record.at("machine").text(), record.at("l2").text(),
                       record.at("regime").text());
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace wsmodel
