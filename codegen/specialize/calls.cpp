// Functions are told apart by their names alone, so each change must hold for all that share one.

#include "codegen/specialize/specialize.h"
#include "codegen/specialize/walk.h"

namespace wsmodel::specialize {
namespace {

/// The brackets that follow a name. Either may be missing.
struct Brackets {
  Token* angles = nullptr;
  Token* parentheses = nullptr;

  static Brackets after(Tokens& list, std::size_t name) {
    Brackets found;
    std::size_t at = name + 1;
    if (at < list.size() && list[at].is_group('<')) found.angles = &list[at++];
    if (at < list.size() && list[at].is_group('(')) found.parentheses = &list[at];
    return found;
  }
};

struct Definition {
  Statement* statement;
  const Block* siblings;
  bool is_member;
  /// Its template's parameters, and its own.
  Brackets brackets;

  [[nodiscard]] std::vector<Tokens> parameters(Token* Brackets::*kind) const {
    return brackets.*kind != nullptr ? split_at((brackets.*kind)->inside, ",") : std::vector<Tokens>();
  }
};

struct Function {
  std::vector<Definition> definitions;
  /// The numbers of arguments that its calls have, and the places at which one has an effect.
  std::set<std::size_t> counts, with_effect;
  /// Whether it has a use that may not be changed, or that cannot be told from another thing's.
  bool is_pinned = false;
  /// The places to drop.
  std::set<std::size_t> from_angles, from_parentheses;
};

class CallTrimmer {
 public:
  CallTrimmer(Block& code, const std::set<std::string>& verbatim) : code_(code), verbatim_(verbatim) {}

  bool trim(const std::set<std::string>& roots) && {
    list(code_, "");
    find_pure_functions();
    for (const auto& [name, function] : functions_) {
      for (const Definition& own : function.definitions) {
        if (!verbatim_.contains(name)) drop_idle_statements(own.statement->body);
      }
    }
    survey(code_, false);
    for (auto& [name, function] : functions_) {
      if (!function.is_pinned && !roots.contains(name) && !verbatim_.contains(name)) choose(function);
    }
    for_each_statement(code_, [&](Statement& s) { rewrite(s); });
    sweep(code_);
    return has_changed_;
  }

 private:
  void list(Block& block, const std::string& owner) {
    for (Statement& s : block) {
      if (!s.head.empty() && s.head[0].text.starts_with("#define"))
        for_each_list_in(parse(s.head[0].text.substr(1)), [&](const Tokens& all) {
          for (const Token& token : all) in_macros_.insert(token.text);
        });
      if (!s.has_body) continue;
      const std::string name = name_of(s);
      if (s.is_class() || s.has("namespace")) list(s.body, s.is_class() ? name : "");
      if (name.empty()) continue;
      const auto at =
          static_cast<std::size_t>(std::ranges::find(s.head, name, &Token::text) - s.head.begin());
      Brackets brackets = Brackets::after(s.head, at);
      brackets.angles = s.starts_with("template") ? &s.head[1] : nullptr;
      if (s.is_class()) classes_[name] = &s;
      if (s.is_class() || name == owner) continue;
      functions_[name].definitions.push_back({&s, &block, !owner.empty(), brackets});
      functions_[name].is_pinned |= s.has("__global__");
    }
  }

  /// Those that only return a value.
  void find_pure_functions() {
    const auto only_returns = [&](const Definition& own) {
      const Block& body = own.statement->body;
      return body.size() == 1 && body[0].starts_with("return") && is_pure(body[0].head, pure_);
    };
    for (std::size_t before = 0; before != pure_.size();) {
      before = pure_.size();
      for (const auto& [name, function] : functions_) {
        if (std::ranges::all_of(function.definitions, only_returns)) pure_.insert(name);
      }
    }
  }

  [[nodiscard]] bool is_idle_call(const Tokens& head) const {
    const std::size_t at = head.size() > 2 && head[1].text == "." ? 2 : 0;
    const auto callee = head.size() == at + 3 ? functions_.find(head[at].text) : functions_.end();
    return callee != functions_.end() && head[at + 1].is_group('(') && is_pure(head[at + 1].inside, pure_) &&
           std::ranges::all_of(callee->second.definitions,
                               [](const Definition& own) { return own.statement->body.empty(); });
  }

