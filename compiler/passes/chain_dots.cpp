#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// What is only copied from another dot's operand is written while that dot runs.
void sink_copies(const Kernel& kernel, Block& block) {
  for (auto share = block.end(); share != block.begin();) {
    if ((--share)->kind != Statement::Kind::Share || share->value->kind != Node::Kind::Element ||
        !kernel.variables[share->value->id].is_packed)
      continue;
    const auto use = std::find_if(share + 1, block.end(), [&](const Statement& each) {
      return Touches(each).tiles.contains(share->target);
    });
    std::rotate(share, share + 1, use);
  }
}

void chain_dots_in(const Kernel& kernel, Block& block) {
  using enum Statement::Kind;
  sink_copies(kernel, block);
  const auto is_work = [](const Statement& each) { return each.kind != Let && each.kind != Fetch; };
  for (auto share = block.begin(); share != block.end(); ++share) {
    chain_dots_in(kernel, share->body), chain_dots_in(kernel, share->otherwise);
    const auto next = std::find_if(share + 1, block.end(), is_work);
    if (next == block.end() || next->kind != Dot || next->clears) continue;
    const Touches touches(*share);
    const bool starts_sums = share->kind == Assign && share->target == next->target;
    const bool is_operand = kernel.writes_operand(*share) ||
                            (share->kind == Assign && next->a.is_in_registers && share->target == next->a.id);
    if (!starts_sums && !(is_operand && touches.tiles.empty())) continue;
    auto place = share;
    for (auto earlier = share; earlier != block.begin();) {
      if (!is_work(*--earlier)) continue;
      if (earlier->kind != Dot || !(starts_sums || earlier->target == next->target) ||
          touches.conflicts_with(Touches(*earlier)))
        break;
      place = earlier;
    }
    std::rotate(place, share, share + 1);
  }
}

}  // namespace

void chain_dots(Kernel& kernel) { chain_dots_in(kernel, kernel.body); }

}  // namespace wsmodel::compiler
