#include <algorithm>

#include "codegen/specialize/scope.h"
#include "codegen/specialize/specialize.h"

namespace wsmodel::specialize {
namespace {

/// The names that some code uses, beside its own locals.
struct Mentions {
  std::set<std::string> globals;
  std::set<std::string> members;
  /// Those of the namespace that the code is in. They hide the outer ones, so they are listed apart.
  std::set<std::string> inner{};

  [[nodiscard]] std::string key_of(const std::string& name) const {
    return inner.contains(name) ? "::" + name : name;
  }

  void add(const Tokens& tokens, const Scope& scope) {
    for_each_list(tokens, [&](const Tokens& list) {
      for (std::size_t i = 0; i < list.size(); ++i) {
        if (!list[i].is_word()) continue;
        const Scope* owner = scope.owner_of(list[i].text);
        if (is_qualified(list, i) || (owner != nullptr && owner->is_class)) {
          members.insert(list[i].text);
        } else if (owner == nullptr) {
          globals.insert(key_of(list[i].text));
        }
      }
    });
  }

  void add(const Statement& s, const Scope& outer) {
    Scope scope = {&outer};
    scope.declare_in_brackets(s.head);
    add(s.in_pragmas, scope), add(s.head, scope), add(s.tail, scope);
    for (const Block* block : {&s.body, &s.otherwise}) {
      Scope locals = {&scope};
      for (const Statement& each : *block) {
        if (!each.has_body) locals.declare(each.head);
        add(each, locals);
      }
    }
  }
};

/// Empty for what is always kept.
std::vector<std::string> names_of(const Statement& s) {
  if (s.has_body) return name_of(s).empty() ? std::vector<std::string>() : std::vector{name_of(s)};
  if (!s.starts_with("enum")) return declared_in(s.head);
  std::vector<std::string> names = {s.head.at(1).text};
  for (const Token& list : s.head) {
    for (const Tokens& enumerator : split_at(list.inside, ",")) {
      if (!enumerator.empty()) names.push_back(enumerator[0].text);
    }
  }
  return names;
}

class Pruner {
 public:
  explicit Pruner(const std::set<std::string>& roots) : roots_(roots) {}

  std::set<std::string> prune(Block& code) {
    list_globals(code);
    for (std::size_t before = 0; before != kept_.size() + 1;) {
      before = kept_.size() + 1;
      visit(code);
    }
    sweep(code);
    return used_.globals;
  }

 private:
  void list_globals(const Block& block) {
    for (const Statement& s : block) {
      for (const std::string& name : names_of(s)) globals_.insert(name);
      if (s.has("namespace")) list_globals(s.body);
    }
  }

  void visit(const Block& block) {
    for (const Statement& s : block) {
      const std::vector<std::string> names = names_of(s);
      const bool is_used =
          names.empty() || s.has("namespace") || std::ranges::any_of(names, [&](const std::string& name) {
            return roots_.contains(name) || used_.globals.contains(used_.key_of(name));
          });
      if (!is_used) continue;
      const bool is_new = kept_.insert(&s).second;
      if (s.has("namespace")) {
        for (const Statement& each : s.body) {
          // An inline namespace's names are seen from outside too.
          if (s.starts_with("inline")) break;
          for (const std::string& name : names_of(each)) used_.inner.insert(name);
        }
        visit(s.body);
        used_.inner.clear();
      } else if (s.is_class()) {
        visit_members(s);
      } else if (is_new) {
        used_.add(s, {});
      }
    }
  }

  /// The data of a struct stays, as braces fill it in by its order.
  void visit_members(const Statement& owner) {
    Scope scope;
    scope.declare_in_brackets(owner.head);
    scope.declare_members(owner.body);
    used_.add(owner.head, scope);
    for (const Statement& member : owner.body) {
      const std::vector<std::string> names = names_of(member);
      const auto is_used = [&](const std::string& name) {
        // A name that no scope declares is that of a base's member.
        return name == name_of(owner) || used_.members.contains(name) ||
               (used_.globals.contains(name) && !globals_.contains(name));
      };
      const bool is_data = !member.has_body && !member.has("static") && owner.has("struct");
      if (!is_data && !names.empty() && std::ranges::none_of(names, is_used)) continue;
      if (!kept_.insert(&member).second) continue;
      for (const Statement& inner : member.is_class() ? member.body : Block{}) used_.add(inner, scope);
      // To declare a member is not to use another class's of that name.
      Scope own = {&scope};
      if (is_data) own.declare(member.head);
      if (!member.is_class()) used_.add(member, own);
    }
  }

  void sweep(Block& block, bool are_members = false) const {
    Block kept;
    for (Statement& s : block) {
      if (!kept_.contains(&s)) continue;
      if (!are_members && (s.is_class() || s.has("namespace"))) sweep(s.body, s.is_class());
      kept.push_back(std::move(s));
    }
    block = std::move(kept);
  }

  const std::set<std::string>& roots_;
  Mentions used_;
  std::set<std::string> globals_;
  std::set<const Statement*> kept_;
};

}  // namespace

std::set<std::string> prune(Block& code, const std::set<std::string>& roots) {
  return Pruner(roots).prune(code);
}

}  // namespace wsmodel::specialize