  /// Whether it is `Class name(arguments);`, and making and ending the object has no effect.
  [[nodiscard]] bool is_idle_object(const Tokens& head) const {
    const auto type = head.size() == 4 ? classes_.find(head[0].text) : classes_.end();
    if (type == classes_.end() || type->second->has(":") || !is_pure(head[2].inside, pure_)) return false;
    return std::ranges::all_of(type->second->body, [&](const Statement& member) {
      if (member.has_body && name_of(member) != type->first) return true;
      return member.body.empty() &&
             (member.has_body || member.head.empty() || !classes_.contains(member.head[0].text)) &&
             std::ranges::all_of(member.head, [&](const Token& token) {
               return is_pure(token.inside, pure_) && (member.has_body || !token.is_group('('));
             });
    });
  }

  void drop_idle_statements(Block& block) {
    for (std::size_t at = block.size(); at-- > 0;) {
      Statement& s = block[at];
      drop_idle_statements(s.body), drop_idle_statements(s.otherwise);
      if (s.has_body) continue;
      if (is_idle_call(s.head) ||
          (is_idle_object(s.head) && !mentions(std::span(block).subspan(at + 1), s.head[1].text)))
        block.erase(block.begin() + static_cast<std::ptrdiff_t>(at)), has_changed_ = true;
    }
  }

  void note_use(Function& function, Tokens& list, std::size_t at) const {
    const Brackets brackets = Brackets::after(list, at);
    if (brackets.parentheses == nullptr) {
      // A variable may have a member function's name. One that can be called is a lambda.
      const bool is_variable = std::ranges::all_of(function.definitions, &Definition::is_member) &&
                               (at == 0 || (list[at - 1].text != "auto" && list[at - 1].text != "::"));
      function.is_pinned |= !is_variable;
      return;
    }
    function.is_pinned |= std::ranges::count(declared_in(list), list[at].text) > 0 && !is_qualified(list, at);
    const std::vector<Tokens> arguments = split_at(brackets.parentheses->inside, ",");
    function.counts.insert(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!is_pure(arguments[i], pure_)) function.with_effect.insert(i);
    }
  }

  void survey(Block& block, bool is_verbatim) {
    for (Statement& s : block) {
      const std::string name = name_of(s);
      const auto note = [&](Tokens& list) {
        for (std::size_t at = 0; at < list.size(); ++at) {
          const auto function = list[at].is_word() ? functions_.find(list[at].text) : functions_.end();
          if (function == functions_.end() || (&list == &s.head && list[at].text == name)) continue;
          function->second.is_pinned |= is_verbatim || in_macros_.contains(function->first);
          note_use(function->second, list, at);
        }
      };
      for_each_list(s.head, note), for_each_list(s.tail, note);
      survey(s.body, is_verbatim || verbatim_.contains(name)), survey(s.otherwise, is_verbatim);
    }
  }

  /// Whether nothing reads the parameter, and no template's argument is deduced from it.
  [[nodiscard]] bool is_unread(const Definition& own, Token* Brackets::*kind, std::size_t at) const {
    const std::vector<Tokens> all = own.parameters(kind);
    if (at >= all.size()) return false;
    for (const Tokens& of_template : own.parameters(&Brackets::angles)) {
      if (kind == &Brackets::parentheses && mentions(all[at], of_template.back().text)) return false;
    }
    if (all[at].back().text.starts_with("/*")) return true;
    const std::vector<std::string> names = declared_in(all[at]);
    if (names.size() != 1 || in_macros_.contains(names[0]) || all[at][0].text == "class" ||
        all[at][0].text == "typename")
      return false;
    std::ptrdiff_t in_head = 0;
    for_each_list(own.statement->head,
                  [&](const Tokens& list) { in_head += std::ranges::count(list, names[0], &Token::text); });
    return in_head == 1 && !mentions(own.statement->body, names[0]);
  }

