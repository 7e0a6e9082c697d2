#pragma once

#include <algorithm>
#include <array>

#include "compiler/passes/formula.h"

// What addresses and masks do along a tile. Each answer comes with a condition, which is constant where it
// is proved, and is otherwise tested as the kernel runs. Index arithmetic is taken not to overflow.

namespace wsmodel::compiler {

/// An access as a rectangle of a matrix. What could not be found out is null.
struct Window {
  /// The dimension along which addresses are consecutive, or -1. The other one is the outer.
  int inner = -1;
  /// The first element's offset, and the step from one row to the next.
  Formula origin = nullptr;
  Formula pitch = nullptr;
  /// The rows and the columns that the mask leaves on. They may be more than the tile has, or negative.
  Formula rows = nullptr;
  Formula columns = nullptr;
  /// The parts of those two that a launch knows. They stand for the matrix's extents.
  Formula all_rows = nullptr;
  Formula all_columns = nullptr;
  /// Whether the members above describe the access exactly.
  Formula holds = nullptr;

  [[nodiscard]] bool is_pure() const {
    return std::ranges::all_of(std::array{origin, rows, columns, holds},
                               [](Formula part) { return part == nullptr || part->is_pure(); });
  }
};

/// Whether a launch can work it out on the host.
bool is_known_at_launch(Formula formula);

/// The operands of a tree of `and`.
std::vector<Formula> conjuncts_of(Formula mask);

class Affine {
 public:
  explicit Affine(Formulas& formulas) : f_(formulas) {}

  /// Over `length` elements from the coordinates on, a value grows by `slope` from each to the next.
  struct Line {
    Formula slope;
    Formula holds;
  };
  std::optional<Line> line_of(Formula value, int dimension, const Expr& length);

  /// The dimension along which an offset grows by one, or -1.
  int contiguous_dimension(Formula offset, const Shape& shape);

  /// With `clips`, the elements that a bound turns off need not be told from those beyond the matrix's edge.
  Window window_of(Formula offset, Formula mask, const Shape& shape, bool clips);

  /// Whether each `run` elements, of `length` from the coordinates on, can be moved as one: they are
  /// consecutive, aligned, and all on or all off. The coordinate must be a multiple of `run`.
  Formula moves_in_runs(Formula offset, Formula mask, int dimension, const Expr& length, const Expr& run);

  using Lengths = std::array<Expr, 2>;
  /// Whether a mask is on throughout a rectangle that starts at the coordinates.
  Formula is_all_on(Formula mask, const Lengths& lengths);

  /// The same value, in which a bound that is known to fall between runs tests only each run's start. The
  /// elements of a run then share one predicate. Loads in it stay as they are.
  Formula with_coarse_bounds(Formula value, int dimension, const Expr& length);

  /// The same value, in which indices of 64 bits that only follow the coordinates are compared in 32. Loads
  /// in it stay as they are.
  Formula with_narrow_bounds(Formula value);

  /// A power of two that divides it, of at most 16.
  Int multiple_of(Formula value);
  /// The arguments whose multiples an answer has relied on.
  [[nodiscard]] const std::set<int>& relied_on() const { return relied_on_; }

 private:
  std::optional<Line> line_of_map(Formula value, int dimension, const Expr& length);
  std::optional<Line> line_of_choice(Formula condition, Formula yes, Formula no, int dimension,
                                     const Expr& length);
  /// Of a comparison: it holds where this is positive. Null for any other node.
  Formula margin_of(Formula comparison);
  Formula is_steady(Formula mask, int dimension, const Expr& length, const Expr& run);
  Formula is_multiple(Formula value, const Expr& unit, int dimension);
  bool add_bound(Window& window, Formula conjunct, const Lengths& lengths);
  Formula launch_part(Formula sum);

  Formulas& f_;
  std::set<int> relied_on_;
  std::map<std::tuple<Formula, int, std::string>, std::optional<Line>> lines_;
};

}  // namespace wsmodel::compiler
