#include "api/sweep.h"

#include <algorithm>

#include "api/accuracy.h"
#include "api/sweep_measuring.h"
#include "api/validate.h"
#include "model/files.h"

namespace wsmodel {
namespace {

using MeasuredRows = std::vector<const SweepRow*>;

/// The rows that have a time, by problem. A file may list a problem more than once.
std::map<ProblemKey, MeasuredRows> measured_rows(const std::vector<SweptProblem>& problems) {
  std::map<ProblemKey, MeasuredRows> measured;
  for (const SweptProblem& swept : problems) {
    for (const SweepRow& row : swept.rows) {
      if (row.result.measured_us)
        measured[{swept.problem.kernel, swept.problem.settings, swept.machine.conditions}].push_back(&row);
    }
  }
  return measured;
}

double measured_us(const SweepRow& row) { return row.result.measured_us.value_or(0); }

void add_comparisons(const MeasuredRows& rows, std::vector<Comparison>& comparisons) {
  double best_us = measured_us(*rows.front());
  for (const SweepRow* row : rows) best_us = std::min(best_us, measured_us(*row));
  for (const SweepRow* row : rows) {
    const Prediction& p = row->result.prediction;
    Comparison& c =
        comparisons.emplace_back(Comparison{p.predicted_us, measured_us(*row), row->rank > 0, best_us});
    if (p.low_us && p.high_us) c.in_interval = *p.low_us <= c.measured_us && c.measured_us <= *p.high_us;
  }
}

SweepSummary summarize(const std::vector<SweptProblem>& problems, const std::string& engine) {
  SweepSummary summary;
  summary.problems = problems.size();
  for (const SweepRow* row : rows_of(problems)) {
    ++summary.rows;
    if (row->status != "ok") ++(row->checked ? summary.failed : summary.refused);
  }
  std::vector<Comparison> comparisons;
  std::vector<std::vector<Contender>> contenders;
  std::vector<double> speedups;
  std::vector<double> best_speedups;
  for (const auto& [problem, rows] : measured_rows(problems)) {
    add_comparisons(rows, comparisons);
    std::vector<Contender>& field = contenders.emplace_back();
    for (const SweepRow* row : rows) {
      field.push_back({row->rank, row->origin == Origin::Climb, row->result.prediction.predicted_us,
                       measured_us(*row), row->retimed_us});
      if (row->retimed_baseline_us && row->retimed_us)
        best_speedups.push_back(*row->retimed_baseline_us / *row->retimed_us);
    }
    const Contender* first = first_pick_of(field);
    if (first == nullptr) continue;
    if (const auto& baseline_us = rows[first - field.data()]->result.baseline_us)
      speedups.push_back(*baseline_us / first->measured_us);
  }
  if (!comparisons.empty()) summary.accuracy = summarize(engine, comparisons);
  summary.speedup = geometric_mean(speedups);
  summary.best_speedup = geometric_mean(best_speedups);
  summary.picks = judge_picks(contenders);
  return summary;
}

}  // namespace

SweepSummary run_sweep(const std::vector<SweepEntry>& entries, const Machine& machine,
                       const std::string& csv_path, bool measure, const Options& options) {
  if (!measure &&
      std::any_of(entries.begin(), entries.end(), [](const SweepEntry& entry) { return entry.climb > 0; }))
    throw InputError("the sweep has a climb, which goes by measured times and so needs --measure");
  std::vector<SweptProblem> problems =
      plan_sweep(entries, machine, measure ? Legality::Generatable : Legality::Hardware, options);
  if (measure) {
    measure_sweep(problems, csv_path, options);
  } else {
    write_text_file(csv_path, format_results(rows_of(problems), false, ""));
  }
  return summarize(problems, options.engine);
}

SweepSummary sweep(const std::string& sweep_path, const std::string& csv_path, bool measure,
                   const Options& options) {
  const Machine machine = measure ? machine_for_this_gpu(options) : machine_for(options);
  const std::vector<SweepEntry> entries = parse_sweep(YamlNode::read(sweep_path));
  check_output(csv_path, sweep_path);
  check_output(csv_path, options.machine);
  if (measure) warn_before_measuring(machine, options);
  return run_sweep(entries, machine, csv_path, measure, options);
}

}  // namespace wsmodel