  void choose(Function& function) {
    const std::vector<Definition>& all = function.definitions;
    std::set<const Block*> scopes;
    for (const Definition& own : all) {
      // A default or a pack would let a call have another number of arguments.
      for (const Token* list : {own.brackets.angles, own.brackets.parentheses}) {
        if (list != nullptr && (mentions(list->inside, "=") || mentions(list->inside, "."))) return;
      }
    }
    for (const Definition& own : all) {
      scopes.insert(own.siblings);
      if (!function.counts.contains(own.parameters(&Brackets::parentheses).size()))
        uncalled_.insert(own.statement);
    }
    // Overloads might come to have the same parameters.
    if (scopes.size() < all.size() || function.counts.size() != 1) return;
    const auto is_unread_by_all = [&](Token* Brackets::*kind, std::size_t at) {
      return std::ranges::all_of(all, [&](const Definition& own) { return is_unread(own, kind, at); });
    };
    for (std::size_t at = 0; at < all[0].parameters(&Brackets::angles).size(); ++at) {
      if (is_unread_by_all(&Brackets::angles, at)) function.from_angles.insert(at);
    }
    for (std::size_t at = 0; at < *function.counts.begin(); ++at) {
      if (!function.with_effect.contains(at) && is_unread_by_all(&Brackets::parentheses, at))
        function.from_parentheses.insert(at);
    }
  }

  /// Drops the chosen places from a definition's head and from calls alike.
  void rewrite(Statement& s) {
    const std::string name = name_of(s);
    const auto drop = [&](Token* group, const std::set<std::size_t>& places) {
      if (group == nullptr || places.empty()) return;
      drop_parts(group->inside, [&](std::size_t at) { return places.contains(at); });
      s.is_changed = has_changed_ = true;
    };
    const auto in_list = [&](Tokens& list) {
      for (std::size_t at = 0; at < list.size(); ++at) {
        const auto function = list[at].is_word() ? functions_.find(list[at].text) : functions_.end();
        if (function == functions_.end()) continue;
        const Brackets brackets = Brackets::after(list, at);
        drop(brackets.parentheses, function->second.from_parentheses);
        drop(brackets.angles, function->second.from_angles);
        if (brackets.angles != nullptr && brackets.angles->inside.empty() &&
            !function->second.from_angles.empty())
          list.erase(list.begin() + static_cast<std::ptrdiff_t>(at) + 1);
      }
    };
    for_each_list(s.head, in_list), for_each_list(s.tail, in_list);
    if (!s.starts_with("template") || !functions_.contains(name)) return;
    drop(&s.head[1], functions_.at(name).from_angles);
    if (s.head[1].inside.empty()) s.head.erase(s.head.begin(), s.head.begin() + 2);
  }

  /// An overload's comment may be for its neighbours too, so it stays for the next that has none.
  void sweep(Block& block) {
    for (std::size_t at = block.size(); at-- > 0;) {
      Statement& s = block[at];
      if (s.is_class() || s.has("namespace")) sweep(s.body);
      if (!uncalled_.contains(&s)) continue;
      if (at + 1 < block.size() && name_of(block[at + 1]) == name_of(s) && block[at + 1].above.size() <= 1)
        block[at + 1].above = s.above;
      block.erase(block.begin() + static_cast<std::ptrdiff_t>(at)), has_changed_ = true;
    }
  }

  Block& code_;
  const std::set<std::string>& verbatim_;
  std::map<std::string, Function> functions_;
  std::map<std::string, const Statement*> classes_;
  std::set<std::string> pure_ = {"static_cast"};
  /// The words of macros, which may stand for any function's parameters.
  std::set<std::string> in_macros_;
  std::set<const Statement*> uncalled_;
  bool has_changed_ = false;
};

}  // namespace

bool trim_calls(Block& code, const Functions& functions) {
  return CallTrimmer(code, functions.verbatim).trim(functions.roots);
}

void mark_unread_parameters(Block& code, const Functions& functions) {
  for (Statement& s : code) {
    if (s.is_class() || s.has("namespace")) mark_unread_parameters(s.body, functions);
    const std::string name = name_of(s);
    if (name.empty() || s.is_class() || functions.verbatim.contains(name)) continue;
    const auto list = std::ranges::find(s.head, name, &Token::text) + 1;
    const Tokens initializers(list + 1, s.head.end());
    std::size_t start = 0;
    for (const Tokens& parameter : split_at(list->inside, ",")) {
      const std::string own = parameter.empty() ? "" : parameter.back().text;
      if (declared_in(parameter) == std::vector{own} && !parameter[0].is_group('[') &&
          !mentions(s.body, own) && !mentions(initializers, own)) {
        list->inside[start].text.insert(0, "[[maybe_unused]] ");
        s.is_changed = true;
      }
      start += parameter.size() + 1;
    }
  }
}

}  // namespace wsmodel::specialize
