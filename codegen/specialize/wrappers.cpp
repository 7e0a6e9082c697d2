#include "codegen/specialize/specialize.h"
#include "codegen/specialize/walk.h"

namespace wsmodel::specialize {
namespace {

/// A longer function is worth its name.
constexpr std::size_t most_statements = 2;

/// The type in each of the function's declarations of the name, less any `const` or attribute.
std::vector<std::string> types_of(const std::string& name, const Statement& function) {
  std::vector<std::string> types;
  for_each_list_in(std::span(&function, 1), [&](const Tokens& list) {
    if (!mentions(list, name) || std::ranges::count(declared_in(list), name) == 0) return;
    std::string type;
    for (const Tokens& part : split_at(list, ",")) {
      const std::vector<std::string> own = declared_in(part);
      // A part that has no type of its own shares the one before.
      if (!own.empty()) type.clear();
      for (std::size_t i = 0; !own.empty() && part[i].text != own[0]; ++i)
        type += part[i].text == "const" || part[i].is_group('[') ? "" : part[i].text + " ";
      if (own.empty() ? !part.empty() && part[0].text == name : own[0] == name) break;
    }
    types.push_back(type);
  });
  return types;
}

/// Whether its statements mean the same in the place of the call. They do if they declare nothing that lasts,
/// each argument has its parameter's name and type, and nothing there hides what else they name.
bool fits(const Statement& wrapper, const Token& arguments, const Statement& caller, const Scope& members) {
  const std::vector<std::string> parameters = declared_in(wrapper.head.back().inside);
  const std::vector<Tokens> passed = split_at(arguments.inside, ",");
  if (passed.size() != parameters.size() || passed.size() != split_at(wrapper.head.back().inside, ",").size())
    return false;
  for (std::size_t i = 0; i < passed.size(); ++i) {
    const std::vector<std::string> own = types_of(parameters[i], wrapper);
    if (passed[i].size() != 1 || passed[i][0].text != parameters[i] ||
        own != types_of(parameters[i], caller) || own != std::vector{own.at(0)} ||
        may_change(wrapper.body, parameters[i]))
      return false;
  }
  bool is_same = std::ranges::all_of(wrapper.body, [](const Statement& s) {
    return s.has_body || s.starts_with("asm") || declared_in(s.head).empty();
  });
  for_each_list_in(wrapper.body, [&](const Tokens& list) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::string& word = list[i].text;
      if (!list[i].is_word() || is_qualified(list, i) || word == "volatile" ||
          !types_of(word, wrapper).empty())
        continue;
      is_same &= word != "return" && types_of(word, caller).empty() && members.owner_of(word) == nullptr;
    }
  });
  return is_same;
}

class Inliner {
 public:
  Inliner(const Block& code, const Functions& functions) : roles_(functions.roles) {
    std::map<std::string, int> uses;
    for_each_list_in(code, [&](const Tokens& list) {
      for (const Token& token : list) uses[token.text] += 1;
    });
    for (const Statement& s : code) {
      const std::string name = name_of(s);
      if (s.has("void") && !s.has("template") && !s.has("__global__") && s.body.size() <= most_statements &&
          uses[name] == 2 && !roles_.contains(name) && !functions.roots.contains(name))
        wrappers_[name] = s;
    }
  }

  /// Those of the host's namespace are left, as its names hide others.
  void definitions(Block& block, const Scope& members) {
    for (Statement& s : block) {
      Scope inner = {&members};
      if (s.is_class()) {
        inner.declare_in_brackets(s.head), inner.declare_members(s.body);
        definitions(s.body, inner);
      } else if (s.has_body && !s.has("namespace") && !roles_.contains(name_of(s))) {
        statements(s.body, s, members);
      }
    }
  }

  bool has_changed = false;

 private:
  void statements(Block& block, const Statement& caller, const Scope& members) {
    for (std::size_t at = block.size(); at-- > 0;) {
      Statement& call = block[at];
      statements(call.body, caller, members), statements(call.otherwise, caller, members);
      const auto wrapper =
          !call.has_body && call.head.size() == 3 ? wrappers_.find(call.head[0].text) : wrappers_.end();
      if (wrapper == wrappers_.end() || !fits(wrapper->second, call.head[1], caller, members)) continue;
      Block body = wrapper->second.body;
      std::vector<std::string> above = call.above;
      std::ranges::copy_if(wrapper->second.above, std::back_inserter(above),
                           [](const std::string& line) { return !line.empty(); });
      if (!body.empty()) body[0].above.insert(body[0].above.begin(), above.begin(), above.end());
      block.insert(block.erase(block.begin() + static_cast<std::ptrdiff_t>(at)), body.begin(), body.end());
      has_changed = true;
    }
  }

  const std::set<std::string>& roles_;
  std::map<std::string, Statement> wrappers_;
};

}  // namespace

bool inline_wrappers(Block& code, const Functions& functions) {
  Inliner inliner(code, functions);
  inliner.definitions(code, {});
  return inliner.has_changed;
}

}  // namespace wsmodel::specialize
