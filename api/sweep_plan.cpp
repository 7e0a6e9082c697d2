#include "api/sweep_plan.h"

#include <set>

#include "model/conditions.h"
#include "model/parallel.h"
#include "sim/protocol.h"

namespace wsmodel {
namespace {

using Rows = std::vector<SweepRow>;

SweepRow refused_row(const SweptProblem& swept, const Config& pins, Origin origin,
                     const std::string& reason) {
  SweepRow row;
  Prediction& prediction = row.result.prediction;
  prediction.problem = swept.problem;
  prediction.config = pins;
  prediction.l2 = l2_name(swept.machine.conditions);
  prediction.regime = regime_name(swept.machine.conditions);
  row.status = reason;
  row.origin = origin;
  return row;
}

/// Leaves the random rows without a prediction, so that all cores can share them.
Rows pick_rows(const SweptProblem& swept, const SweepEntry& entry, const Config& pins, Engine engine,
               Legality least) {
  const Request request(*swept.family, entry.problem.settings, pins, swept.machine);
  const Origin origin = entry.best > 0 ? Origin::Best : entry.random > 0 ? Origin::Random : Origin::Grid;
  Rows rows;
  try {
    // This throws if nothing is legal, and otherwise shows which rules can be met.
    const bool wants_best = entry.best > 0 || entry.random == 0;
    const Ranking ranking = request.rank(
        {wants_best ? engine : Engine::Analytic, Method::Enumerate, std::max<std::size_t>(1, entry.best)},
        least);
    std::vector<Values> taken;
    for (std::size_t i = 0; wants_best && i < ranking.candidates.size(); ++i) {
      const Ranked& candidate = ranking.candidates[i];
      SweepRow& row = rows.emplace_back(SweepRow{{}, candidate.values, entry.best > 0 ? i + 1 : 0});
      row.result.prediction = request.describe(candidate.values, engine, candidate.estimate);
      row.origin = origin;
      taken.push_back(candidate.values);
    }
    std::mt19937_64 random =
        generator_for(entry.seed, request.family().pipeline, ranking.candidates.front().values);
    for (const Values& values : request.draw(entry.random, random, ranking.legality, taken))
      rows.push_back({.result = {}, .values = values, .origin = Origin::Random});
  } catch (const Error& refusal) {
    rows.push_back(refused_row(swept, pins, origin, refusal.what()));
  }
  return rows;
}

/// One combination of an entry's pins.
struct GridPoint {
  std::size_t problem;
  const SweepEntry* entry;
  const Config* pins;
  Rows rows{};
};

bool continues(const SweptProblem& swept, const SweepEntry& entry, Conditions conditions) {
  return swept.problem.kernel == entry.problem.kernel && swept.problem.settings == entry.problem.settings &&
         swept.machine.conditions == conditions && swept.baseline == entry.baseline;
}

void predict_remaining(std::vector<SweptProblem>& problems, Engine engine, const Options& options) {
  std::vector<std::pair<const SweptProblem*, SweepRow*>> remaining;
  for (SweptProblem& swept : problems) {
    for (SweepRow& row : swept.rows) {
      if (row.values && row.result.prediction.engine.empty()) remaining.emplace_back(&swept, &row);
    }
  }
  parallel_for(
      remaining.size(),
      [&](std::size_t i) { predict_row(*remaining[i].first, engine, *remaining[i].second); },
      [&](std::size_t done, std::size_t total) { report_progress(options, "predicting", done, total); });
}

}  // namespace

std::mt19937_64 generator_for(std::uint64_t seed, const Pipeline& pipeline, const Values& values) {
  std::vector<Int> words = {static_cast<Int>(seed), static_cast<Int>(seed >> 32)};
  for (const int slot : pipeline.slots_of(SymbolKind::Size)) words.push_back(values[slot]);
  std::seed_seq sequence(words.begin(), words.end());
  return std::mt19937_64(sequence);
}

std::vector<const SweepRow*> rows_of(const std::vector<SweptProblem>& problems) {
  std::vector<const SweepRow*> rows;
  for (const SweptProblem& swept : problems) {
    for (const SweepRow& row : swept.rows) rows.push_back(&row);
  }
  return rows;
}

void predict_row(const SweptProblem& swept, Engine engine, SweepRow& row) {
  if (!row.values) return;
  const Values values = *row.values;
  const Request request(*swept.family, swept.problem.settings, {}, swept.machine);
  try {
    if (swept.family->is_from_file() && engine != Engine::Sim)
      sim::check_protocol(swept.family->pipeline, values);
    row.result.prediction = request.describe(values, engine, estimate(engine, request.subject(), values));
  } catch (const Error& refusal) {
    row = refused_row(swept, settings_of(request.family().pipeline, SymbolKind::Knob, values), row.origin,
                      refusal.what());
  }
}

std::vector<SweptProblem> plan_sweep(const std::vector<SweepEntry>& entries, const Machine& machine,
                                     Legality least, const Options& options) {
  const Engine engine = parse_engine(options.engine);
  std::vector<SweptProblem> problems;
  std::vector<GridPoint> points;
  for (const SweepEntry& entry : entries) {
    check_engine(*entry.family, engine);
    if (least == Legality::Generatable) check_generatable(*entry.family);
    const Conditions conditions = {entry.warm_l2.value_or(machine.conditions.warm_l2),
                                   entry.sustained.value_or(machine.conditions.sustained)};
    if (problems.empty() || !continues(problems.back(), entry, conditions))
      problems.push_back({entry.family, entry.problem, under(conditions, machine), entry.baseline});
    for (const Config& pins : entry.grid) points.push_back({problems.size() - 1, &entry, &pins});
  }
  parallel_for(
      points.size(),
      [&](std::size_t i) {
        GridPoint& point = points[i];
        point.rows = pick_rows(problems[point.problem], *point.entry, *point.pins, engine, least);
      },
      [&](std::size_t done, std::size_t total) { report_progress(options, "solving", done, total); });

  std::set<Values> taken;
  for (GridPoint& point : points) {
    Rows& rows = problems[point.problem].rows;
    if (rows.empty()) taken.clear();
    const bool has_legal_config = !point.rows.empty() && point.rows.front().values;
    if (point.entry->climb > 0 && has_legal_config)
      problems[point.problem].climbs.push_back({*point.pins, point.entry->climb, point.entry->seed});
    for (SweepRow& row : point.rows) {
      if (!row.values || taken.insert(*row.values).second) rows.push_back(std::move(row));
    }
  }
  predict_remaining(problems, engine, options);
  return problems;
}

}  // namespace wsmodel
