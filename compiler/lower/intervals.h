#pragma once

#include "compiler/passes/formula.h"

namespace wsmodel::compiler {

/// The least and the greatest that an integer can be, as formulas of a kernel's sizes and knobs.
struct Interval {
  Expr low;
  Expr high;
};

/// What a shift to the right divides by, or a mask of low bits takes the remainder of.
std::optional<Int> bit_unit_of(Formula node);

Interval hull_of(const Interval& a, const Interval& b);

/// `known` is asked about each node first. Divisors are taken to be positive, and what they divide not to be
/// negative.
std::optional<Interval> interval_of(Formula formula,
                                    const std::function<std::optional<Interval>(Formula)>& known);

}  // namespace wsmodel::compiler
