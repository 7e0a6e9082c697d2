#include "workflows/sweep/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "base/digest.h"
#include "base/files.h"
#include "formats/families.h"
#include "formats/shapes_file.h"
#include "model/machine/conditions.h"

namespace wsmodel {
namespace {

constexpr std::int64_t format_version = 1;
const std::set<std::string> problem_keys = {"kernel",  "configs", "csv",    "sample",
                                            "machine", "l2",      "regime", "baseline"};

/// Whether the problem breaks none of the rules that no knob has a say in.
bool is_well_posed(const Pipeline& pipeline, const Settings& sizes) {
  Binding binding = bind_settings(pipeline, {}, sizes, {});
  for (const int slot : pipeline.slots_of(SymbolKind::Limit)) binding.given.reset(slot);
  return std::none_of(pipeline.rules.begin(), pipeline.rules.end(), [&](const Rule& rule) {
    return (rule.holds.symbols() & ~binding.given).none() && rule.holds.evaluate(binding.values) == 0;
  });
}

/// Rejects problems that are repeated or not well posed.
std::vector<Settings> sample(const Pipeline& pipeline, const YamlNode& count, const Grid& axes,
                             std::mt19937_64& random) {
  const auto wanted = static_cast<std::size_t>(count.integer(1, 100'000));
  std::vector<Settings> drawn;
  std::set<Settings> seen;
  for (int misses = 0; drawn.size() < wanted; ++misses) {
    if (misses == 10'000)
      count.fail(fmt::format("found only {} distinct, well-posed problems", drawn.size()));
    Settings sizes = axes.draw(random);
    if (!seen.insert(sizes).second || !is_well_posed(pipeline, sizes)) continue;
    drawn.push_back(std::move(sizes));
    misses = 0;
  }
  return drawn;
}

ConfigChoice read_choice(const Pipeline& pipeline, const YamlNode& node) {
  const auto number = [&](const char* key, std::int64_t fallback, std::int64_t most) {
    const auto entry = node.find(key);
    return static_cast<std::size_t>(entry ? entry->integer(0, most) : fallback);
  };
  ConfigChoice choice = {Grid(pipeline, SymbolKind::Knob, node, {"best", "random", "climb", "seed"})};
  choice.random = number("random", 0, 100'000);
  choice.best = number("best", choice.pins.sets_nothing() && !node.find("random") ? 1 : 0, 1000);
  choice.climb = number("climb", 0, 10'000);
  choice.seed = number("seed", 1, std::numeric_limits<std::int64_t>::max());
  if (choice.best + choice.random + choice.climb == 0 && (node.find("best") || node.find("random")))
    node.fail("asks for no config");
  return choice;
}

std::vector<bool> read_states(const std::optional<YamlNode>& node, bool usual,
                              bool (*parse)(const std::string&)) {
  if (!node) return {usual};
  std::vector<bool> states;
  for_each_value(*node, [&](const std::string& text) { states.push_back(parse(text)); });
  return states;
}

class PlanReader {
 public:
  PlanReader(const std::string& text, const std::string& file, const Machine& machine, const Options& options)
      : root_(YamlNode::parse(text, file)), machine_(machine), options_(options), content_(text) {
    root_.check_format({"sweep"}, format_version);
    root_.allow_only({"kind", "version", "problems", "configs", "machine", "l2", "regime", "baseline"});
    plan_.inputs = {file};
    machines_ = read_machines(root_.find("machine"));
  }

  SweepPlan read() && {
    for (const YamlNode& node : root_.at("problems").one_or_many()) add_block(node);
    plan_.digest = digest(content_);
    return std::move(plan_);
  }

 private:
  void note_input(const std::string& path) {
    if (std::count(plan_.inputs.begin(), plan_.inputs.end(), path) > 0) return;
    plan_.inputs.push_back(path);
    content_ += digest(read_text_file(path));
  }

  std::shared_ptr<const MachineGrid> read_machines(const std::optional<YamlNode>& node) {
    plan_.names_machines |= node.has_value();
    auto grid = std::make_shared<const MachineGrid>(node, machine_);
    for (const Machine& base : grid->bases()) content_ += digest(machine_yaml(base));
    plan_.inputs.insert(plan_.inputs.end(), grid->sources().begin(), grid->sources().end());
    return grid;
  }

  /// A problem's own entry, or else the whole file's.
  [[nodiscard]] std::optional<YamlNode> inherited(const YamlNode& problem, const std::string& key) const {
    return problem.find(key) ? problem.find(key) : root_.find(key);
  }

  std::vector<Settings> read_rows(const Family& family, const YamlNode& name) {
    const std::string path = std::filesystem::path(root_.file()).parent_path() / name.text();
    std::vector<Settings> rows;
    for (ShapeRow& row : read_shape_rows(family.pipeline.name, path, {}, options_))
      rows.push_back(std::move(row.settings));
    note_input(path);
    return rows;
  }

  Grid read_problems(const SweepBlock& block, const YamlNode& node) {
    const Pipeline& pipeline = block.family->pipeline;
    const std::optional<YamlNode> csv = node.find("csv");
    const std::optional<YamlNode> count = node.find("sample");
    Grid axes(pipeline, SymbolKind::Size, node, problem_keys,
              csv ? read_rows(*block.family, *csv) : std::vector<Settings>{}, !count);
    if (!count) {
      node.locating_errors([&] { axes.check_complete(pipeline); });
      return axes;
    }
    std::mt19937_64 random(block.choices.front().seed + (selections_ << 32));
    std::set<std::string> all_keys = problem_keys;
    for (const std::string& name : setting_names(pipeline, SymbolKind::Size)) all_keys.insert(name);
    return {pipeline, SymbolKind::Size, node, all_keys,
            node.locating_errors([&] { return sample(pipeline, *count, axes, random); })};
  }

  void add_block(const YamlNode& node) {
    const std::string kernel = node.at("kernel").text();
    SweepBlock block = {node.locating_errors([&] { return &family_named_in(root_.file(), kernel); }),
                        node.find("machine") ? read_machines(node.find("machine")) : machines_};
    const Pipeline& pipeline = block.family->pipeline;
    // A program's `file` is its source, which need not be at hand.
    if (block.family->is_from_file() && !builtin_files().contains(kernel))
      note_input(block.family->is_program() ? pipeline.name : pipeline.file);

    const std::optional<YamlNode> configs = inherited(node, "configs");
    if (!configs) block.choices = {{.best = 1}};
    for (const YamlNode& each : configs ? configs->one_or_many() : std::vector<YamlNode>{})
      block.choices.push_back(read_choice(pipeline, each));
    const std::optional<YamlNode> baseline = inherited(node, "baseline");
    block.baseline = !baseline || baseline->boolean();
    for (const bool sustained :
         read_states(inherited(node, "regime"), machine_.conditions.sustained, parse_regime)) {
      for (const bool warm_l2 : read_states(inherited(node, "l2"), machine_.conditions.warm_l2, parse_l2))
        block.conditions.push_back({warm_l2, sustained});
    }
    block.problems = read_problems(block, node);

    const std::size_t posed =
        times(times(block.machines->size(), block.problems.size(), node), block.conditions.size(), node);
    for (ConfigChoice& choice : block.choices) {
      constexpr std::size_t very_many = 20'000;
      const std::size_t points = times(posed, choice.pins.size(), node);
      if (points >= very_many) choice.steady = ~(block.problems.varying() | choice.pins.varying());
      for (const int slot : pipeline.slots_of(SymbolKind::Limit))
        choice.steady[slot] = choice.steady[slot] && block.machines->size() == 1;
      block.pin_count += choice.pins.size();
      const std::size_t rows = std::max<std::size_t>(1, choice.best + choice.random) + choice.climb;
      plan_.most_rows += static_cast<double>(points) * static_cast<double>(rows);
    }
    if (plan_.most_rows > most_points)
      node.fail(fmt::format("the sweep has more than {} rows; split it", most_points));
    selections_ += posed * block.choices.size();
    block.first_point = std::exchange(plan_.points, plan_.points + posed * block.pin_count);
    plan_.blocks.push_back(std::move(block));
  }

  YamlNode root_;
  const Machine& machine_;
  const Options& options_;
  std::string content_;
  SweepPlan plan_;
  std::shared_ptr<const MachineGrid> machines_;
  /// So far. It keeps two samples with one seed apart.
  std::size_t selections_ = 0;
};

}  // namespace

SweepPlan parse_sweep(const std::string& text, const std::string& file, const Machine& machine,
                      const Options& options) {
  return PlanReader(text, file, machine, options).read();
}

}  // namespace wsmodel
