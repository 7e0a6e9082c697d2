#include "formats/pipeline_file/step_fields.h"

#include <fmt/format.h>

#include "base/text.h"

namespace wsmodel::pipeline_file {
namespace {

template <class Named, class Predicate>
std::string names_in(const std::vector<Named>& list, const Predicate& counts) {
  std::vector<std::string> names;
  for (const Named& entry : list) {
    if (counts(entry)) names.push_back(entry.name);
  }
  return names.empty() ? "the file has none" : "expected " + one_of(names);
}

}  // namespace

StepFields::StepFields(const YamlNode& step, const std::vector<std::string>& keys, const Scope& own_scope,
                       Draft& own_draft)
    : node(step), scope(own_scope), draft(own_draft), first_key_(keys.empty() ? "" : keys.front()) {
  if (node.is_mapping()) node.allow_only(keys);
}

std::optional<YamlNode> StepFields::find(const std::string& key) const {
  if (node.is_mapping()) return node.find(key);
  return key == first_key_ && !node.is_null() ? std::optional(node) : std::nullopt;
}

YamlNode StepFields::at(const std::string& key) const {
  if (const std::optional<YamlNode> found = find(key)) return *found;
  node.fail("needs " + key);
}

bool StepFields::flag(const std::string& key, bool fallback) const {
  const std::optional<YamlNode> found = find(key);
  return found ? found->boolean() : fallback;
}

std::string StepFields::text(const std::string& key, const std::string& fallback) const {
  const std::optional<YamlNode> found = find(key);
  return found ? found->text() : fallback;
}

Expr StepFields::size(const std::string& key, const Expr& fallback, Int least, Int most) const {
  if (const std::optional<YamlNode> found = find(key)) return draft.bounded(*found, least, most, scope.guard);
  require(least <= fallback, fmt::format("{} comes to {{}}, and must be at least {}", key, least),
          {fallback});
  return fallback;
}

Expr StepFields::running(const std::string& key, const Expr& fallback) const {
  const std::optional<YamlNode> found = find(key);
  return found ? draft.formula(*found, scope.running) : fallback;
}

Expr StepFields::amount(const std::string& key, const Expr& fallback) const {
  if (!find(key)) return fallback;
  const Expr value = running(key, fallback);
  return (value.symbols() & scope.running).none() ? size(key, 0, 0, largest_amount) : max(0, value);
}

ChannelId StepFields::channel(const YamlNode& name, Channel::Use use) const {
  const std::vector<Channel>& channels = draft.pipeline.channels;
  const std::optional<int> id = index_of(channels, name.text());
  if (id && channels[*id].use == use) return *id;
  constexpr std::array kinds = {"channel", "barrier for turns", "barrier of the CTA or the cluster"};
  const std::vector<RegisterTile>& tiles = draft.pipeline.register_tiles;
  const bool may_be_tile = !tiles.empty() && (name.key() == "reads" || name.key() == "writes");
  name.fail(fmt::format("{} is no {}; {}{}", quote(name.text()), kinds.at(static_cast<int>(use)),
                        names_in(channels, [&](const Channel& each) { return each.use == use; }),
                        may_be_tile ? ". Nor is it a register tile; " +
                                          names_in(tiles, [](const RegisterTile&) { return true; })
                                    : ""));
}

std::optional<StagingId> StepFields::staging(const YamlNode& name) const {
  return index_of(draft.pipeline.stagings, name.text());
}

TensorId StepFields::tensor() const {
  const YamlNode name = at("tensor");
  if (const std::optional<int> id = index_of(draft.pipeline.tensors, name.text())) return *id;
  name.fail(fmt::format("{} is no tensor; {}", quote(name.text()),
                        names_in(draft.pipeline.tensors, [](const Tensor&) { return true; })));
}

void StepFields::require(const Expr& holds, const std::string& what, std::vector<Expr> figures) const {
  draft.require(node, implies(scope.guard, holds), what, std::move(figures));
}

void StepFields::limit_generator(const Expr& holds, const std::string& what) const {
  draft.limit_generator(node, implies(scope.guard, holds), what);
}

void StepFields::refuse_divergence() const {
  if (scope.lanes)
    node.fail("a warp's lanes take this step together, so it cannot stand in a divergent branch");
}

}  // namespace wsmodel::pipeline_file
