#pragma once

#include "compiler/lower/controls.h"

namespace wsmodel::compiler {

/// What roles that are written by hand do with their slots and their dots, in any case.
struct SlotUses {
  /// By channel.
  std::map<int, Int> most_held;
  /// The releases, each with a ring, ahead of which nothing shows that all the warps are through.
  std::set<std::pair<const Statement*, int>> unmet;
  /// By wait: the sums that it has finished.
  std::map<const Statement*, std::set<int>> finished;
};

/// Throws `CheckFailed` if a program leaves a slot or a dot to the next, or uses one at the wrong time.
SlotUses follow_slots(const Kernel& kernel, Controls& controls);

}  // namespace wsmodel::compiler
