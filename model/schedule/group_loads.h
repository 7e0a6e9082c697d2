#pragma once

#include <string>
#include <vector>

#include "model/expr/expr.h"

// How a grouped problem's rows fall into its groups. Expressions hold whole numbers alone, so a list of
// counts and a whole load each have a number that stands for them.

namespace wsmodel {

constexpr Int most_groups = 1024;
constexpr Int most_skew = 400;

/// The number of a list such as `100+0+3000` or `100,0,3000`, which is 0 for `none`. Throws `InputError`.
Int parse_counts(const std::string& key, const std::string& text);
std::string counts_text(Int list);
const std::vector<Int>& counts_of(Int list);

/// `rows` in proportion to a list, or without one, group i's in proportion to (i + 1) ^ (-skew / 100).
Expr group_load(const Expr& rows, const Expr& groups, const Expr& skew, const Expr& list);
/// Valid until this thread asks for another load.
const std::vector<Int>& rows_of_groups(Int load);

/// The tiles that cover every group, if none spans two.
inline Expr group_tiles(const Expr& load, const Expr& tile_rows) {
  return Expr::make(Op::GroupTiles, {load, tile_rows});
}
inline Expr groups_with_rows(const Expr& load) { return group_tiles(load, Int{1} << 30); }

}  // namespace wsmodel
