#pragma once

#include <vector>

#include "model/expr/expr.h"

namespace wsmodel {

/// Keeps a list of numbers until the process ends, and returns the number that stands for it.
Int keep_table(std::vector<Int> entries);

/// An index beyond either end of the table takes the entry at that end.
inline Expr lookup(Int table, const Expr& index) { return Expr::make(Op::Lookup, {table, index}); }

}  // namespace wsmodel
