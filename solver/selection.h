#pragma once

#include <string>
#include <vector>

#include "solver/solve.h"

namespace wsmodel {

/// By candidate and then by shape: what serving the shape with it costs, or infinity if it cannot.
using CostTable = std::vector<std::vector<double>>;

struct Selection {
  std::vector<std::size_t> chosen;
  /// With each shape on its cheapest chosen candidate. Infinite if some shape has none.
  double cost = 0;
  /// Whether it is proved that no other set is cheaper.
  bool optimal = false;
  /// No set is cheaper than this.
  double least_cost = 0;
};

/// The groups of shapes of which no two share a candidate. Each needs one of its own.
std::size_t count_kinds(const CostTable& costs);

/// A good set of at most `count` candidates, by greedy additions and exchanges.
Selection select_quickly(const CostTable& costs, std::size_t count);

/// The cheapest such set. It reads the query's method, timeout and `smt2`.
Selection select_best(const CostTable& costs, std::size_t count, const Query& query);

}  // namespace wsmodel
