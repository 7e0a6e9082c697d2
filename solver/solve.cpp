#include "solver/solve.h"

#include <algorithm>

#include "solver/smt.h"

namespace wsmodel {

Ranking rank_configs(const Subject& subject, const Space& space, const Query& query) {
  // A finer engine may prefer any of the closed form's best few.
  const bool reranks = query.engine == Engine::Sim || query.engine == Engine::Ode;
  const std::size_t contenders = reranks ? 8 : 1;
  Search search(subject, space, query.engine, std::max(query.top, contenders));

  Ranking ranking;
  if (query.method == Method::Smt) {
    ranking.optimal = search_by_smt(search, std::chrono::duration<double>(query.timeout_s));
    // A timeout must not pass for "impossible": take any legal config from the most promising cell.
    if (!ranking.optimal && search.scored() == 0) {
      search.rewind();
      for (std::optional<Cell> cell; search.scored() == 0 && (cell = search.next_cell());)
        search.exhaust(*cell);
    }
  } else {
    search_by_enumeration(search);
  }
  ranking.configs_scored = search.scored();

  std::vector<Ranked>& candidates = ranking.candidates;
  const std::vector<Scored> list = search.short_list();
  for (const Scored& scored : list) {
    candidates.push_back(
        {scored.values, scored.objective_us, estimate(query.engine, subject, scored.values)});
    if (reranks && query.on_progress && list.size() > 4 * contenders)
      query.on_progress(candidates.size(), list.size());
  }
  if (candidates.empty()) return ranking;
  ranking.objective_us = candidates.front().objective_us;
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Ranked& a, const Ranked& b) { return a.estimate.time_us < b.estimate.time_us; });
  if (candidates.size() > query.top) candidates.resize(query.top);
  return ranking;
}

}  // namespace wsmodel
