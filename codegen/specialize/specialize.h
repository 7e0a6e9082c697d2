#pragma once

#include <map>
#include <set>
#include <string>

#include "codegen/specialize/syntax.h"
#include "model/expr/expr.h"

// Cuts code that serves every config down to what one of them uses. It reads tokens, not types, and so it
// assumes two things of that code. It is spaced as clang-format spaces it, which is what tells a comparison
// from a template's bracket, and a product from a pointer. And the initializer of a const local has no side
// effect, as the local goes if nothing reads it.

namespace wsmodel::specialize {

/// Raise it with a change that must not find its kernels in users' caches.
constexpr int revision = 4;

using Constants = std::map<std::string, Int>;

/// The names of the functions that get other treatment than the library's.
struct Functions {
  /// Those that are called from outside the code.
  std::set<std::string> roots;
  /// These keep their steps' calls, and their loops of one trip, without which ptxas orders the code
  /// otherwise.
  std::set<std::string> roles{};
  /// Roles whose code may be in any format. They stay as they are.
  std::set<std::string> verbatim{};
};

/// Runs the passes below, but for `mark_unread_parameters` and `trim_fields`, until nothing changes. Returns
/// what `prune` does.
std::set<std::string> cut_down(Block& code, const Constants& constants, const Functions& functions);

/// Removes the branches, loops and local constants that the constants make dead, also through the parameters
/// for which every call has the same value. Like the next two, it returns whether it changed anything.
bool fold(Block& code, const Constants& constants, const Functions& functions);

/// Removes the parameters that a function does not read, the overloads that no call has the arguments for,
/// and the calls and objects that do nothing. What a verbatim role calls stays as it is.
bool trim_calls(Block& code, const Functions& functions);

/// Puts a short function that has one call, and no result, in that call's place.
bool inline_wrappers(Block& code, const Functions& functions);

/// Marks the unread parameters that `trim_calls` had to leave, of which compilers would warn.
void mark_unread_parameters(Block& code, const Functions& functions);

/// Removes the fields that nothing names from a struct whose layout no other code relies on. Its values in
/// braces must stand after its name, after a variable's, or after a `return`.
void trim_fields(Block& code, const std::string& type);

/// Removes the declarations and member functions that the `roots` do not lead to. Returns the names that the
/// rest takes from outside any class or function.
std::set<std::string> prune(Block& code, const std::set<std::string>& roots);

}  // namespace wsmodel::specialize
