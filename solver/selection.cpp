#include "solver/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/pending/disjoint_sets.hpp>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include "solver/encoder.h"

namespace wsmodel {
namespace {

using Row = std::vector<double>;
using Set = std::vector<std::size_t>;
using Clock = std::chrono::steady_clock;

double sum_of(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }

/// What a candidate would save on the shapes' prices.
double gain_of(const Row& costs, const Row& prices) {
  // Sums that do not wait for each other run in vector registers.
  std::array<double, 8> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= prices.size(); i += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane)
      sums[lane] += prices[i + lane] - std::min(prices[i + lane], costs[i + lane]);
  }
  for (; i < prices.size(); ++i) sums[0] += std::max(0.0, prices[i] - costs[i]);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// A linear bound under the cost of any set of the candidates: `base` less its members' gains. It holds for
/// any `prices`, as a shape costs at least its price less what each member would save on that.
struct Cut {
  double base;
  /// In the candidates' order.
  Row gains;

  Cut(const CostTable& costs, const Set& candidates, const Row& prices) : base(sum_of(prices)) {
    gains.reserve(candidates.size());
    for (const std::size_t j : candidates) gains.push_back(gain_of(costs[j], prices));
  }
};

/// The sets that have all of `taken`, and their other members from `open`.
struct Branch {
  Set taken;
  Set open;
  Row prices;
};

class Selector {
 public:
  Selector(CostTable costs, std::size_t count)
      : costs_(std::move(costs)), count_(std::min(count, costs_.size())), all_(costs_.size()) {
    std::iota(all_.begin(), all_.end(), 0);
    // A shape that is left out costs more than all the others can.
    for (std::size_t i = 0; i < costs_.front().size(); ++i) {
      double dearest = 0;
      for (const Row& row : costs_) dearest = std::isfinite(row[i]) ? std::max(dearest, row[i]) : dearest;
      penalty_ += 2 * dearest;
    }
    for (Row& row : costs_) {
      for (double& cost : row) cost = std::min(cost, penalty_);
    }
    Set set;
    while (set.size() < count_) set.push_back(best_addition(set));
    improve(set);
  }

  [[nodiscard]] Selection result(bool optimal) const {
    if (best_cost_ >= penalty_) return {best_, unlimited_us, optimal};
    return {best_, best_cost_, optimal, optimal ? best_cost_ : std::min(least_cost_, best_cost_)};
  }

  bool prove(const Query& query) {
    deadline_ = Clock::now() +
                std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(query.timeout_s));
    Branch root = {{}, all_, served_by(best_)};
    if (query.method != Method::Smt) return narrow(root, 0);
    // Z3 meets one set after another, so it gets few candidates.
    constexpr std::size_t most_spare = 8;
    const bool is_narrow = narrow(root, count_ + most_spare);
    return prove_by_smt(root.open, root.prices, query.smt2) && is_narrow;
  }

 private:
  /// What a set must beat, with room for rounding.
  [[nodiscard]] double bar() const { return best_cost_ * (1 - 1e-9); }

  [[nodiscard]] Row served_by(const Set& set) const {
    Row least(costs_.front().size(), penalty_);
    for (const std::size_t j : set) {
      for (std::size_t i = 0; i < least.size(); ++i) least[i] = std::min(least[i], costs_[j][i]);
    }
    return least;
  }

  bool consider(const Set& set) {
    const double cost = sum_of(served_by(set));
    if (!best_.empty() && cost >= bar()) return false;
    best_ = set;
    best_cost_ = cost;
    return true;
  }

  [[nodiscard]] std::size_t best_addition(const Set& set) const {
    Row gains = Cut(costs_, all_, served_by(set)).gains;
    for (const std::size_t member : set) gains[member] = -1;
    return std::max_element(gains.begin(), gains.end()) - gains.begin();
  }

  /// Exchanges each member in turn, until a round changes nothing.
  void improve(Set set) {
    double cost = sum_of(served_by(set));
    for (std::size_t unchanged = 0; unchanged < set.size();) {
      set.erase(set.begin());
      set.push_back(best_addition(set));
      const double before = std::exchange(cost, sum_of(served_by(set)));
      unchanged = cost < before * (1 - 1e-9) ? 0 : unchanged + 1;
    }
    consider(set);
  }

