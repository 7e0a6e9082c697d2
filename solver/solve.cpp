#include "solver/solve.h"

#include <algorithm>

#include "base/parallel.h"
#include "sim/protocol/protocol.h"
#include "sim/sampling/sample.h"
#include "sim/simulate.h"
#include "solver/smt.h"

namespace wsmodel {

namespace {

bool run(Search& search, const Query& query) {
  if (query.method == Method::Enumerate) return search_by_enumeration(search), true;
  if (search_by_smt(search, std::chrono::duration<double>(query.timeout_s), query.smt2)) return true;
  // A timeout must not pass for "impossible": take any legal config from the most promising cell.
  search.rewind();
  for (std::optional<Cell> cell; !search.has_kept_any() && (cell = search.next_cell());)
    search.exhaust(*cell);
  return false;
}

/// The closed form is closest on the built-in kernels whose tiles are alike.
bool suits_closed_form(const Pipeline& pipeline) {
  return pipeline.file.empty() && !pipeline.schedule.tile_steps;
}

/// Whether the sample only has to choose among a few configs that the closed form finds nearly alike.
bool is_brief(const Subject& subject, const Query& query) {
  return query.is_urgent && suits_closed_form(subject.pipeline);
}

/// How many of the closed form's best the simulator can compare within a few seconds, or `briefly`,
/// within a few tenths of one.
std::size_t affordable_count(const Subject& subject, const std::vector<Scored>& list, bool briefly) {
  constexpr std::size_t fewest = 2;
  constexpr double budgets = 12;
  const Int budget = screening_steps(briefly);
  double effort = 0;
  for (std::size_t count = 0; count < list.size(); ++count) {
    effort += sim::sample_effort(subject.pipeline, list[count].values, budget, true);
    if (count >= fewest && effort > budgets * static_cast<double>(budget)) return count;
  }
  return list.size();
}

/// Leaves the `top` that a screening finds fastest in `list`, and returns their estimates.
std::vector<Estimate> keep_fastest(std::vector<Scored>& list, const Subject& subject, const Query& query) {
  const std::size_t top = std::min(query.top, list.size());
  const bool briefly = is_brief(subject, query);
  std::vector<std::pair<Screened, Scored>> all(std::max(top, affordable_count(subject, list, briefly)));
  parallel_for(all.size(), [&](std::size_t i) {
    all[i] = {screen(Engine::Sim, subject, list[i].values, briefly), list[i]};
  });
  std::stable_sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return a.first.estimate.time_us < b.first.estimate.time_us;
  });
  list.resize(top);
  std::vector<Estimate> estimates(top);
  parallel_for(top, [&](std::size_t i) {
    const Screened& screened = all[i].first;
    list[i] = all[i].second;
    estimates[i] = screened.is_final || !query.refines ? screened.estimate
                                                       : estimate(Engine::Sim, subject, list[i].values);
  });
  return estimates;
}

/// A config that just misses the closed form's front may be the fastest of all by a finer engine.
void add_fastest(std::vector<Ranked>& front, const Subject& subject, const Space& space, const Query& query,
                 std::size_t count) {
  const Query by_time = {query.engine, Method::Enumerate, count, query.timeout_s};
  std::vector<Ranked> all = rank_configs(subject, space, by_time).candidates;
  std::erase_if(all, [&](const Ranked& config) { return config.estimate.time_us > query.budget_us; });
  all.insert(all.begin(), front.begin(), front.end());
  std::stable_sort(all.begin(), all.end(), [](const Ranked& a, const Ranked& b) {
    return std::pair{a.smem_bytes, a.estimate.time_us} < std::pair{b.smem_bytes, b.estimate.time_us};
  });
  front.clear();
  for (const Ranked& config : all) {
    const bool is_faster = front.empty() || config.estimate.time_us < front.back().estimate.time_us;
    if (is_faster && front.size() < query.top) front.push_back(config);
  }
}

}  // namespace

Ranking rank_configs(const Subject& subject, const Space& space, const Query& query) {
  // A finer engine may prefer any of the closed form's best few.
  const bool reranks = query.engine == Engine::Sim || query.engine == Engine::Ode;
  const std::size_t contenders = !reranks                              ? 1
                                 : is_brief(subject, query)            ? brief_contenders
                                 : suits_closed_form(subject.pipeline) ? 8
                                                                       : 16;
  Search search(subject, space,
                {query.engine, std::max(query.top, contenders), query.goal, query.closed_form_budget_us});

  Ranking ranking;
  ranking.budget_us = query.budget_us;
  ranking.optimal = run(search, query);
  ranking.configs_scored = search.scored();
  // A generated protocol is expected to be sound, so only the screening's winners get the slow check.
  const bool checks_last = query.engine == Engine::Sim && query.goal == Goal::Time &&
                           query.top < contenders && sim::is_generated(subject.pipeline);
  std::vector<Scored> list = checks_last ? search.listed() : search.results();
  ranking.faulty = search.faulty();
  ranking.first_fault = search.first_fault();
  if (list.empty()) return ranking;
  ranking.objective_us = (query.goal == Goal::Front ? list.back() : list.front()).objective_us;

  // For the other goals, the engine may stop long before the list's end.
  std::vector<Estimate> estimates;
  if (query.engine == Engine::Sim && query.goal == Goal::Time &&
      (query.top < list.size() || !query.refines)) {
    estimates = keep_fastest(list, subject, query);
  } else if (query.goal == Goal::Time || query.top >= list.size()) {
    const bool is_long = reranks && list.size() > 4 * contenders && query.top >= list.size();
    estimates.resize(list.size());
    parallel_for(
        estimates.size(),
        [&](std::size_t i) { estimates[i] = estimate(query.engine, subject, list[i].values); },
        is_long ? query.on_progress : nullptr);
  }

  parallel_for(checks_last ? list.size() : 0, [&](std::size_t i) {
    if (!search.is_confirmed(list[i].values)) sim::require_sound(subject.pipeline, list[i].values);
  });

  std::vector<Ranked>& candidates = ranking.candidates;
  for (std::size_t i = 0; i < list.size() && (query.goal == Goal::Time || candidates.size() < query.top);
       ++i) {
    const Estimate predicted =
        i < estimates.size() ? estimates[i] : estimate(query.engine, subject, list[i].values);
    const bool is_beaten = query.goal == Goal::Front && !candidates.empty() &&
                           candidates.back().estimate.time_us <= predicted.time_us;
    if (predicted.time_us <= query.budget_us && !is_beaten)
      candidates.push_back({list[i].values, list[i].objective_us, predicted, list[i].smem_bytes});
  }
  if (query.goal == Goal::Front && reranks && query.top > list.size())
    add_fastest(candidates, subject, space, query, contenders);
  if (query.goal != Goal::Time) return ranking;
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Ranked& a, const Ranked& b) { return a.estimate.time_us < b.estimate.time_us; });
  if (candidates.size() > query.top) candidates.resize(query.top);
  return ranking;
}

}  // namespace wsmodel
