#include "api/sweep.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>

#include "api/accuracy.h"
#include "api/sweep_plan.h"
#include "api/validate.h"
#include "model/files.h"

namespace wsmodel {
namespace {

using Problems = std::vector<SweptProblem>;

std::vector<const SweepRow*> rows_of(const Problems& problems) {
  std::vector<const SweepRow*> rows;
  for (const SweptProblem& swept : problems) {
    for (const SweepRow& row : swept.rows) rows.push_back(&row);
  }
  return rows;
}

std::vector<Trial> trials_of(const SweptProblem& swept) {
  std::vector<Trial> trials;
  for (const SweepRow& row : swept.rows) {
    if (row.values) trials.push_back({&find_family(swept.problem.kernel), *row.values});
  }
  return trials;
}

void set_status(SweptProblem& swept, const std::string& status) {
  for (SweepRow& row : swept.rows) {
    if (row.values) row.status = status;
  }
}

void measure_problem(Bench& bench, SweptProblem& swept, const Options& options) {
  const std::vector<Trial> trials = trials_of(swept);
  if (trials.empty()) return;
  constexpr int default_repetitions = 7;
  const BenchResult result =
      bench.run(trials, BenchOptions{options.repetitions > 0 ? options.repetitions : default_repetitions,
                                     swept.machine.conditions, swept.baseline});
  warn_of_gaps(bench, result, options);
  std::size_t trial = 0;
  for (SweepRow& row : swept.rows) {
    if (!row.values) continue;
    record_result(bench, result, trial++, row.result);
    row.checked = true;
    row.status = row.result.correct ? "ok" : row.result.fault;
    if (!result.rematch || result.rematch->trial + 1 != trial) continue;
    row.retimed_us = result.rematch->timing.median_us;
    if (result.rematch->baseline) row.retimed_baseline_us = result.rematch->baseline->median_us;
  }
}

void measure_all(Problems& problems, const std::string& csv_path, const Options& options) {
  using HostClock = std::chrono::steady_clock;
  const std::string date = fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr)));
  HostClock::time_point next_save;
  const auto save = [&] {
    const auto began = HostClock::now();
    write_text_file(csv_path, format_results(rows_of(problems), true, date));
    // However long the file is, rewriting it takes a fiftieth of the time at most.
    next_save = began + 50 * (HostClock::now() - began);
  };
  Bench bench;
  for (SweptProblem& swept : problems) {
    bench.compile_ahead(trials_of(swept));
    set_status(swept, "not measured");
  }
  for (std::size_t i = 0; i < problems.size(); ++i) {
    try {
      measure_problem(bench, problems[i], options);
    } catch (const MissingResource& missing) {
      set_status(problems[i], missing.what());
      warn(options, fmt::format("problem {} is not measured: {}", i + 1, missing.what()));
    } catch (const CheckFailed& failure) {
      set_status(problems[i], failure.what());
      save();
      throw;
    }
    if (i + 1 == problems.size() || HostClock::now() >= next_save) save();
    report_progress(options, "measuring", i + 1, problems.size());
  }
}

std::optional<double> geometric_mean(const std::vector<double>& ratios) {
  if (ratios.empty()) return std::nullopt;
  double log_sum = 0;
  for (const double ratio : ratios) log_sum += std::log(ratio);
  return std::exp(log_sum / static_cast<double>(ratios.size()));
}

SweepSummary summarize(const Problems& problems, const std::string& engine) {
  SweepSummary summary;
  summary.problems = problems.size();
  std::vector<Comparison> comparisons;
  std::vector<double> best_speedups;

  // With a grid, each point has its own rank 1. A problem's first pick is the one predicted fastest.
  std::map<std::tuple<std::string, Settings, std::string, std::string>, const Validation*> first_picks;
  for (const SweepRow* each : rows_of(problems)) {
    const SweepRow& row = *each;
    const Validation& v = row.result;
    ++summary.rows;
    if (row.status != "ok") ++(row.checked ? summary.failed : summary.refused);
    if (!v.measured_us) continue;
    comparisons.push_back({v.prediction.predicted_us, *v.measured_us, row.rank > 0});
    if (row.retimed_baseline_us) best_speedups.push_back(*row.retimed_baseline_us / *row.retimed_us);
    if (row.rank != 1 || !v.baseline_us) continue;
    const Validation*& pick = first_picks[{v.prediction.problem.kernel, v.prediction.problem.settings,
                                           v.prediction.l2, v.prediction.regime}];
    if (pick == nullptr || v.prediction.predicted_us < pick->prediction.predicted_us) pick = &v;
  }
  std::vector<double> speedups;
  speedups.reserve(first_picks.size());
  for (const auto& [problem, pick] : first_picks) speedups.push_back(*pick->baseline_us / *pick->measured_us);
  if (!comparisons.empty()) summary.accuracy = summarize(engine, comparisons);
  summary.speedup = geometric_mean(speedups);
  summary.best_speedup = geometric_mean(best_speedups);
  return summary;
}

}  // namespace

SweepSummary run_sweep(const std::vector<SweepEntry>& entries, const Machine& machine,
                       const std::string& csv_path, bool measure, const Options& options) {
  Problems problems =
      plan_sweep(entries, machine, measure ? Legality::Generatable : Legality::Hardware, options);
  if (measure) {
    measure_all(problems, csv_path, options);
  } else {
    write_text_file(csv_path, format_results(rows_of(problems), false, ""));
  }
  return summarize(problems, options.engine);
}

SweepSummary sweep(const std::string& sweep_path, const std::string& csv_path, bool measure,
                   const Options& options) {
  const Machine machine = machine_for(options);
  const std::vector<SweepEntry> entries = parse_sweep(YamlNode::read(sweep_path));
  check_output(csv_path, sweep_path);
  check_output(csv_path, options.machine);
  if (measure) warn_unless_this_gpu(machine, options);
  return run_sweep(entries, machine, csv_path, measure, options);
}

}  // namespace wsmodel
