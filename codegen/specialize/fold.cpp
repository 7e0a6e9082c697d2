#include <algorithm>
#include <span>

#include "codegen/specialize/expressions.h"
#include "codegen/specialize/locals.h"
#include "codegen/specialize/specialize.h"
#include "codegen/specialize/walk.h"

namespace wsmodel::specialize {
namespace {

/// What the calls of each function pass, in its angle brackets and in its parentheses.
class Calls {
 public:
  /// Of the functions and classes that the code defines.
  explicit Calls(const std::set<std::string>& defined) : defined_(&defined) {}

  void note(const Tokens& list, const Scope& scope, const std::string& declared) {
    for (std::size_t i = 0; i + 1 < list.size(); ++i) {
      if (list[i + 1].closing.empty() || list[i].text == declared || !defined_->contains(list[i].text))
        continue;
      const std::size_t call = i + 1 < list.size() && list[i + 1].is_group('<') ? i + 2 : i + 1;
      const bool is_called = call < list.size() && list[call].is_group('(');
      if (is_called || call > i + 1)
        add({list[i].text, '<', 0}, call > i + 1 ? list[i + 1].inside : Tokens{}, scope);
      if (is_called) add({list[i].text, '(', count_of(list[call])}, list[call].inside, scope);
    }
  }

  /// Gives the definition's parameters the values that all its calls agree on.
  void bind(const Statement& definition, Scope& scope) const {
    const std::string name = name_of(definition);
    for (std::size_t i = 1; i < definition.head.size(); ++i) {
      const Token& list = definition.head[i];
      const std::string& before = definition.head[i - 1].text;
      if (list.closing.empty() || (before != "template" && before != name)) continue;
      const bool has_defaults = split_at(list.inside, "=").size() > 1;
      const auto passed = passed_.find({name, list.text[0], list.is_group('<') ? 0 : count_of(list)});
      if (passed == passed_.end() || has_defaults) continue;
      const std::vector<Tokens> parameters = split_at(list.inside, ",");
      for (std::size_t at = 0; at < std::min(parameters.size(), passed->second.size()); ++at) {
        const Tokens& own = parameters[at];
        const bool is_plain = own.size() == 2 && (own[0].text == "int" || own[0].text == "bool");
        if (!is_plain || !own[1].is_word() || may_change(definition.body, own[1].text)) continue;
        const std::optional<Int> value = passed->second[at];
        scope.names[own[1].text] = value && own[0].text == "bool" ? Int{*value != 0} : value;
      }
    }
  }

  bool operator==(const Calls&) const = default;

 private:
  /// The function, the kind of bracket, and for overloads the number of arguments.
  using Key = std::tuple<std::string, char, std::size_t>;

  static std::size_t count_of(const Token& group) { return split_at(group.inside, ",").size(); }

  void add(const Key& key, const Tokens& arguments, const Scope& scope) {
    std::vector<std::optional<Int>> values;
    for (Tokens& argument : split_at(arguments, ","))
      values.push_back(ExpressionFolder(scope).fold(argument));
    std::vector<std::optional<Int>>& agreed = passed_.try_emplace(key, values).first->second;
    agreed.resize(std::min(agreed.size(), values.size()));
    for (std::size_t i = 0; i < agreed.size(); ++i)
      agreed[i] = agreed[i] == values[i] ? agreed[i] : std::nullopt;
  }

