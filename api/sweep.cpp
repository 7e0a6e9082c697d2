#include "api/sweep.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "api/accuracy.h"
#include "api/request.h"
#include "api/validate.h"
#include "model/files.h"
#include "model/parallel.h"

namespace wsmodel {
namespace {

using Rows = std::vector<SweepRow>;

/// Seeded by the problem too, so that adding one to a sweep leaves the others' draws alone.
std::mt19937_64 generator_for(const SweepEntry& entry, const Values& base) {
  std::vector<Int> words = {static_cast<Int>(entry.seed), static_cast<Int>(entry.seed >> 32)};
  for (const int slot : find_family(entry.problem.kernel).pipeline.slots_of(SymbolKind::Size))
    words.push_back(base[slot]);
  std::seed_seq sequence(words.begin(), words.end());
  return std::mt19937_64(sequence);
}

Rows predict_rows(const SweepEntry& entry, const Config& pins, const Machine& machine, Engine engine,
                  Legality least) {
  const Request request(entry.problem, pins, machine);
  Rows rows;
  const auto add = [&](const Values& values, const Estimate& predicted, std::size_t rank) {
    SweepRow& row = rows.emplace_back(SweepRow{{}, values, rank});
    row.result.prediction = request.describe(values, engine, predicted);
  };
  try {
    // This throws if nothing is legal, and otherwise shows which rules can be met.
    const bool wants_best = entry.best > 0 || entry.random == 0;
    const Ranking ranking = request.rank(
        {wants_best ? engine : Engine::Analytic, Method::Enumerate, std::max<std::size_t>(1, entry.best)},
        least);
    std::vector<Values> taken;
    for (std::size_t i = 0; wants_best && i < ranking.candidates.size(); ++i) {
      add(ranking.candidates[i].values, ranking.candidates[i].estimate, entry.best > 0 ? i + 1 : 0);
      taken.push_back(ranking.candidates[i].values);
    }
    std::mt19937_64 random = generator_for(entry, ranking.candidates.front().values);
    for (const Values& values : request.draw(entry.random, random, ranking.legality, taken))
      add(values, estimate(engine, request.subject(), values), 0);
  } catch (const InputError& refusal) {
    SweepRow& row = rows.emplace_back();
    row.result.prediction.problem = entry.problem;
    row.result.prediction.config = pins;
    row.status = refusal.what();
  }
  return rows;
}

/// The rows of all entries, and where each problem's start. Neighbours with one problem are timed together.
struct Table {
  Rows rows;
  std::vector<std::size_t> starts;
};

Table predict_all(const std::vector<SweepEntry>& entries, const Machine& machine, Legality least,
                  const Options& options) {
  std::vector<std::pair<const SweepEntry*, const Config*>> points;
  for (const SweepEntry& entry : entries) {
    for (const Config& pins : entry.grid) points.emplace_back(&entry, &pins);
  }
  std::vector<Rows> results(points.size());
  parallel_for(
      points.size(),
      [&](std::size_t i) {
        results[i] =
            predict_rows(*points[i].first, *points[i].second, machine, parse_engine(options.engine), least);
      },
      [&](std::size_t done, std::size_t total) { report_progress(options, "predicting", done, total); });

  Table table;
  std::set<Values> taken;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Problem& problem = points[i].first->problem;
    const bool continues = i > 0 && points[i - 1].first->problem.kernel == problem.kernel &&
                           points[i - 1].first->problem.settings == problem.settings;
    if (!continues) table.starts.push_back(table.rows.size()), taken.clear();
    for (SweepRow& row : results[i]) {
      if (!row.values || taken.insert(*row.values).second) table.rows.push_back(std::move(row));
    }
  }
  table.starts.push_back(table.rows.size());
  return table;
}

std::vector<Trial> trials_of(std::span<const SweepRow> rows) {
  std::vector<Trial> trials;
  for (const SweepRow& row : rows) {
    if (row.values) trials.push_back({&find_family(row.result.prediction.problem.kernel), *row.values});
  }
  return trials;
}

void set_status(std::span<SweepRow> rows, const std::string& status) {
  for (SweepRow& row : rows) {
    if (row.values) row.status = status;
  }
}

void measure_problem(Bench& bench, std::span<SweepRow> rows, const Options& options) {
  const std::vector<Trial> trials = trials_of(rows);
  if (trials.empty()) return;
  constexpr int default_repetitions = 7;
  const BenchResult result =
      bench.run(trials, options.repetitions > 0 ? options.repetitions : default_repetitions);
  warn_of_gaps(bench, result, options);
  std::size_t trial = 0;
  for (SweepRow& row : rows) {
    if (!row.values) continue;
    record_result(bench, result, trial++, row.result);
    row.checked = true;
    row.status = row.result.correct ? "ok" : row.result.fault;
    if (!result.rematch || result.rematch->trial + 1 != trial) continue;
    row.retimed_us = result.rematch->timing.median_us;
    if (result.rematch->baseline) row.retimed_baseline_us = result.rematch->baseline->median_us;
  }
}

void measure_all(Table& table, const std::string& csv_path, const Options& options) {
  const std::string date = fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr)));
  const auto save = [&] { write_text_file(csv_path, format_results(table.rows, true, date)); };
  Bench bench;
  bench.compile(trials_of(table.rows), [&](std::size_t done, std::size_t total) {
    report_progress(options, "compiling", done, total);
  });
  set_status(table.rows, "not measured");
  for (std::size_t i = 0; i + 1 < table.starts.size(); ++i) {
    const std::span rows =
        std::span(table.rows).subspan(table.starts[i], table.starts[i + 1] - table.starts[i]);
    try {
      measure_problem(bench, rows, options);
    } catch (const MissingResource& missing) {
      set_status(rows, missing.what());
      warn(options, fmt::format("problem {} is not measured: {}", i + 1, missing.what()));
    } catch (const CheckFailed& failure) {
      set_status(rows, failure.what());
      save();
      throw;
    }
    save();
    report_progress(options, "measuring", i + 1, table.starts.size() - 1);
  }
}

std::optional<double> geometric_mean(const std::vector<double>& ratios) {
  if (ratios.empty()) return std::nullopt;
  double log_sum = 0;
  for (const double ratio : ratios) log_sum += std::log(ratio);
  return std::exp(log_sum / static_cast<double>(ratios.size()));
}

SweepSummary summarize(const Table& table, const std::string& engine) {
  SweepSummary summary;
  summary.problems = table.starts.size() - 1;
  summary.rows = table.rows.size();
  std::vector<Comparison> comparisons;
  std::vector<double> best_speedups;

  // With a grid, each point has its own rank 1. A problem's first pick is the one predicted fastest.
  std::map<std::pair<std::string, Settings>, const Validation*> first_picks;
  for (const SweepRow& row : table.rows) {
    const Validation& v = row.result;
    if (row.status != "ok") ++(row.checked ? summary.failed : summary.refused);
    if (!v.measured_us) continue;
    comparisons.push_back({v.prediction.predicted_us, *v.measured_us, row.rank > 0});
    if (row.retimed_baseline_us) best_speedups.push_back(*row.retimed_baseline_us / *row.retimed_us);
    if (row.rank != 1 || !v.baseline_us) continue;
    const Validation*& pick = first_picks[{v.prediction.problem.kernel, v.prediction.problem.settings}];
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
  Table table = predict_all(entries, machine, measure ? Legality::Generatable : Legality::Hardware, options);
  if (measure) {
    measure_all(table, csv_path, options);
  } else {
    write_text_file(csv_path, format_results(table.rows, false, ""));
  }
  return summarize(table, options.engine);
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
