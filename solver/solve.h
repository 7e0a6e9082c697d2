#pragma once

#include <vector>

#include "solver/engines.h"
#include "solver/search.h"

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
  Goal goal = Goal::Time;
  /// On the closed form's time, and on the engine's.
  double closed_form_budget_us = unlimited_us;
  double budget_us = unlimited_us;
  /// Gets Z3's last query.
  std::string* smt2 = nullptr;
  /// Otherwise the times may be a screening's, which is enough for a caller that reports none.
  bool refines = true;
  /// Whether a launch waits for the pick.
  bool is_urgent = false;
};

/// How many configs a launch simulates, where the closed form suits its kernel.
constexpr std::size_t brief_contenders = 3;

struct Ranked {
  Values values;
  double objective_us;
  Estimate estimate;
  Int smem_bytes = 0;
};

struct Ranking {
  /// Best first, and on a front, smallest first. Empty if no config is legal.
  std::vector<Ranked> candidates;
  /// The closed form's least objective, and whether it is proved to be so.
  double objective_us = 0;
  bool optimal = true;
  std::size_t configs_scored = 0;
  /// The rules that the candidates meet.
  Legality legality = Legality::Advised;
  double budget_us = unlimited_us;
  /// As `Search` has them.
  std::size_t faulty = 0;
  std::string first_fault{};
};

/// On a front, `top` counts from the smallest.
Ranking rank_configs(const Subject& subject, const Space& space, const Query& query);

}  // namespace wsmodel