  const std::set<std::string>* defined_;
  std::map<Key, std::vector<std::optional<Int>>> passed_;
};

void list_definitions(const Block& block, std::set<std::string>& names) {
  for (const Statement& s : block) {
    names.insert(name_of(s));
    if (s.is_class() || s.has("namespace")) list_definitions(s.body, names);
  }
}

void note_constants(const Statement& s, Scope& scope) {
  if (s.starts_with("enum")) {
    const auto list = std::ranges::find_if(s.head, [](const Token& token) { return token.is_group('{'); });
    if (list == s.head.end() || split_at(list->inside, "=").size() > 1) return;
    for (Int value = 0; const Tokens& name : split_at(list->inside, ",")) {
      if (!name.empty()) scope.names[name[0].text] = value++;
    }
    return;
  }
  const bool is_constant = s.has("constexpr") || s.starts_with("const");
  if (!is_constant || !(s.has("int") || s.has("bool")) || s.has("unsigned")) return;
  for (const Tokens& declarator : split_at(Tokens(s.head.begin(), s.head.end() - 1), ",")) {
    std::vector<Tokens> sides = split_at(declarator, "=");
    if (sides.size() != 2 || sides[0].empty() || !sides[0].back().is_word()) continue;
    const bool is_pointer = sides[0].size() > 1 && !sides[0][sides[0].size() - 2].is_word();
    const std::optional<Int> value = is_pointer ? std::nullopt : ExpressionFolder(scope).fold(sides[1]);
    scope.names[sides[0].back().text] = value && s.has("bool") ? Int{*value != 0} : value;
  }
}

/// Of `for (int i = 0; i < end; ++i)`: the counter, and the end if it is constant.
std::optional<std::pair<std::string, Int>> trips_of(const Statement& loop, const Scope& scope) {
  std::vector<Tokens> parts = split_at(loop.head.back().inside, ";");
  if (parts.size() != 3 || parts[0].size() != 4 || parts[0][3].text != "0" || parts[1].size() < 3 ||
      parts[1][1].text != "<" || parts[2].empty() || parts[2][0].text != "++")
    return std::nullopt;
  Tokens end(parts[1].begin() + 2, parts[1].end());
  const std::optional<Int> trips = ExpressionFolder(scope).fold(end);
  return trips ? std::optional(std::pair{parts[0][1].text, *trips}) : std::nullopt;
}

class Folder {
 public:
  Folder(const Calls& known, Calls none, const Functions& functions)
      : found(std::move(none)), known_(known), functions_(functions) {}

  void definitions(Block& block, Scope& scope) {
    for (Statement& s : block) {
      if (!s.has_body) plain(s, scope);
    }
    for (Statement& s : block) {
      if (!s.has_body) continue;
      Scope inner = {&scope};
      inner.declare_in_brackets(s.head);
      const std::string name = name_of(s);
      // A constructor is also called without its name.
      if (!scope.is_class || name != class_name_) known_.bind(s, inner);
      const auto initializers = s.is_class() ? s.head.end() : std::ranges::find(s.head, ":", &Token::text);
      for (Token& token : std::span(initializers, s.head.end())) fold_in(s, token.inside, inner, false);
      for_each_list(s.head, [&](const Tokens& list) { found.note(list, inner, name); });
      if (s.is_class() || s.has("namespace")) {
        class_name_ = name;
        if (s.is_class()) inner.declare_members(s.body);
        definitions(s.body, inner);
      } else if (functions_.verbatim.contains(name)) {
        for_each_list_in(s.body, [&](const Tokens& list) { inner.declare(list); });
        for_each_list_in(s.body, [&](const Tokens& list) { found.note(list, inner, ""); });
      } else {
        function_ = &s;
        statements(s.body, inner);
      }
    }
  }

  Calls found;
  bool has_changed = false;

 private:
  std::optional<Int> fold_in(Statement& s, Tokens& tokens, const Scope& scope, bool is_condition) {
    ExpressionFolder folder(scope);
    const std::optional<Int> value = folder.fold(tokens, is_condition);
    s.is_changed |= folder.has_changed(), has_changed |= folder.has_changed();
    for_each_list(tokens, [&](const Tokens& list) { found.note(list, scope, ""); });
    return value;
  }

  void plain(Statement& s, Scope& scope) {
    if (s.head.empty() || s.head[0].text[0] == '#') return;
    scope.declare(s.head);
    Scope inner = {&scope};
    inner.declare_in_brackets(s.head);
    fold_in(s, s.head, inner, false);
    note_constants(s, scope);
  }

