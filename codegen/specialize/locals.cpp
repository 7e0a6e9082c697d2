#include "codegen/specialize/locals.h"

#include <cctype>

#include "codegen/specialize/walk.h"

namespace wsmodel::specialize {
namespace {

int declarations_of(std::span<const Statement> statements, const std::string& name) {
  int count = 0;
  for_each_list_in(statements, [&](const Tokens& list) {
    if (std::ranges::count(list, name, &Token::text) > 0)
      count += static_cast<int>(std::ranges::count(declared_in(list), name));
  });
  return count;
}

/// Whether the token is an `int` that has one value throughout the function.
bool is_fixed_int(const Token& token, const Statement& function, const Scope& scope) {
  const std::string& name = token.text;
  if (!token.is_word())
    return std::ranges::all_of(name, [](unsigned char c) { return std::isdigit(c) != 0; });
  const std::span whole(&function, 1);
  const int declarations = declarations_of(whole, name);
  if (declarations == 0) return scope.value_of(name) && scope.owner_of(name)->outer == nullptr;
  bool is_int = false;
  for_each_list(function.head, [&](const Tokens& list) {
    for (const Tokens& parameter : split_at(list, ","))
      is_int |= parameter.size() == 2 && parameter[0].text == "int" && parameter[1].text == name;
  });
  return is_int && declarations == 1 && !may_change(function.body, name);
}

bool is_in_a_pragma(std::span<const Statement> statements, const std::string& name) {
  bool found = false;
  for_each_statement(statements, [&](const Statement& s) { found |= mentions(s.in_pragmas, name); });
  return found;
}

/// Returns whether it changed the declaration, which has no head if nothing is left of it.
bool trim_declaration(Statement& s, std::span<Statement> later, const Statement& function,
                      const Scope& scope) {
  const bool is_marked = !s.head.empty() && s.head[0].is_group('[');
  if (s.has_body || !(s.starts_with("const") || s.starts_with("constexpr") || is_marked)) return false;
  const std::vector<std::string> names = declared_in(s.head);
  if (names.empty() || !(s.has("=") || (is_marked && is_pure(s.head)))) return false;
  const auto first = std::ranges::find(s.head, names[0], &Token::text);
  Tokens declarators(first, s.head.end() - 1);
  const std::vector<Tokens> parts = split_at(declarators, ",");
  if (names.size() != parts.size()) return false;

  const bool is_int = first - s.head.begin() == 2 && s.head[1].text == "int";
  std::vector<bool> is_read(parts.size());
  for (std::size_t i = parts.size(); i-- > 0;) {
    for (std::size_t next = i + 1; next < parts.size(); ++next)
      is_read[i] = is_read[i] || (is_read[next] && mentions(parts[next], names[i]));
    // A constant that was written as a number keeps its name.
    const bool is_alias = is_int && s.is_changed && parts[i].size() == 3 && !is_read[i] &&
                          is_fixed_int(parts[i][2], function, scope) &&
                          declarations_of(later, names[i]) == 0 && !is_in_a_pragma(later, names[i]);
    if (is_alias) substitute(later, names[i], parts[i][2].text);
    is_read[i] = is_read[i] || mentions(later, names[i]);
  }
  if (std::ranges::count(is_read, false) == 0) return false;
  drop_parts(declarators, [&](std::size_t at) { return !is_read[at]; });
  s.head.erase(declarators.empty() ? s.head.begin() : first, s.head.end());
  if (!declarators.empty())
    s.head.insert(s.head.end(), declarators.begin(), declarators.end()), s.head.push_back({";"});
  return s.is_changed = true;
}

}  // namespace

bool trim_locals(Block& block, const Statement& function, const Scope& scope) {
  bool has_changed = false;
  for (std::size_t at = block.size(); at-- > 0;) {
    if (!trim_declaration(block[at], std::span(block).subspan(at + 1), function, scope)) continue;
    has_changed = true;
    if (block[at].head.empty()) block.erase(block.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return has_changed;
}

}  // namespace wsmodel::specialize
