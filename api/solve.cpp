#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "workflows/query.h"
#include "workflows/request.h"

namespace wsmodel {
namespace {

Goal goal_of(const SolveOptions& search) {
  const std::string name = replace_all(search.minimize, "-", "_");
  if (search.pareto && name != "time")
    throw InputError("pareto", "lists time against shared memory, so it goes without minimize");
  if (search.pareto || name == "smem_bytes" || name == "smem") return Goal::Front;
  if (name == "math_wait") return Goal::MathWait;
  if (name == "time") return Goal::Time;
  throw InputError("minimize", "expected time, math_wait or smem_bytes, not " + quote(search.minimize));
}

/// Over the fastest config's time, unless a budget in microseconds is given.
std::optional<double> slack_of(const SolveOptions& search, Goal goal) {
  if (search.budget_us && search.budget_percent) throw InputError("budget_percent", "goes without budget_us");
  if (search.budget_us && !(*search.budget_us > 0 && *search.budget_us <= 1e15))
    throw InputError("budget_us", "expected a positive number of microseconds");
  if (search.budget_percent && !(*search.budget_percent >= 0 && *search.budget_percent <= 1e9))
    throw InputError("budget_percent", "expected a number that is 0 or more");
  if (search.budget_percent) return *search.budget_percent / 100;
  constexpr double usual_slack = 0.05;
  return search.budget_us || goal == Goal::Time || search.pareto ? std::nullopt : std::optional(usual_slack);
}

/// The best for `goal` within a budget, which is set from the fastest config.
Ranking rank_within_budget(const Request& request, Query query, Goal goal, const SolveOptions& search,
                           Legality least) {
  const std::optional<double> slack = slack_of(search, goal);
  if (!slack && !search.budget_us) {
    query.goal = goal;
    return request.rank(query, least);
  }
  Query first = query;
  if (goal != Goal::Time) first.top = 1;
  Ranking fastest = request.rank(first, least);
  const Ranked best = fastest.candidates.front();
  query.budget_us = slack ? best.estimate.time_us * (1 + *slack) : *search.budget_us;
  if (best.estimate.time_us > query.budget_us) {
    throw InputError("budget_us", fmt::format("no config is that fast; the fastest takes {:.2f} us",
                                              best.estimate.time_us));
  }
  if (goal == Goal::Time) {
    std::erase_if(fastest.candidates,
                  [&](const Ranked& each) { return each.estimate.time_us > query.budget_us; });
    fastest.budget_us = query.budget_us;
    return fastest;
  }
  // The closed form is held to the same margin over that config as the engine is.
  query.closed_form_budget_us = query.budget_us * (best.objective_us / best.estimate.time_us) * (1 + 1e-12);
  query.goal = goal;
  Ranking ranking = rank_configs(request.subject(), request.space(fastest.legality), query);
  ranking.optimal = ranking.optimal && fastest.optimal;
  if (ranking.candidates.empty()) ranking.candidates = {best};
  return ranking;
}

}  // namespace

Solution solve(const Problem& problem, const Config& pins, const SolveOptions& search,
               const Options& options) {
  const Machine machine = machine_for(options);
  Request request(problem, pins, machine);
  std::string smt2;
  Query query = query_for(search, options, smt2);
  const Goal goal = goal_of(search);
  if (goal == Goal::MathWait && query.engine == Engine::Paper)
    throw InputError("minimize", "the paper engine has no math_wait");
  if (search.pareto) query.top = std::numeric_limits<std::size_t>::max();
  request.require(search.requirements, goal == Goal::Front);

  const auto save_query = [&] {
    if (!smt2.empty()) write_text_file(search.smt2_path, smt2);
  };
  Ranking ranking;
  try {
    ranking = rank_within_budget(request, query, goal, search, request.least_for_solving());
  } catch (const InputError&) {
    save_query();
    throw;
  }
  save_query();
  if (search.pareto) std::reverse(ranking.candidates.begin(), ranking.candidates.end());
  request.vouch_for(ranking, options);

  Solution solution = {{}, ranking.objective_us, ranking.optimal, ranking.configs_scored};
  for (const Ranked& candidate : ranking.candidates)
    solution.candidates.push_back(request.describe(candidate, query.engine));
  solution.minimized = search.pareto            ? "pareto"
                       : goal == Goal::Front    ? "smem_bytes"
                       : goal == Goal::MathWait ? "math_wait"
                                                : "time";
  if (ranking.budget_us < unlimited_us) solution.budget_us = ranking.budget_us;
  return solution;
}

}  // namespace wsmodel
