#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// Whether threads of different CTAs could run it, as they share nothing but a reduction's parts.
bool needs_no_meeting(const Kernel& kernel, const Statement& statement) {
  using enum Statement::Kind;
  if (statement.kind == Share || statement.kind == Order) return false;
  if (statement.kind == Dot && statement.a.is_in_registers) return false;
  // A part is sent as whole words.
  if (statement.kind == Reduce && bytes_of(kernel.variables[statement.target].type) < 4) return false;
  return std::ranges::none_of(statement.formulas(), &Node::is_volatile);
}

/// By tile, the dimension that each use takes along the threads' columns, or -1 for none.
std::map<int, std::set<int>> column_dimensions(const Kernel& kernel) {
  std::map<int, std::set<int>> all;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    if (statement.kind == Statement::Kind::Dot)
      all[statement.a.id].insert(-1), all[statement.b.id].insert(1 - statement.b.summed);
    for (const Formula node : nodes_of(statement.formulas())) {
      if (node->kind != Node::Kind::Shared) continue;
      const SharedTile& tile = kernel.tiles[node->id];
      const Formula column = node->operands[tile.inner];
      const bool is_along = column->kind == Node::Kind::Coordinate && column->id == statement.across &&
                            tile.shape[tile.inner].text() == statement.shape[statement.across].text();
      all[node->id].insert(is_along ? tile.inner : -1);
    }
  });
  return all;
}

}  // namespace

void find_slices(Kernel& kernel) {
  constexpr Int widest_wgmma = 256;
  std::map<int, std::set<int>> dimensions = column_dimensions(kernel);
  bool is_possible = true;
  bool is_wide = false;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    is_possible = is_possible && needs_no_meeting(kernel, statement);
    if (statement.kind != Statement::Kind::Dot) return;
    is_possible = is_possible && dimensions[statement.b.id].size() == 1;
    is_wide = is_wide || !kernel.always(statement.shape[1] <= widest_wgmma);
  });
  if (!is_possible || !is_wide) return;
  for (const auto& [tile, uses] : dimensions) {
    if (uses.size() == 1) kernel.tiles[tile].sliced = *uses.begin();
  }
}

}  // namespace wsmodel::compiler
