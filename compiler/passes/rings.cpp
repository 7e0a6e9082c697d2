#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// Fetches of one kind that the same statement is the first to use share a ring, and so one wait.
void assign_rings_in(Kernel& kernel, Block& block, bool is_in_loop, const Expr& guard) {
  // A use may have folded away.
  const auto first_use = [&](const Statement& fill) {
    return std::ranges::find_if(
        block, [&](const Statement& each) { return Touches(each).tiles.contains(fill.target); });
  };
  const auto fills = [](const Statement& each) {
    return each.kind == Statement::Kind::Fetch || each.kind == Statement::Kind::Share;
  };
  for (std::size_t i = block.size(); i-- > 0;) {
    if (fills(block[i]) && first_use(block[i]) == block.end())
      block.erase(block.begin() + static_cast<Int>(i));
  }

  const bool is_innermost = (is_in_loop || !holds_any(kernel.body, Statement::Kind::For)) &&
                            !holds_any(block, Statement::Kind::For);
  std::map<std::pair<const Statement*, SharedTile::Source>, int> by_first_use;
  for (Statement& statement : block) {
    const bool is_fixed =
        statement.kind == Statement::Kind::If && statement.value->kind == Node::Kind::Constant;
    const bool is_inside = is_in_loop || statement.kind == Statement::Kind::For;
    assign_rings_in(kernel, statement.body, is_inside, is_fixed ? guard && statement.value->whole : guard);
    assign_rings_in(kernel, statement.otherwise, is_inside,
                    is_fixed ? guard && !statement.value->whole : guard);
    if (!fills(statement)) continue;
    SharedTile& tile = kernel.tiles[statement.target];
    const auto [entry, is_new] =
        by_first_use.try_emplace({tile.is_fetched() ? &*first_use(statement) : &statement, tile.source},
                                 static_cast<int>(kernel.rings.size()));
    if (is_new) kernel.rings.push_back({{}, is_innermost, guard});
    kernel.rings[tile.ring = entry->second].tiles.push_back(statement.target);
  }
}

}  // namespace

void assign_rings(Kernel& kernel) { assign_rings_in(kernel, kernel.body, false, 1); }

}  // namespace wsmodel::compiler
