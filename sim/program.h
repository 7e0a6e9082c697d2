#pragma once

#include <vector>

#include "model/pipeline.h"

namespace wsmodel::sim {

/// The heads and ends of the two loops that remain once a config is bound, and a branch.
struct NextItem {
  int exit;
  /// Parts of expressions that stay the same throughout an item, and the spare slots that hold them.
  std::vector<std::pair<int, Expr>> invariants{};
};
struct NextStep {
  int exit;
};
struct Jump {
  int target;
};
struct JumpUnless {
  Expr condition;
  int target;
  /// Otherwise the compiler predicates the body, which costs nothing.
  bool is_rare;
};

using Instruction =
    std::variant<NextItem, NextStep, Jump, JumpUnless, Acquire, Put, PutLanes, Get, Consumed, Skip, Load,
                 Copy, Scatter, Access, Partials, Store, Work, Wait, Sync, Fence, Tally, TakeStamp>;
using Program = std::vector<Instruction>;

/// The steps that one copy of a role runs under one config, with short loops unrolled and sizes folded.
Program flatten(const Pipeline& pipeline, const Role& role, int copy, const Values& values);

/// Whether it ever waits for a TMA load that it issued.
bool awaits_loads(const Program& program);

}  // namespace wsmodel::sim
