#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

void chain_dots_in(const Kernel& kernel, Block& block) {
  using enum Statement::Kind;
  const auto is_work = [](const Statement& each) { return each.kind != Let && each.kind != Fetch; };
  for (auto share = block.begin(); share != block.end(); ++share) {
    chain_dots_in(kernel, share->body), chain_dots_in(kernel, share->otherwise);
    if (share->kind != Share || !kernel.tiles[share->target].is_multiplied) continue;
    const auto next = std::find_if(share + 1, block.end(), is_work);
    const Touches touches(*share);
    if (next == block.end() || next->kind != Dot || next->clears || !touches.tiles.empty()) continue;
    auto place = share;
    for (auto earlier = share; earlier != block.begin();) {
      if (!is_work(*--earlier)) continue;
      if (earlier->kind != Dot || earlier->target != next->target ||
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
