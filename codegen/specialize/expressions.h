#pragma once

#include <set>

#include "codegen/specialize/scope.h"

namespace wsmodel::specialize {

/// Settles the choices that constants make in an expression, and drops its neutral terms. The other constants
/// keep their names.
class ExpressionFolder {
 public:
  explicit ExpressionFolder(const Scope& scope) : scope_(scope) {}

  /// Returns its value, if it has a constant one. Of a condition, only the truth must stay.
  std::optional<Int> fold(Tokens& tokens, bool is_condition = false);
  [[nodiscard]] bool has_changed() const { return has_changed_; }

 private:
  struct Operand {
    Tokens tokens;
    std::optional<Int> value;
  };

  /// Takes the part out, but for the whitespace before it.
  Operand fold_part(Tokens& tokens, std::size_t first, std::size_t end, bool is_condition);
  std::optional<Int> replace(Tokens& tokens, Operand by);
  std::optional<Int> fold_choice(Tokens& tokens, std::size_t question, bool is_condition);
  std::optional<Int> fold_binary(Tokens& tokens, std::size_t at, bool is_condition);
  std::optional<Int> fold_primary(Tokens& tokens, bool is_condition);

  const Scope& scope_;
  bool has_changed_ = false;
};

/// Whether leaving it out changes nothing: it assigns nothing, and calls no function but these.
bool is_pure(const Tokens& tokens, const std::set<std::string>& pure_functions = {});

}  // namespace wsmodel::specialize