  /// Sorts the open candidates by their gain, and drops those that the bound keeps out of any cheaper set.
  /// Returns the bound.
  double sift(Branch& branch) const {
    const std::size_t missing = count_ - branch.taken.size();
    const Cut cut(costs_, branch.open, branch.prices);
    std::vector<std::pair<double, std::size_t>> ranked;
    ranked.reserve(branch.open.size());
    for (std::size_t place = 0; place < branch.open.size(); ++place)
      ranked.emplace_back(cut.gains[place], branch.open[place]);
    std::sort(ranked.begin(), ranked.end(), std::greater<>());
    double without_last = cut.base;
    for (std::size_t place = 0; place + 1 < missing; ++place) without_last -= ranked[place].first;
    branch.open.clear();
    for (const auto& [gain, j] : ranked) {
      if (branch.open.size() < missing || without_last - gain < bar()) branch.open.push_back(j);
    }
    return without_last - ranked[missing - 1].first;
  }

  /// Moves the prices of shapes that `set` does not serve exactly once, so that the bound would rise by
  /// `rise` if it were linear. Returns false if none can move.
  bool step(const Set& set, const Row& most, double rise, Row& slope, Row& prices) const {
    // Steps that remember the earlier ones zigzag less.
    constexpr double memory = 0.7;
    Row fresh(prices.size(), 1);
    for (const std::size_t j : set) {
      for (std::size_t i = 0; i < prices.size(); ++i) fresh[i] -= costs_[j][i] < prices[i] ? 1 : 0;
    }
    // Shapes differ in cost by orders of magnitude, and so must their steps.
    const Row scale = served_by(best_);
    double norm = 0;
    for (std::size_t i = 0; i < prices.size(); ++i) {
      slope[i] = memory * slope[i] + (prices[i] < most[i] ? fresh[i] : std::min(fresh[i], 0.0));
      norm += scale[i] * slope[i] * slope[i];
    }
    if (norm == 0) return false;
    for (std::size_t i = 0; i < prices.size(); ++i)
      prices[i] = std::min(most[i], prices[i] + rise / norm * scale[i] * slope[i]);
    return true;
  }

  /// Lagrangian relaxation of "each shape is served once", by subgradient steps. Returns whether the bound
  /// leaves the branch a chance.
  bool tighten(Branch& branch, int rounds) {
    constexpr int patience = 25;
    const Row most = served_by(branch.taken);
    Row& prices = branch.prices;
    for (std::size_t i = 0; i < prices.size(); ++i) prices[i] = std::min(prices[i], most[i]);
    Row tightest = prices;
    Row slope(prices.size());
    double highest = -unlimited_us;
    double stride = 1;
    for (int round = 0, stale = 0; round < rounds && stride > 1e-4 && Clock::now() < deadline_; ++round) {
      const double bound = sift(branch);
      Set set = branch.taken;
      std::copy_n(branch.open.begin(), count_ - set.size(), std::back_inserter(set));
      if (consider(set)) improve(set);
      if (bound >= bar()) return false;
      if (bound > highest) {
        highest = bound, tightest = prices, stale = 0;
      } else if (++stale == patience) {
        if (branch.taken.empty()) improve(set);
        stride /= 2, stale = 0;
      }
      if (!step(set, most, stride * (best_cost_ - bound), slope, prices)) break;
    }
    prices = tightest;
    const double bound = sift(branch);
    if (branch.taken.empty()) least_cost_ = std::max(least_cost_, bound);
    return bound < bar();
  }

  /// Branch and bound: searches the sets with the likeliest candidate, and drops it, until `few` are left or
  /// none has a chance. Returns false if time ran out.
  bool narrow(Branch& branch, std::size_t few) {
    const std::size_t missing = count_ - branch.taken.size();
    if (missing == 0) return consider(branch.taken), true;
    // Later prices start near their goal.
    constexpr int first_rounds = 1500;
    constexpr int later_rounds = 100;
    for (int rounds = branch.taken.empty() ? first_rounds : later_rounds; branch.open.size() >= missing;
         rounds = later_rounds) {
      if (!tighten(branch, rounds) || branch.open.size() <= few) return true;
      if (Clock::now() > deadline_) return false;
      Branch with_it = branch;
      with_it.taken.push_back(branch.open.front());
      branch.open.erase(branch.open.begin());
      with_it.open = branch.open;
      if (!narrow(with_it, 0)) return false;
    }
    return true;
  }

