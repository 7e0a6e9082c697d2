#pragma once

#include <map>
#include <set>
#include <string>

#include "codegen/specialize/syntax.h"
#include "model/expr/expr.h"

// Cuts code that serves every config down to what one of them uses.

namespace wsmodel::specialize {

/// Raise it with a change that must not find its kernels in users' caches.
constexpr int revision = 2;

using Constants = std::map<std::string, Int>;

/// Folds and prunes until nothing changes. Returns what `prune` does.
std::set<std::string> cut_down(Block& code, const Constants& constants, const std::set<std::string>& verbatim,
                               const std::set<std::string>& roots);

/// Removes the branches, loops and local constants that the constants make dead, also through the parameters
/// for which every call has the same value. It leaves the `verbatim` functions as they are. Returns whether
/// it changed anything.
bool fold(Block& code, const Constants& constants, const std::set<std::string>& verbatim);

/// Removes the declarations and member functions that the `roots` do not lead to. Returns the names that the
/// rest takes from outside any class or function.
std::set<std::string> prune(Block& code, const std::set<std::string>& roots);

}  // namespace wsmodel::specialize
