#include "cli/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/arguments.h"

namespace wsmodel::cli {
namespace {

/// Takes the settings named `stem`_* out, and returns their values.
std::vector<std::string> take_group(const std::vector<SettingInfo>& order, const std::string& stem,
                                    Settings& settings) {
  std::vector<std::string> values;
  for (const SettingInfo& info : order) {
    if (!info.name.starts_with(stem + "_") || !settings.contains(info.name)) continue;
    values.push_back(to_string(settings.extract(info.name).mapped()));
  }
  return values;
}

std::string flags(const std::string& kernel, Settings settings) {
  const std::vector<SettingInfo> order = describe(kernel);
  std::vector<std::string> words;
  for (const char* stem : {"tile", "cluster"}) {
    const std::vector<std::string> sides = take_group(order, stem, settings);
    if (!sides.empty()) words.push_back(fmt::format("--{} {}", stem, fmt::join(sides, "x")));
  }
  Settings shortened = settings;
  const std::vector<std::string> types = take_group(order, "dtype", shortened);
  if (!types.empty() && std::count(types.begin(), types.end(), types[0]) == std::ssize(types)) {
    settings = shortened;
    settings["dtype"] = types[0];
  }
  for (const SettingInfo& info : order) {
    if (settings.contains(info.name))
      words.push_back(flag_of(info.name) + " " + to_string(settings.at(info.name)));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

Settings unusual(const Prediction& prediction, Settings settings) {
  for (const std::string& name : prediction.usual_settings) {
    if (!name.starts_with("dtype")) settings.erase(name);
  }
  return settings;
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace

std::string config_flags(const Prediction& p) { return flags(p.problem.kernel, unusual(p, p.config)); }

void print_line(const std::string& label, const std::string& text) { fmt::print("{:<11}{}\n", label, text); }

void print_prediction(const Prediction& p) {
  print_line("problem", p.problem.kernel + " " + flags(p.problem.kernel, unusual(p, p.problem.settings)));
  print_line("config", config_flags(p));
  const std::string clock = p.clock_mhz > 0 ? fmt::format(" at {:.0f} MHz", p.clock_mhz) : "";
  print_line("predicted", fmt::format("{:.2f} us, {:.1f} TFLOP/s{} ({}, {}, {} L2, {})", p.predicted_us,
                                      p.tflops, clock, p.engine, p.machine, p.l2, p.regime));
  if (p.low_us && p.high_us)
    print_line("interval", fmt::format("{:.2f} to {:.2f} us, nine times in ten", *p.low_us, *p.high_us));
  print_line("bound", p.bound + ": " + p.bound_meaning);
  print_line("launch",
             fmt::format("{} CTAs of {} threads, {} B shared memory, {:.2f} waves, {} of lanes useful",
                         p.ctas, p.threads, p.smem_bytes, p.waves, percent(p.lane_utilization)));
  for (const std::string& limit : p.generator_limits) print_line("note", "cannot be generated: " + limit);
  for (const std::string& note : p.outside_calibration) print_line("note", "outside calibration: " + note);
}

void print_accuracy(const std::vector<Accuracy>& scores) {
  std::vector<std::vector<std::string>> rows = {{"engine", "rows", "mean error", "median", "p95", "worst",
                                                 "mean of ranked", "in interval", "| near best", "mean",
                                                 "p95", "worst"}};
  for (const Accuracy& a : scores) {
    rows.push_back({a.engine, std::to_string(a.measurements), percent(a.mean_error), percent(a.median_error),
                    percent(a.p95_error), percent(a.worst_error),
                    a.ranked_mean_error ? percent(*a.ranked_mean_error) : "-",
                    a.interval_coverage ? percent(*a.interval_coverage) : "-",
                    fmt::format("| {}", a.near_best_measurements), percent(a.near_best_mean_error),
                    percent(a.near_best_p95_error), percent(a.near_best_worst_error)});
  }
  print_table(rows);
}

void print_picks(const PickQuality& picks) {
  print_line("picks",
             fmt::format("the first reaches {} of the best measured over {} problems, and {} at worst",
                         percent(picks.first_pick), picks.problems, percent(picks.first_pick_worst)));
  print_line("", fmt::format("the best of the top 5 reaches {}, and {} at worst", percent(picks.top_five),
                             percent(picks.top_five_worst)));
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) fmt::print("{:<{}}  ", row[i], widths[i]);
    fmt::print("{}\n", row.back());
  }
}

}  // namespace wsmodel::cli
