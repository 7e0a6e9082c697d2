#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

bool takes_no_lanes(const Statement& statement) {
  using enum Statement::Kind;
  return statement.kind == Let || statement.kind == Fetch || statement.kind == Dot;
}

/// With both operands there, an MMA of up to 64 columns reads all that shared memory can deliver.
bool saturates_shared_memory(const Kernel& kernel, const Statement& dot) {
  return !dot.a.is_in_registers && kernel.always(dot.shape[1] <= 64);
}

void read_ahead_in(Kernel& kernel, Block& block) {
  for (Int i = 0; i < std::ssize(block); ++i) {
    read_ahead_in(kernel, block[i].body), read_ahead_in(kernel, block[i].otherwise);
    if (block[i].shape.size() != 2 || block[i].value == nullptr || takes_no_lanes(block[i])) continue;
    Int first_dot = i;
    bool is_starved = false;
    for (Int earlier = i - 1; earlier >= 0 && takes_no_lanes(block[earlier]); --earlier) {
      const Statement& dot = block[earlier];
      if (dot.kind != Statement::Kind::Dot) continue;
      if (first_dot == i)
        is_starved = saturates_shared_memory(kernel, dot) && !Touches(block[i]).conflicts_with(Touches(dot));
      first_dot = earlier;
    }
    if (!is_starved) continue;
    for (const Formula node : nodes_of({block[i].value})) {
      if (node->kind != Node::Kind::Shared || node->operands.size() != 1) continue;
      const SharedTile& tile = kernel.tiles[node->id];
      const Formula index = node->operands[0];
      const auto fetches_it = [&](const Statement& each) {
        return each.kind == Statement::Kind::Fetch && each.target == node->id;
      };
      if (!tile.is_fetched() || index->kind != Node::Kind::Coordinate ||
          std::any_of(block.begin() + first_dot, block.end(), fetches_it))
        continue;
      const Layout across = index->id == block[i].across ? 0 : 1;
      const int variable = kernel.add(Variable{tile.name, tile.type, tile.shape, false, false, across});
      block[i].value = kernel.f.replaced(block[i].value, node, kernel.element(variable, {index}));
      block.insert(block.begin() + first_dot, {Statement::Kind::Assign, block[i].line, variable, tile.shape,
                                               kernel.shared(node->id, kernel.f.coordinates(1)), across});
      ++i;
    }
  }
}

}  // namespace

void read_ahead(Kernel& kernel) {
  if (!kernel.program.roles) read_ahead_in(kernel, kernel.body);
}

}  // namespace wsmodel::compiler
