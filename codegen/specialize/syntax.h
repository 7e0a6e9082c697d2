#pragma once

#include <string>
#include <string_view>
#include <vector>

// Just enough of C++ to cut the device library down. It relies on that library's format, in which a binary
// operator has a space on each side, and a template's bracket has none before it.

namespace wsmodel::specialize {

struct Token;
using Tokens = std::vector<Token>;

/// A word, a literal, an operator, a comment, or a pair of brackets with what is between them.
struct Token {
  std::string text;
  /// The whitespace before it, and before its closing bracket.
  std::string lead{};
  Tokens inside{};
  std::string closing{};
  std::string closing_lead{};

  [[nodiscard]] bool is_word() const;
  [[nodiscard]] bool is_group(char opening) const { return !closing.empty() && text[0] == opening; }
};

struct Statement;
using Block = std::vector<Statement>;

/// A statement, or a declaration.
struct Statement {
  /// Comments and pragmas. An empty one is a blank line.
  std::vector<std::string> above{};
  /// The words of those pragmas, which may be the names of constants.
  Tokens in_pragmas{};
  Tokens head{};
  /// Of a function, a class, a loop or a branch.
  bool has_body = false;
  Block body{};
  Block otherwise{};
  /// After the body: a class's semicolon, or a do's while.
  Tokens tail{};
  std::string comment{};
  /// Where it stood, which its further lines are aligned to.
  std::size_t column = 0;
  /// Whether its head has lost a part, so that it must be wrapped anew.
  bool is_changed = false;

  [[nodiscard]] bool starts_with(std::string_view word) const {
    return !head.empty() && head[0].text == word;
  }
  [[nodiscard]] bool has(std::string_view word) const;
  [[nodiscard]] bool is_class() const { return has_body && (has("struct") || has("class")); }
};

/// Takes any text. Brackets that do not match are left as plain tokens.
Block parse(std::string_view code);
std::string print(const Block& block);

/// The parts between the separators, which are left out.
std::vector<Tokens> split_at(const Tokens& tokens, std::string_view separator);

/// Calls `action` on each list of tokens, and then on those inside its brackets.
template <class List, class Action>
void for_each_list(List& tokens, const Action& action) {
  action(tokens);
  for (auto& token : tokens) for_each_list(token.inside, action);
}

/// The names that the tokens declare outside their brackets.
std::vector<std::string> declared_in(const Tokens& tokens);
/// Of a function or a class, or empty.
std::string name_of(const Statement& definition);

}  // namespace wsmodel::specialize
