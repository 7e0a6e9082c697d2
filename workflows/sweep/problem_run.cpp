#include "workflows/sweep/problem_run.h"

#include <algorithm>

#include "base/parallel.h"
#include "calibrate/score/picks.h"
#include "workflows/on_gpu.h"
#include "workflows/sweep/climb.h"
#include "wsmodel/sweeps.h"

namespace wsmodel {
namespace {

bool is_due(const SweepRow& row) { return row.estimate && !row.result; }

void fail_lost_rows(SweptProblem& swept, const Losses& losses) {
  for (SweepRow& row : swept.rows) {
    const auto reason =
        is_due(row) ? losses.of(config_mark(swept.points.front(), row.config.values)) : std::nullopt;
    if (!reason) continue;
    row.status = *reason;
    row.result.emplace();
  }
}

class ProblemRun {
 public:
  ProblemRun(Bench& bench, SweptProblem& swept, const RowPicker& picker, const Losses& losses,
             const Options& options)
      : bench_(bench),
        swept_(swept),
        point_(swept.points.front()),
        picker_(picker),
        losses_(losses),
        options_(options) {}

  void run() {
    fail_lost_rows(swept_, losses_);
    const std::vector<Trial> trials = swept_.trials();
    if (trials.empty()) return;
    constexpr int default_repetitions = 7;
    contest_.emplace(bench_, trials.front(),
                     BenchOptions{options_.repetitions > 0 ? options_.repetitions : default_repetitions,
                                  point_.on->machine.conditions, point_.baseline && !losses_.runs_alone()});
    measure_due_rows();
    for (const SweepPoint& point : swept_.climbs) run_climb(point);
    run_rematch();
  }

  /// The mark of the config whose kernel alone was running.
  [[nodiscard]] std::optional<std::uint64_t> suspect() const {
    const std::optional<std::size_t> trial = contest_ ? contest_->running() : std::nullopt;
    if (!trial) return std::nullopt;
    return config_mark(point_, swept_.rows[row_of_trial_.at(*trial)].config.values);
  }

 private:
  void run_heat(const std::vector<std::size_t>& rows) {
    const std::size_t first = row_of_trial_.size();
    row_of_trial_.insert(row_of_trial_.end(), rows.begin(), rows.end());
    std::vector<Trial> trials;
    trials.reserve(rows.size());
    for (const std::size_t row : rows) trials.push_back({point_.family, swept_.rows[row].config.values});
    contest_->run_heat(trials);
    warn_of_gaps(bench_, contest_->result(), options_);
    for (std::size_t trial = first; trial < row_of_trial_.size(); ++trial) {
      SweepRow& row = swept_.rows[row_of_trial_[trial]];
      Validation& result = row.result.emplace();
      record_result(bench_, contest_->result(), trial, result);
      row.status = result.correct ? "ok" : result.fault;
    }
  }

  void measure_due_rows() {
    fail_lost_rows(swept_, losses_);
    std::vector<std::size_t> due;
    for (std::size_t row = 0; row < swept_.rows.size(); ++row) {
      if (is_due(swept_.rows[row])) due.push_back(row);
    }
    if (!losses_.runs_alone()) return run_heat(due);
    for (const std::size_t row : due) run_heat({row});
  }

  static std::optional<double> measured_us(const SweepRow& row) {
    return row.result ? row.result->measured_us : std::nullopt;
  }

  std::vector<std::optional<double>> measure_round(const std::vector<Values>& configs) {
    std::vector<SweepRow>& rows = swept_.rows;
    const std::size_t first = rows.size();
    std::vector<Trial> trials;
    trials.reserve(configs.size());
    for (const Values& values : configs) trials.push_back({point_.family, values});
    bench_.compile_next(trials);
    rows.resize(first + configs.size());
    parallel_for(configs.size(),
                 [&](std::size_t i) { rows[first + i] = picker_.row_of(point_, configs[i], Origin::Climb); });
    measure_due_rows();
    std::vector<std::optional<double>> times;
    for (std::size_t i = first; i < rows.size(); ++i) times.push_back(measured_us(rows[i]));
    return times;
  }

  void run_climb(const SweepPoint& point) {
    const Request request(*point.family, point.binding, point.on->machine);
    const Space space = request.whole_space();
    const std::vector<int> knobs = space.pipeline().slots_of(SymbolKind::Knob);
    const auto has_the_pins = [&](const Values& values) {
      return std::all_of(knobs.begin(), knobs.end(), [&](int slot) {
        return !point.binding.given[slot] || values[slot] == space.base()[slot];
      });
    };
    std::vector<TimedConfig> timed;
    for (const SweepRow& row : swept_.rows) {
      if (row.estimate && has_the_pins(row.config.values))
        timed.push_back({row.config.values, measured_us(row), row.origin == Origin::Random});
    }
    std::mt19937_64 random = generator_for(point.choice->seed, space.pipeline(), space.base());
    climb(space, std::move(timed), point.choice->climb, random,
          [this](const std::vector<Values>& configs) { return measure_round(configs); });
  }

  void run_rematch() {
    std::vector<std::size_t> picks;
    for (std::size_t trial = 0; trial < row_of_trial_.size(); ++trial) {
      const std::size_t rank = swept_.rows[row_of_trial_[trial]].rank;
      if (!swept_.climbs.empty() && rank > 0 && rank <= judged_ranks) picks.push_back(trial);
    }
    contest_->run_rematch(picks);
    const std::optional<Rematch>& rematch = contest_->result().rematch;
    if (!rematch) return;
    for (const auto& [trial, timing] : rematch->timings)
      swept_.rows[row_of_trial_[trial]].retimed_us = timing.median_us;
    if (rematch->baseline)
      swept_.rows[row_of_trial_[rematch->trial]].retimed_baseline_us = rematch->baseline->median_us;
  }

  Bench& bench_;
  SweptProblem& swept_;
  const SweepPoint& point_;
  const RowPicker& picker_;
  const Losses& losses_;
  const Options& options_;
  std::optional<Contest> contest_;
  std::vector<std::size_t> row_of_trial_;
};

}  // namespace

std::vector<Trial> SweptProblem::trials() const {
  std::vector<Trial> due;
  for (const SweepRow& row : rows) {
    if (is_due(row)) due.push_back({points.front().family, row.config.values});
  }
  return due;
}

void measure_problem(Bench& bench, SweptProblem& swept, const RowPicker& picker, Losses& losses,
                     const Options& options) {
  ProblemRun run(bench, swept, picker, losses, options);
  try {
    run.run();
  } catch (const GpuLost& lost) {
    losses.record(run.suspect(), lost.what());
    throw KernelLost(lost.what());
  } catch (const MissingResource& missing) {
    for (SweepRow& row : swept.rows) {
      if (is_due(row)) row.status = missing.what();
    }
    warn(options, std::string("a problem is not measured: ") + missing.what());
  }
}

}  // namespace wsmodel
