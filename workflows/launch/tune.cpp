#include "workflows/launch/tune.h"

#include <algorithm>

#include "base/text.h"
#include "formats/families.h"
#include "workflows/launch/records.h"
#include "workflows/launch/size_classes.h"
#include "workflows/on_gpu.h"

namespace wsmodel {

const Family& launchable_family(const std::string& kernel) {
  const Family& family = family_of(kernel);
  if (!family.is_from_file() || family.is_program()) return family;
  throw InputError(
      "only built-in kernels and programs are tuned and launched; `generate` and `sweep --measure` take a "
      "pipeline file");
}

std::size_t choose_winner(const std::vector<Validation>& candidates) {
  constexpr double noise = 0.01;
  const auto time_of = [](const Validation& v) { return v.measured_us.value_or(unlimited_us); };
  double fastest_us = unlimited_us;
  for (const Validation& v : candidates) fastest_us = std::min(fastest_us, time_of(v));
  if (fastest_us == unlimited_us)
    throw CheckFailed("every candidate failed, the first because " + candidates.at(0).fault);
  const auto is_level = [&](const Validation& v) { return time_of(v) <= fastest_us * (1 + noise); };
  return std::find_if(candidates.begin(), candidates.end(), is_level) - candidates.begin();
}

Tuning tune(const Problem& problem, const Config& pins, std::size_t top, const Options& options) {
  parse_integer("top", std::to_string(top), 1, 1000);
  const ContextKeeper keeper;
  const Machine machine = machine_for_this_gpu(options);
  const Request request(launchable_family(problem.kernel), problem.settings, pins, machine);
  const Engine engine = parse_engine(options.engine);
  const Ranking ranking = request.rank({engine, Method::Enumerate, top}, Legality::Generatable);
  warn_before_measuring(machine, options);
  Tuning tuning;
  tuning.record_path = prepare_tuning_path(class_of(request, {}));

  std::vector<Trial> trials;
  trials.reserve(ranking.candidates.size());
  for (const Ranked& candidate : ranking.candidates) trials.push_back({&request.family(), candidate.values});
  const int repetitions = repetitions_of(options);
  Bench bench;
  bench.compile(trials, [&](std::size_t done, std::size_t total) {
    report_progress(options, "compiling", done, total);
  });
  const BenchResult heat = bench.run(trials, {repetitions, machine.conditions, false});
  for (std::size_t i = 0; i < trials.size(); ++i) {
    Validation& candidate = tuning.candidates.emplace_back();
    candidate.prediction = request.describe(ranking.candidates[i], engine);
    record_result(bench, heat, i, candidate);
  }

  const std::size_t chosen = choose_winner(tuning.candidates);
  const BenchResult rematch = bench.run({trials[chosen]}, {repetitions, machine.conditions});
  warn_of_gaps(bench, rematch, options);
  tuning.winner_rank = chosen + 1;
  tuning.winner.prediction = tuning.candidates[chosen].prediction;
  record_result(bench, rematch, 0, tuning.winner);
  if (!tuning.winner.correct)
    throw CheckFailed("the winner failed when it ran again: " + tuning.winner.fault);
  save_winner(tuning.record_path, tuning.winner);
  return tuning;
}

}  // namespace wsmodel