  /// Returns what takes its place, if it is settled.
  std::optional<Block> control(Statement& s, const Scope& scope) {
    Scope inner = {&scope};
    inner.declare_in_brackets(s.head);
    const bool is_branch = s.starts_with("if");
    std::optional<Int> holds;
    if (!s.head.empty() && s.head.back().is_group('(')) {
      Tokens& condition = s.head.back().inside;
      holds = fold_in(s, condition, inner, is_branch);
      if (const std::vector<Tokens> parts = split_at(condition, ";");
          is_branch && parts.size() == 2 && s.otherwise.empty() && parts[1].size() == 1 &&
          parts[1][0].text == "false")
        return Block{};
    }
    if (is_branch && holds) return std::move(*holds != 0 ? s.body : s.otherwise);
    const auto trips = s.starts_with("for") ? trips_of(s, inner) : std::nullopt;
    if (trips && trips->second <= 0) return Block{};
    if (trips && trips->second == 1 && !functions_.roles.contains(name_of(*function_)) &&
        !mentions(s.body, "break") && !mentions(s.body, "continue")) {
      substitute(s.body, trips->first, "0");
      return std::move(s.body);
    }
    statements(s.body, inner), statements(s.otherwise, inner);
    for_each_list(s.tail, [&](const Tokens& list) { found.note(list, inner, ""); });
    const bool is_idle = s.body.empty() && s.otherwise.empty() && !s.head.empty() &&
                         (trips || (is_branch && is_pure(s.head.back().inside)));
    return is_idle ? std::optional(Block{}) : std::nullopt;
  }

  /// Puts `taken` in the place of the statement at `at`, in braces if one of its names is used outside it.
  static void splice(Block& block, std::size_t at, Block taken, const Scope& scope) {
    const auto place = block.begin() + static_cast<std::ptrdiff_t>(at);
    const std::span later(place + 1, block.end());
    bool clashes = false;
    for (const Statement& s : taken) {
      for (const std::string& name : s.has_body ? std::vector<std::string>{} : declared_in(s.head))
        clashes |= scope.owner_of(name) != nullptr || mentions(later, name);
    }
    std::vector<std::string> above = place->above;
    std::erase_if(above, [](const std::string& line) { return line.starts_with('#'); });
    const bool returns = !taken.empty() && taken.back().starts_with("return");
    if (clashes) taken = {Statement{.has_body = true, .body = std::move(taken)}};
    if (!taken.empty()) taken[0].above.insert(taken[0].above.begin(), above.begin(), above.end());
    block.insert(block.erase(place, returns ? block.end() : place + 1), taken.begin(), taken.end());
  }

  void statements(Block& block, const Scope& outer) {
    Scope scope = {&outer};
    for (std::size_t at = 0; at < block.size();) {
      if (!block[at].has_body) {
        plain(block[at++], scope);
      } else if (std::optional<Block> taken = control(block[at], scope)) {
        splice(block, at, std::move(*taken), scope);
        has_changed = true;
      } else {
        ++at;
      }
    }
    if (!block.empty() && &block == &function_->body && block.back().starts_with("return") &&
        block.back().head.size() == 2)
      block.pop_back(), has_changed = true;
    has_changed |= trim_locals(block, *function_, scope);
  }

  const Calls& known_;
  const Functions& functions_;
  std::string class_name_;
  const Statement* function_ = nullptr;
};

}  // namespace

bool fold(Block& code, const Constants& constants, const Functions& functions) {
  bool has_changed = false;
  std::set<std::string> defined;
  list_definitions(code, defined);
  for (Calls known(defined);;) {
    Scope scope;
    scope.names.insert(constants.begin(), constants.end());
    Folder folder(known, Calls(defined), functions);
    folder.definitions(code, scope);
    has_changed |= folder.has_changed;
    if (folder.found == known) return has_changed;
    known = std::move(folder.found);
  }
}

}  // namespace wsmodel::specialize
