#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// What keeps the threads of different CTAs from running it, which share only a reduction's parts, or null.
const char* hindrance_of(const Kernel& kernel, const Statement& statement) {
  using enum Statement::Kind;
  if (statement.kind == Share) return "a tile is rearranged through shared memory";
  if (statement.kind == Get) return "the roles are written by hand";
  if (statement.kind == Unpack) return "weights are unpacked";
  if (statement.kind == WarpDot) return "a dot is of fp32";
  if (statement.kind == Dot && statement.a.is_in_registers) return "a dot's first operand is computed";
  // A part is sent as whole words.
  if (statement.kind == Reduce && bytes_of(kernel.variables[statement.target].type) < 4)
    return "a reduction has under 32 bits";
  return nullptr;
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
  std::map<int, std::set<int>> dimensions = column_dimensions(kernel);
  bool is_wide = false;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    const char* hindrance = hindrance_of(kernel, statement);
    if (statement.kind == Statement::Kind::Dot) {
      is_wide = is_wide || !kernel.always(statement.shape[1] <= widest_wgmma);
      if (dimensions[statement.b.id].size() > 1) hindrance = "a dot's second operand has another use too";
    }
    if (hindrance != nullptr && kernel.unsliced_because.empty())
      kernel.unsliced_because = hindrance + kernel.symbols.place(statement.line);
  });
  if (!is_wide || !kernel.unsliced_because.empty()) return;
  for (const auto& [tile, uses] : dimensions) {
    if (uses.size() == 1) kernel.tiles[tile].sliced = *uses.begin();
  }
}

}  // namespace wsmodel::compiler
