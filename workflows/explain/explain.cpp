#include "workflows/explain/explain.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/parallel.h"
#include "model/machine/conditions.h"
#include "sim/protocol/protocol.h"
#include "workflows/explain/neighbours.h"

namespace wsmodel {
namespace {

Settings differences(const Settings& before, const Settings& after) {
  Settings changed;
  std::set_difference(after.begin(), after.end(), before.begin(), before.end(),
                      std::inserter(changed, changed.end()));
  return changed;
}

/// The closed form's best for each set of knobs that a move changes, of those that gain `least_gain` by it.
std::vector<Values> promising_moves(const Request& request, const Values& current, Legality legality,
                                    Engine closed_form, std::size_t wanted, double least_gain) {
  const Space space = request.whole_space(legality);
  const double longest_us = (1 - least_gain) * estimate(closed_form, request.subject(), current).time_us;
  std::vector<std::pair<double, Values>> moves;
  for (const Values& moved : Neighbours(space).of(current)) {
    const double time_us = estimate(closed_form, request.subject(), moved).time_us;
    if (time_us <= longest_us) moves.emplace_back(time_us, moved);
  }
  std::sort(moves.begin(), moves.end());

  std::set<std::vector<int>> kinds;
  std::vector<Values> chosen;
  for (const auto& move : moves) {
    std::vector<int> knobs = space.open();
    std::erase_if(knobs, [&](int slot) { return move.second[slot] == current[slot]; });
    if (chosen.size() < wanted && !knobs.empty() && kinds.insert(knobs).second) chosen.push_back(move.second);
  }
  return chosen;
}

MeasuredComparison compare(const Request& request, const Ranked& current, const Prediction& prediction,
                           double measured_us) {
  const auto holds = [&](const Prediction& p) { return p.low_us <= measured_us && measured_us <= p.high_us; };
  const auto distance = [&](const Prediction& p) { return std::abs(std::log(p.predicted_us / measured_us)); };
  MeasuredComparison comparison = {
      measured_us, prediction.low_us ? std::optional(holds(prediction)) : std::nullopt, {}, {}};
  const Engine engine = parse_engine(prediction.engine);
  for (const Conditions conditions : {Conditions{false, false}, {true, false}, {false, true}, {true, true}}) {
    if (conditions == request.subject().machine.conditions) continue;
    const Machine machine = under(conditions, request.subject().machine);
    const Request other(request.family(), prediction.problem.settings, {}, machine);
    const Prediction& p = comparison.other_conditions.emplace_back(
        other.describe(current.values, engine, estimate(engine, other.subject(), current.values)));
    // A wider interval around much the same time explains nothing.
    if (comparison.in_interval == false && holds(p) && distance(p) < distance(prediction) / 2)
      comparison.explained_by.push_back(p);
  }
  std::stable_sort(comparison.explained_by.begin(), comparison.explained_by.end(),
                   [&](const Prediction& a, const Prediction& b) { return distance(a) < distance(b); });
  return comparison;
}

/// The first pick, unless no config is legal or sound.
std::optional<Values> first_pick(const Request& request, Engine engine, Legality least) {
  try {
    return request.rank({.engine = engine, .refines = false}, least).candidates.front().values;
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const CheckFailed&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Change> alternatives_to(const Request& request, const Ranked& current, Engine engine,
                                    std::size_t wanted, double least_gain) {
  const Family& family = request.family();
  const Prediction before = request.describe(current, engine);
  const Legality legality = before.generator_limits.empty() ? Legality::Generatable : Legality::Hardware;
  const Request open = request.unpinned();

  // The engine may disagree with the closed form's order, so it gets more than are wanted. Of a kernel so
  // long that each is slow to simulate, the closed form is taken at its word.
  constexpr double long_us = 500;
  const bool is_long = before.predicted_us >= long_us;
  const Engine closed_form = engine == Engine::Paper ? engine : Engine::Analytic;
  const std::vector<Values> moves =
      promising_moves(open, current.values, legality, closed_form, wanted + (is_long ? 1 : 5),
                      is_long ? least_gain : any_gain);
  std::vector<std::optional<Values>> configs(moves.begin(), moves.end());
  std::optional<Values> pick;
  if (request.has_pins()) pick = first_pick(open, engine, legality);
  if (pick && std::find(configs.begin(), configs.end(), pick) == configs.end()) configs.push_back(pick);
  if (family.better_layout != nullptr) {
    const Settings layout = family.better_layout(family.pipeline, current.values);
    if (!layout.empty())
      configs.push_back(first_pick(request.with_settings(layout), is_long ? closed_form : engine, legality));
  }

  std::vector<std::optional<Change>> changes(configs.size());
  parallel_for(configs.size(), [&](std::size_t i) {
    if (!configs[i] || *configs[i] == current.values) return;
    try {
      if (family.is_from_file()) sim::require_sound(family.pipeline, *configs[i]);
      Screened screened = screen(engine, request.subject(), *configs[i]);
      if (1 - screened.estimate.time_us / before.predicted_us < least_gain) return;
      if (!screened.is_final) screened.estimate = estimate(engine, request.subject(), *configs[i]);
      const Prediction after = request.describe(*configs[i], engine, screened.estimate);
      changes[i] = {differences(before.problem.settings, after.problem.settings),
                    differences(before.config, after.config), configs[i] == pick, after,
                    1 - after.predicted_us / before.predicted_us};
    } catch (const CheckFailed&) {
      changes[i].reset();  // A change that deadlocks is no advice.
    } catch (const sim::Uncovered&) {
      changes[i].reset();
    }
  });
  std::vector<Change> found;
  for (const std::optional<Change>& change : changes) {
    if (change && change->gain >= least_gain) found.push_back(*change);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const Change& a, const Change& b) { return a.gain > b.gain; });
  return found;
}

Explanation explain(const Problem& problem, const Config& pins, const ExplainOptions& what,
                    const Options& options) {
  constexpr std::size_t most_changes = 100;
  constexpr double least_gain = 0.01;
  if (what.changes > most_changes) throw InputError("changes", "expected a whole number from 0 to 100");
  if (what.measured_us && !(*what.measured_us > 0 && *what.measured_us <= 1e15))
    throw InputError("measured_us", "expected a positive number of microseconds");
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  const Engine engine = parse_engine(options.engine);
  const Ranked current = request.pick(options, Legality::Hardware);

  Explanation explanation = {request.describe(current, engine), {}};
  std::vector<Change>& changes = explanation.changes;
  // No config of a built-in kernel beats the floor.
  const Prediction& p = explanation.prediction;
  const bool has_room = request.family().is_from_file() || p.floor_us <= (1 - least_gain) * p.predicted_us;
  if (what.changes > 0 && has_room)
    changes = alternatives_to(request, current, engine, what.changes, least_gain);
  if (changes.size() > what.changes) changes.resize(what.changes);
  if (what.measured_us)
    explanation.measured = compare(request, current, explanation.prediction, *what.measured_us);
  return explanation;
}

}  // namespace wsmodel
