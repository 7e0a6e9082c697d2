#include "solver/selection.h"

#include <cmath>
#include <numeric>
#include <random>

#include "tests/support.h"

namespace wsmodel::test {
namespace {

/// A candidate suits the shapes near its own, but for some ragged edges.
CostTable random_costs(std::size_t candidates, std::size_t shapes, unsigned seed) {
  std::mt19937 random(seed);
  const auto share = [&] { return static_cast<double>(random() % 1000) / 1000; };
  std::vector<std::pair<double, double>> places(shapes);
  for (auto& place : places) place = {share(), share()};
  CostTable costs(candidates);
  for (std::vector<double>& row : costs) {
    const std::pair own = {share(), share()};
    for (const auto& [x, y] : places)
      row.push_back(1 + std::hypot(x - own.first, y - own.second) + share() / 2);
  }
  return costs;
}

double cheapest_four(const CostTable& costs) {
  std::vector<bool> is_in(costs.size());
  std::fill_n(is_in.begin(), 4, true);
  double least = unlimited_us;
  do {
    std::vector<double> served(costs.front().size(), unlimited_us);
    for (std::size_t j = 0; j < costs.size(); ++j) {
      for (std::size_t i = 0; is_in[j] && i < served.size(); ++i)
        served[i] = std::min(served[i], costs[j][i]);
    }
    least = std::min(least, std::reduce(served.begin(), served.end()));
  } while (std::prev_permutation(is_in.begin(), is_in.end()));
  return least;
}

TEST(Selection, BranchingFindsTheCheapestSetWhereExchangesDoNot) {
  int missed = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    const CostTable costs = random_costs(22, 40, seed);
    const double least = cheapest_four(costs);
    missed += select_quickly(costs, 4).cost > least + 1e-6 ? 1 : 0;
    for (const Method method : {Method::Smt, Method::Enumerate}) {
      const Selection found = select_best(costs, 4, {Engine::Analytic, method});
      EXPECT_TRUE(found.optimal);
      EXPECT_NEAR(found.cost, least, 1e-6) << seed;
    }
  }
  EXPECT_GT(missed, 0);
}

TEST(Selection, AProofAmongHundredsOfCandidatesEnds) {
  const CostTable costs = random_costs(200, 100, 1);
  const Selection found = select_best(costs, 6, {Engine::Analytic, Method::Smt});
  EXPECT_TRUE(found.optimal);
  const Selection hurried = select_best(costs, 6, {Engine::Analytic, Method::Smt, 1, 1e-9});
  EXPECT_FALSE(hurried.optimal);
  EXPECT_THAT(hurried.least_cost, AllOf(testing::Gt(0), testing::Le(found.cost)));
}

}  // namespace
}  // namespace wsmodel::test