  /// Z3 proposes a set that every cut leaves a chance. That is scored, and gives a cut that rules it out.
  bool prove_by_smt(const Set& candidates, const Row& first_prices, std::string* smt2) {
    z3::context context;
    z3::solver solver(context, "QF_FD");
    leave_signals_alone(solver);
    z3::expr_vector chosen(context);
    for (const std::size_t j : candidates)
      chosen.push_back(context.bool_const(fmt::format("kernel{}", j).c_str()));
    // The first solver simplifies what it is given, as far as to `false`.
    z3::solver record(context, z3::solver::simple());
    const auto demand = [&](const z3::expr& holds) {
      solver.add(holds);
      if (smt2 != nullptr) record.add(holds);
    };
    demand(z3::atmost(chosen, count_) && z3::atleast(chosen, count_));
    const auto add = [&](const Cut& cut) {
      // Gains round up, so nothing good is cut off.
      constexpr int resolution = 100'000;
      const double needed = cut.base - bar();
      if (needed <= 0) return;
      std::vector<int> weights;
      for (const double gain : cut.gains)
        weights.push_back(static_cast<int>(std::ceil(std::min(1.0, gain / needed) * resolution)));
      demand(z3::pbge(chosen, weights.data(), resolution));
    };
    std::vector<Cut> cuts = {Cut(costs_, candidates, first_prices),
                             Cut(costs_, candidates, served_by(best_))};
    std::for_each(cuts.begin(), cuts.end(), add);

    z3::check_result answer = z3::unknown;
    for (Clock::duration left; (left = deadline_ - Clock::now()).count() > 0; answer = z3::unknown) {
      context.set("timeout", 1 + static_cast<int>(
                                     std::min(std::chrono::duration<double, std::milli>(left).count(), 1e9)));
      if ((answer = solver.check()) != z3::sat) break;
      const z3::model model = solver.get_model();
      Set set;
      z3::expr_vector members(context);
      for (int j = 0; j < std::ssize(candidates); ++j) {
        if (model.eval(chosen[j], true).is_true()) set.push_back(candidates[j]), members.push_back(chosen[j]);
      }
      demand(!z3::mk_and(members));
      cuts.emplace_back(costs_, candidates, served_by(set));
      std::for_each(consider(set) ? cuts.begin() : cuts.end() - 1, cuts.end(), add);
    }
    if (smt2 != nullptr)
      *smt2 = "; Is there a set of kernels that the bounds leave a chance to beat the one chosen?\n" +
              record.to_smt2();
    return answer == z3::unsat;
  }

  CostTable costs_;
  std::size_t count_;
  Set all_;
  double penalty_ = 0;
  Set best_;
  double best_cost_ = unlimited_us;
  /// No set that beats `best_` costs less.
  double least_cost_ = 0;
  Clock::time_point deadline_;
};

}  // namespace

std::size_t count_kinds(const CostTable& costs) {
  const std::size_t shapes = costs.front().size();
  boost::disjoint_sets_with_storage<> kinds(shapes);
  for (const Row& row : costs) {
    std::optional<std::size_t> first;
    for (std::size_t i = 0; i < shapes; ++i) {
      if (!std::isfinite(row[i])) continue;
      if (!first) first = i;
      kinds.union_set(*first, i);
    }
  }
  std::size_t count = 0;
  for (std::size_t i = 0; i < shapes; ++i) count += kinds.find_set(i) == i ? 1 : 0;
  return count;
}

Selection select_quickly(const CostTable& costs, std::size_t count) {
  return Selector(costs, count).result(false);
}

Selection select_best(const CostTable& costs, std::size_t count, const Query& query) {
  Selector selector(costs, count);
  // With at most one candidate for each kind, the exchanges have tried them all, and the bounds are slow to
  // show it.
  const bool optimal = (query.smt2 == nullptr && count <= count_kinds(costs)) || selector.prove(query);
  return selector.result(optimal);
}

}  // namespace wsmodel
