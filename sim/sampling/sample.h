#pragma once

#include <span>
#include <vector>

#include "base/parallel.h"
#include "model/machine/machine.h"
#include "sim/sampling/plan.h"

namespace wsmodel::sim {

/// Uneven work of the whole kernel that a miniature does not run, in the role that has most of it.
struct LeftOutWork {
  int role = 0;
  /// That of the mean CTA, and what the busiest one has beyond the mean.
  double burst_cycles = 0;
  double tail_cycles = 0;
};

/// What of a kernel two miniatures have, and how much of it.
struct Shares {
  bool are_of_steps;
  double larger;
  double smaller;

  /// A sum over the whole is the larger one's, and this many times its lead over the smaller one's.
  [[nodiscard]] double reach() const { return larger > smaller ? (1 - larger) / (larger - smaller) : 0; }
};

/// Miniatures of a kernel: some of its waves, with some of their steps.
struct Miniatures {
  /// The outer list goes by the share of waves, and the inner by that of steps. Each has two entries, the
  /// larger first, or one if all of them run.
  std::vector<std::vector<Plan>> plans;
  RolePrograms programs;
  LeftOutWork left_out{};
};

/// Calls `run` on each plan, side by side, and then `grow` on pairs of results and their `Shares`.
template <class Run, class Grow>
auto of_whole_kernel(std::span<const std::vector<Plan>> plans, const Run& run, const Grow& grow) {
  const std::size_t each = plans.front().size();
  std::vector<decltype(run(plans[0][0]))> results(plans.size() * each);
  parallel_for(results.size(), [&](std::size_t i) { results[i] = run(plans[i / each][i % each]); });
  // The share of the steps differs a little between the two samples of waves, so the steps go first.
  const auto with_whole_loops = [&](std::size_t i) {
    return grow(results[i * each], results[(i + 1) * each - 1],
                Shares{true, plans[i].front().step_share, plans[i].back().step_share});
  };
  return grow(with_whole_loops(0), with_whole_loops(plans.size() - 1),
              Shares{false, plans.front().front().item_share, plans.back().front().item_share});
}

/// For results that are lists of sums.
inline std::vector<double> grown(std::vector<double> sums, const std::vector<double>& smaller,
                                 Shares shares) {
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += shares.reach() * (sums[i] - smaller[i]);
  return sums;
}

/// The whole kernel if it costs no more to simulate than `budget` steps of a plain GEMM's CTA, and otherwise
/// miniatures that together cost about that.
Miniatures sample_kernel(const Pipeline& pipeline, const Values& values, const Machine& machine, Int budget,
                         bool may_thin_loops);

/// About what those miniatures cost, in the same unit. The smallest that are still true may exceed `budget`.
double sample_effort(const Pipeline& pipeline, const Values& values, Int budget, bool may_thin_loops);

}  // namespace wsmodel::sim
