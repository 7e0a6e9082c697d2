#pragma once

#include <map>
#include <optional>

#include "codegen/specialize/syntax.h"
#include "model/expr/expr.h"

namespace wsmodel::specialize {

/// The names that a block, a function or a class declares, with their values if they are constants.
struct Scope {
  const Scope* outer = nullptr;
  bool is_class = false;
  std::map<std::string, std::optional<Int>, std::less<>> names{};

  /// The innermost that declares the name.
  [[nodiscard]] const Scope* owner_of(const std::string& name) const {
    return names.contains(name) ? this : outer != nullptr ? outer->owner_of(name) : nullptr;
  }
  [[nodiscard]] std::optional<Int> value_of(const std::string& name) const {
    const Scope* owner = owner_of(name);
    return owner != nullptr ? owner->names.at(name) : std::nullopt;
  }

  void declare(const Tokens& tokens) {
    for (const std::string& name : declared_in(tokens)) names[name] = std::nullopt;
  }
  /// Parameters, a loop's counter, and what a lambda has.
  void declare_in_brackets(const Tokens& tokens) {
    for (const Token& token : tokens) for_each_list(token.inside, [&](const Tokens& list) { declare(list); });
  }
  /// A class's functions see all its members, wherever they stand.
  void declare_members(const Block& members) {
    is_class = true;
    for (const Statement& member : members) {
      if (member.has_body) names[name_of(member)] = std::nullopt;
      if (!member.has_body) declare(member.head);
    }
  }
};

/// Whether the token at this place names a member of what stands before it.
inline bool is_qualified(const Tokens& tokens, std::size_t at) {
  return at > 0 && (tokens[at - 1].text == "." || tokens[at - 1].text == "->" || tokens[at - 1].text == "::");
}

}  // namespace wsmodel::specialize
