#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// Fetches of one kind that the same statement is the first to use share a ring, and so one wait. So do all
/// of words.
void assign_rings_in(Kernel& kernel, Block& block, bool is_in_loop, const Expr& guard) {
  // A use may have folded away.
  const auto first_use = [&](const Statement& fill) {
    return std::ranges::find_if(
        block, [&](const Statement& each) { return Touches(each).tiles.contains(fill.target); });
  };
  const auto fills = [&](const Statement& each) {
    return (each.kind == Statement::Kind::Fetch && !kernel.program.roles) ||
           each.kind == Statement::Kind::Share;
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
    const Statement* const use = tile.source == SharedTile::Source::Words ? nullptr
                                 : tile.is_fetched()                      ? &*first_use(statement)
                                                                          : &statement;
    const auto [entry, is_new] =
        by_first_use.try_emplace({use, tile.source}, static_cast<int>(kernel.rings.size()));
    if (is_new) kernel.rings.push_back({{}, is_innermost, guard});
    kernel.rings[tile.ring = entry->second].tiles.push_back(statement.target);
  }
}

/// The tiles of a declared channel share a ring with those that come the same way.
void assign_declared_rings(Kernel& kernel) {
  std::set<int> in_loops;
  for_each_statement(kernel.body, [&](const Statement& loop) {
    for_each_statement(loop.body, [&](const Statement& get) {
      if (loop.kind == Statement::Kind::For && get.kind == Statement::Kind::Get) in_loops.insert(get.target);
    });
  });
  std::map<std::pair<int, SharedTile::Source>, int> rings;
  for (int id = 0; id < std::ssize(kernel.tiles); ++id) {
    SharedTile& tile = kernel.tiles[id];
    if (!tile.channel) continue;
    const auto [entry, is_new] =
        rings.try_emplace({*tile.channel, tile.source}, static_cast<int>(kernel.rings.size()));
    if (is_new) kernel.rings.push_back({{}, in_loops.contains(*tile.channel)});
    kernel.rings[tile.ring = entry->second].tiles.push_back(id);
  }
}

bool are_alike(const Kernel& kernel, const Ring& a, const Ring& b) {
  const auto facts = [&](int id) {
    const SharedTile& tile = kernel.tiles[id];
    return std::tuple(tile.source, bytes_of(tile.type), tile.inner, tile.sliced, tile.as_rows,
                      tile.as_columns, tile.shape.front().text(), tile.shape.back().text());
  };
  return a.guard.text() == b.guard.text() && std::ranges::equal(a.tiles, b.tiles, {}, facts, facts);
}

/// Innermost loops run one after another, so each can go on with the slots of one before it.
void share_slots(Kernel& kernel) {
  std::vector<int> earlier;
  for_each_statement(kernel.body, [&](const Statement& loop) {
    if (loop.kind != Statement::Kind::For || holds_any(loop.body, Statement::Kind::For)) return;
    std::vector<int> free = earlier;
    for (const Statement& fill : loop.body) {
      const bool is_operand = fill.kind == Statement::Kind::Share &&
                              kernel.tiles[fill.target].source == SharedTile::Source::Operand;
      if (fill.kind != Statement::Kind::Fetch && !is_operand) continue;
      const int id = kernel.tiles[fill.target].ring;
      Ring& ring = kernel.rings[id];
      if (fill.target != ring.tiles.front()) continue;
      const auto found =
          std::ranges::find_if(free, [&](int other) { return are_alike(kernel, kernel.rings[other], ring); });
      if (found == free.end()) {
        earlier.push_back(id);
      } else {
        ring.follows = *found, free.erase(found);
      }
    }
  });
}

/// What the MATH role only rearranges takes the slot of a tile that it has finished with. `idle` has those.
void reuse_exchanges(Kernel& kernel, const Block& block, std::vector<int>& idle) {
  std::multimap<const Statement*, int> by_last_use;
  for (const Statement& statement : block) {
    if (statement.kind == Statement::Kind::Share &&
        kernel.tiles[statement.target].source == SharedTile::Source::Exchange) {
      const int id = kernel.tiles[statement.target].ring;
      Ring& ring = kernel.rings[id];
      const auto found = std::ranges::find_if(
          idle, [&](int other) { return kernel.rings[other].guard.text() == ring.guard.text(); });
      if (found != idle.end()) ring.follows = *found, idle.erase(found);
      const auto last = std::find_if(block.rbegin(), block.rend(), [&](const Statement& each) {
        return Touches(each).tiles.contains(statement.target);
      });
      by_last_use.emplace(&*last, ring.follows.value_or(id));
    }
    reuse_exchanges(kernel, statement.body, idle), reuse_exchanges(kernel, statement.otherwise, idle);
    for (auto [entry, end] = by_last_use.equal_range(&statement); entry != end; ++entry)
      idle.push_back(entry->second);
  }
}

}  // namespace

void assign_rings(Kernel& kernel) {
  assign_rings_in(kernel, kernel.body, false, 1);
  kernel.program.roles ? assign_declared_rings(kernel) : share_slots(kernel);
  std::vector<int> idle;
  reuse_exchanges(kernel, kernel.body, idle);
}

}  // namespace wsmodel::compiler
