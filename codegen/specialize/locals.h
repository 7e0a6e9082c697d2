#pragma once

#include "codegen/specialize/scope.h"

namespace wsmodel::specialize {

/// Removes the block's constants that nothing reads, and those that folding has made a number or another's
/// second name. The value after a constant's `=` is taken to have no effect. An object without one, such as a
/// lock, stays unless it is marked as maybe unused. Returns whether it changed anything.
bool trim_locals(Block& block, const Statement& function, const Scope& scope);

}  // namespace wsmodel::specialize
