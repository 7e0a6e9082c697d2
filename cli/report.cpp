#include "cli/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace wsmodel::cli {
namespace {

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace

void print_line(const std::string& label, const std::string& text) { fmt::print("{:<10} {}\n", label, text); }

void print_prediction(const Prediction& p) {
  print_line("problem", problem_flags(p));
  if (const std::string flags = config_flags(p); !flags.empty()) print_line("config", flags);
  const std::string clock = p.clock_mhz > 0 ? fmt::format(" at {:.0f} MHz", p.clock_mhz) : "";
  const std::string math = p.tflops > 0 ? fmt::format("{:.1f} TFLOP/s, ", p.tflops) : "";
  print_line("predicted", fmt::format("{:.2f} us, {}{:.0f} GB/s{} ({}, {}, {} L2, {})", p.predicted_us, math,
                                      p.gb_per_s, clock, p.engine, p.machine, p.l2, p.regime));
  if (p.low_us && p.high_us)
    print_line("interval", fmt::format("{:.2f} to {:.2f} us, nine times in ten", *p.low_us, *p.high_us));
  print_line("bound", p.bound + ": " + p.bound_meaning);
  print_line("launch",
             fmt::format("{} CTAs of {} threads, {} B shared memory, {:.2f} waves, {} of lanes useful",
                         p.ctas, p.threads, p.smem_bytes, p.waves, percent(p.lane_utilization)));
  if (p.active_lane_share < 1)
    print_line("divergence",
               percent(p.active_lane_share) + " of the ALU and SFU lanes that warps issue for are active");
  for (const std::string& limit : p.generator_limits) print_line("note", "cannot be generated: " + limit);
  print_outside_calibration(p.outside_calibration);
}

void print_outside_calibration(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) print_line("note", "outside calibration: " + note);
}

void print_breakdown(const Prediction& p) {
  static const std::map<std::string, const char*> meanings = {
      {"launch", "and the CTAs' prologue"},
      {"fill", "until the first operands have landed"},
      {"steady", "state: the main loops"},
      {"epilogue", "that no main loop hides"},
      {"idle", "SMs: in the last wave, or with no CTA at all"}};
  std::string label = "time";
  for (const auto& [phase, us] : p.breakdown_us) {
    print_line(label, fmt::format("{:>6}  {:{}.2f} us  {} {}", percent(us / p.predicted_us), us,
                                  fmt::formatted_size("{:.2f}", p.predicted_us), phase, meanings.at(phase)));
    label.clear();
  }
  print_line("floor", fmt::format("{:.2f} us, set by {}; the kernel takes {:.2f}x that", p.floor_us,
                                  p.floor_bound, p.predicted_us / p.floor_us));
}

void print_validation(const Validation& v) {
  print_prediction(v.prediction);
  print_line("gpu", fmt::format("{}, driver {}", v.gpu, v.driver));
  print_line(
      "correct",
      v.correct ? fmt::format("yes: the worst element is at {:.2f} of its tolerance", v.worst_error) : "NO");
  if (!v.measured_us) return;
  const double us = *v.measured_us;
  const std::string clock = v.sm_mhz ? fmt::format(" at {:.0f} MHz", *v.sm_mhz) : "";
  print_line("measured",
             fmt::format("{:.2f} us{}, spread {:.1f}% ({}); the prediction is off by {:+.1f}%", us, clock,
                         100 * v.spread.value_or(0), v.timer, 100 * (v.prediction.predicted_us / us - 1)));
  if (!v.baseline_us) return;
  print_line("baseline", fmt::format("{:.2f} us ({}); the kernel runs at {:.3f}x its speed", *v.baseline_us,
                                     v.baseline.value_or(""), *v.baseline_us / us));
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
