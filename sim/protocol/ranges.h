#pragma once

#include <optional>
#include <vector>

#include "model/expr/expr.h"

// What expressions do over many values of their symbols, found without evaluating them at each.

namespace wsmodel::sim {

/// For each symbol, the values from `low` to `high`.
struct Region {
  Values low;
  Values high;

  explicit Region(const Values& point) : low(point), high(point) {}
  void set(int slot, Int from, Int to) { low[slot] = from, high[slot] = to; }
};

/// A move of one symbol.
struct Stride {
  int slot = -1;
  Int length = 0;
};

struct Range {
  Int low;
  Int high;
  /// What a stride adds to the value, if that is the same for every stride within the region.
  std::optional<Int> drift;

  [[nodiscard]] bool is_point() const { return low == high; }
};

/// Holds every value that the expression takes in the region, and may hold more.
Range range_of(const Expr& expr, const Region& region, const Stride& stride = {});

/// Whether no stride within the region changes any of the expressions.
bool are_periodic(const std::vector<Expr>& exprs, const Region& region, const Stride& stride);

/// How many more strides, from `now`, repeat the one that led there and stay within the region. 0 if that is
/// fewer than `least`.
Int repeats_ahead(const std::vector<Expr>& exprs, Region region, const Stride& stride, Int now, Int least);

/// The only period along a symbol that is worth trying: the least common multiple of the moduli around it.
Int likely_period(const Expr& expr, int slot);

/// Adds an expression that is no constant, unless the list has its like.
void add_distinct(std::vector<Expr>& list, const Expr& expr);

/// Adds parts of `expr` that have no `varying` symbol, and whose values in the region settle it as a function
/// of those symbols. Under a remainder, only the parts' own remainders count.
void add_settling_parts(std::vector<Expr>& parts, const Expr& expr, const SymbolSet& varying,
                        const Region& region);

}  // namespace wsmodel::sim
