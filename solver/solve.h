#pragma once

#include <vector>

#include "solver/engines.h"
#include "solver/space.h"

namespace wsmodel {

enum class Method : std::uint8_t { Smt, Enumerate };

struct Query {
  /// Ranks the short list. `paper` is also its own objective; the others search on `analytic`.
  Engine engine = Engine::Sim;
  Method method = Method::Enumerate;
  std::size_t top = 1;
  double timeout_s = 60;
  /// Gets (done, total) while a long list is re-ranked.
  std::function<void(std::size_t, std::size_t)> on_progress{};
};

struct Ranked {
  Values values;
  double objective_us;
  Estimate estimate;
};

struct Ranking {
  /// Fastest first. Empty if no config is legal.
  std::vector<Ranked> candidates;
  /// The least closed-form time, and whether it is proved to be so.
  double objective_us = 0;
  bool optimal = true;
  std::size_t configs_scored = 0;
  /// The rules that the candidates meet.
  Legality legality = Legality::Advised;
};

Ranking rank_configs(const Subject& subject, const Space& space, const Query& query);

}  // namespace wsmodel
