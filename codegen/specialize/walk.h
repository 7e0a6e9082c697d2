#pragma once

#include <algorithm>
#include <span>

#include "codegen/specialize/expressions.h"

// Searches through statements at any depth.

namespace wsmodel::specialize {

template <class Statements, class Action>
void for_each_statement(Statements&& statements, const Action& action) {
  for (auto& s : statements)
    action(s), for_each_statement(s.body, action), for_each_statement(s.otherwise, action);
}

template <class Statements, class Action>
void for_each_list_in(Statements&& statements, const Action& action) {
  for_each_statement(statements, [&](auto& s) {
    for_each_list(s.in_pragmas, action), for_each_list(s.head, action), for_each_list(s.tail, action);
  });
}

inline bool mentions(const Tokens& tokens, const std::string& name) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if ((tokens[i].text == name && !is_qualified(tokens, i)) || mentions(tokens[i].inside, name)) return true;
  }
  return false;
}

inline bool mentions(std::span<const Statement> statements, const std::string& name) {
  return std::ranges::any_of(statements, [&](const Statement& s) {
    return mentions(s.head, name) || mentions(s.in_pragmas, name) || mentions(s.tail, name) ||
           mentions(s.body, name) || mentions(s.otherwise, name);
  });
}

inline bool may_change(std::span<const Statement> statements, const std::string& name) {
  bool found = false;
  for_each_list_in(statements, [&](const Tokens& list) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (list[i].text != name || is_qualified(list, i)) continue;
      const bool is_prefixed =
          i > 0 && list[i].lead.empty() && (list[i - 1].text == "&" || !is_pure({list[i - 1]}));
      found |= is_prefixed || (i + 1 < list.size() && !is_pure({list[i + 1]}));
    }
    for (std::size_t i = 1; i < list.size(); ++i) {
      const bool is_output = list[i - 1].text.starts_with("\"+") || list[i - 1].text.starts_with("\"=");
      found |= is_output && list[i].inside.size() == 1 && list[i].inside[0].text == name;
    }
  });
  return found;
}

/// Writes `text` wherever the name stands on its own.
inline void substitute(std::span<Statement> statements, const std::string& name, const std::string& text) {
  for_each_statement(statements, [&](Statement& s) {
    s.is_changed |= mentions(s.head, name);
    for (Tokens* tokens : {&s.head, &s.tail}) {
      for_each_list(*tokens, [&](Tokens& list) {
        for (std::size_t i = 0; i < list.size(); ++i) {
          if (list[i].text == name && !is_qualified(list, i)) list[i].text = text;
        }
      });
    }
  });
}

/// Removes those parts between the commas whose places `is_dropped` holds for.
template <class Predicate>
void drop_parts(Tokens& list, const Predicate& is_dropped) {
  Tokens kept;
  for (std::size_t at = 0; Tokens & part : split_at(list, ",")) {
    if (is_dropped(at++)) continue;
    if (!kept.empty()) kept.push_back({","});
    kept.insert(kept.end(), part.begin(), part.end());
  }
  if (!kept.empty()) kept[0].lead = list[0].lead;
  list = std::move(kept);
}

}  // namespace wsmodel::specialize
