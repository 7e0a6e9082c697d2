#include "api/sweep_measuring.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "api/climb.h"
#include "api/validate.h"
#include "model/files.h"
#include "model/parallel.h"

namespace wsmodel {
namespace {

const char* const not_measured = "not measured";

std::vector<Trial> trials_of(const SweptProblem& swept, std::size_t first_row = 0) {
  std::vector<Trial> trials;
  for (std::size_t i = first_row; i < swept.rows.size(); ++i) {
    if (const auto& values = swept.rows[i].values) trials.push_back({swept.family, *values});
  }
  return trials;
}

void set_unchecked_status(SweptProblem& swept, const std::string& status) {
  for (SweepRow& row : swept.rows) {
    if (row.values && !row.checked) row.status = status;
  }
}

BenchOptions bench_options(const SweptProblem& swept, const Options& options) {
  constexpr int default_repetitions = 7;
  return {options.repetitions > 0 ? options.repetitions : default_repetitions, swept.machine.conditions,
          swept.baseline};
}

/// Fills in one problem's rows from a contest.
class ProblemRun {
 public:
  ProblemRun(Bench& bench, SweptProblem& swept, const Trial& any_trial, const Options& options)
      : bench_(bench),
        swept_(swept),
        options_(options),
        contest_(bench, any_trial, bench_options(swept, options)) {}

  void run() {
    measure_from(0);
    for (const PlannedClimb& planned : swept_.climbs) run_climb(planned);
    run_rematch();
  }

 private:
  void measure_from(std::size_t first_row) {
    contest_.run_heat(trials_of(swept_, first_row));
    warn_of_gaps(bench_, contest_.result(), options_);
    for (std::size_t i = first_row; i < swept_.rows.size(); ++i) {
      SweepRow& row = swept_.rows[i];
      if (!row.values) continue;
      record_result(bench_, contest_.result(), row_of_trial_.size(), row.result);
      row_of_trial_.push_back(i);
      row.checked = true;
      row.status = row.result.correct ? "ok" : row.result.fault;
    }
  }

  std::vector<std::optional<double>> measure_round(const std::vector<Values>& configs) {
    std::vector<SweepRow>& rows = swept_.rows;
    const std::size_t first = rows.size();
    for (const Values& values : configs)
      rows.push_back({.result = {}, .values = values, .status = not_measured, .origin = Origin::Climb});
    bench_.compile_next(trials_of(swept_, first));
    parallel_for(configs.size(),
                 [&](std::size_t i) { predict_row(swept_, parse_engine(options_.engine), rows[first + i]); });
    measure_from(first);
    std::vector<std::optional<double>> times;
    for (std::size_t i = first; i < rows.size(); ++i) times.push_back(rows[i].result.measured_us);
    return times;
  }

  void run_climb(const PlannedClimb& planned) {
    const Request request(*swept_.family, swept_.problem.settings, planned.pins, swept_.machine);
    const Space space = request.whole_space();
    const SymbolSet pinned =
        bind_settings(space.pipeline(), swept_.machine.limits, swept_.problem.settings, planned.pins).given;
    const std::vector<int> knobs = space.pipeline().slots_of(SymbolKind::Knob);
    const auto has_the_pins = [&](const Values& values) {
      return std::all_of(knobs.begin(), knobs.end(),
                         [&](int slot) { return !pinned[slot] || values[slot] == space.base()[slot]; });
    };
    std::vector<TimedConfig> timed;
    for (const SweepRow& row : swept_.rows) {
      if (row.values && has_the_pins(*row.values))
        timed.push_back({*row.values, row.result.measured_us, row.origin == Origin::Random});
    }
    std::mt19937_64 random = generator_for(planned.seed, space.pipeline(), space.base());
    climb(space, std::move(timed), planned.budget, random,
          [this](const std::vector<Values>& configs) { return measure_round(configs); });
  }

  void run_rematch() {
    std::vector<std::size_t> picks;
    for (std::size_t trial = 0; trial < row_of_trial_.size(); ++trial) {
      const std::size_t rank = swept_.rows[row_of_trial_[trial]].rank;
      if (!swept_.climbs.empty() && rank > 0 && rank <= judged_ranks) picks.push_back(trial);
    }
    contest_.run_rematch(picks);
    const std::optional<Rematch>& rematch = contest_.result().rematch;
    if (!rematch) return;
    for (const auto& [trial, timing] : rematch->timings)
      swept_.rows[row_of_trial_[trial]].retimed_us = timing.median_us;
    if (rematch->baseline)
      swept_.rows[row_of_trial_[rematch->trial]].retimed_baseline_us = rematch->baseline->median_us;
  }

  Bench& bench_;
  SweptProblem& swept_;
  const Options& options_;
  Contest contest_;
  std::vector<std::size_t> row_of_trial_;
};

}  // namespace

void measure_sweep(std::vector<SweptProblem>& problems, const std::string& csv_path, const Options& options) {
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
    set_unchecked_status(swept, not_measured);
  }
  for (std::size_t i = 0; i < problems.size(); ++i) {
    try {
      if (const std::vector<Trial> trials = trials_of(problems[i]); !trials.empty())
        ProblemRun(bench, problems[i], trials.front(), options).run();
    } catch (const MissingResource& missing) {
      set_unchecked_status(problems[i], missing.what());
      warn(options, fmt::format("problem {} is not measured: {}", i + 1, missing.what()));
    } catch (const CheckFailed& failure) {
      set_unchecked_status(problems[i], failure.what());
      save();
      throw;
    }
    if (i + 1 == problems.size() || HostClock::now() >= next_save) save();
    report_progress(options, "measuring", i + 1, problems.size());
  }
}

}  // namespace wsmodel
