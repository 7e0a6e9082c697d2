#include "codegen/specialize/specialize.h"
#include "codegen/specialize/walk.h"

namespace wsmodel::specialize {
namespace {

/// Calls `action` on the braces of `Type{`, of `Type name = {`, and of `return {` in a function of that type.
template <class Action>
void for_each_value(Block& block, const std::string& type, bool is_returned, const Action& action) {
  for (Statement& s : block) {
    for_each_list(s.head, [&](Tokens& list) {
      for (std::size_t i = 1; i < list.size(); ++i) {
        const bool is_value = list[i - 1].text == type ||
                              (i > 2 && list[i - 1].text == "=" && list[i - 3].text == type) ||
                              (is_returned && &list == &s.head && list[i - 1].text == "return");
        if (is_value && list[i].is_group('{')) action(list[i].inside), s.is_changed = true;
      }
    });
    for (Block* inner : {&s.body, &s.otherwise})
      for_each_value(*inner, type, is_returned || (s.has_body && s.has(type)), action);
  }
}

}  // namespace

void trim_fields(Block& code, const std::string& type) {
  const auto own =
      std::ranges::find_if(code, [&](const Statement& s) { return s.is_class() && name_of(s) == type; });
  const auto is_one_field = [](const Statement& s) { return !s.has_body && declared_in(s.head).size() == 1; };
  if (own == code.end() || !std::ranges::all_of(own->body, is_one_field)) return;
  std::set<std::string> named;
  for_each_list_in(code, [&](const Tokens& list) {
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (is_qualified(list, i)) named.insert(list[i].text);
    }
  });
  const auto is_unnamed = [&](const Statement& field) { return !named.contains(declared_in(field.head)[0]); };
  const Block fields = own->body;
  if (std::erase_if(own->body, is_unnamed) == 0) return;
  for_each_value(code, type, false, [&](Tokens& values) {
    drop_parts(values, [&](std::size_t at) { return is_unnamed(fields.at(at)); });
  });
}

}  // namespace wsmodel::specialize
