// Register tiles: their section, and the steps that name them.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/pipeline_file/step_fields.h"
#include "model/expr/formula.h"
#include "model/pipeline/liveness.h"

namespace wsmodel::pipeline_file {
namespace {

std::string call_of(const Step& step) {
  return step.visit([](const auto& kind) -> std::string {
    if constexpr (requires { kind.call; }) return kind.call;
    return {};
  });
}

/// `scores` or `scores[1]`.
TileRef read_ref(const StepFields& f, const YamlNode& node) {
  const std::string text = node.text();
  const std::size_t bracket = text.find('[');
  const std::vector<RegisterTile>& tiles = f.draft.pipeline.register_tiles;
  const std::optional<TileId> tile = index_of(tiles, text.substr(0, bracket));
  if (!tile) {
    std::vector<std::string> names;
    names.reserve(tiles.size());
    for (const RegisterTile& each : tiles) names.push_back(each.name);
    node.fail(fmt::format("{} is no register tile; {}", quote(text),
                          names.empty() ? "the file has none" : "expected " + one_of(names)));
  }
  if (bracket == std::string::npos) return {*tile};
  if (!text.ends_with(']')) node.fail(quote(text) + " lacks the ] that ends its index");
  const Expr index =
      f.draft.formula(node, text.substr(bracket + 1, text.size() - bracket - 2), f.scope.running);
  if ((index.symbols() & f.scope.running).none()) {
    f.require(0 <= index && index < tiles[*tile].count,
              "the index is {}, and there are {} of " + tiles[*tile].name, {index, tiles[*tile].count});
  }
  return {*tile, index};
}

/// What the family's own step with this call does, if the step has its counters.
TileUses uses_of_call(const StepFields& f, const std::string& call) {
  TileUses uses;
  f.draft.family->pipeline.for_each_step([&](const Step& step) {
    if (call_of(step) == call) uses = step.tiles;
  });
  const SymbolSet absent = f.draft.pipeline.runtime_symbols() & ~f.scope.running;
  for (auto* refs : {&uses.reads, &uses.writes}) {
    for (TileRef& ref : *refs) {
      if (ref.index && (ref.index->symbols() & absent).any()) return {};
    }
  }
  return uses;
}

}  // namespace

void declare_register_tiles(const YamlNode& root, Draft& draft) {
  Pipeline& pipeline = draft.pipeline;
  for (const YamlNode& node : entries_of(root, "register_tiles")) {
    node.allow_only({"rows", "columns", "dtype", "count"});
    check_name(node, node.key());
    if (index_of(pipeline.register_tiles, node.key()) || index_of(pipeline.channels, node.key()) ||
        index_of(pipeline.stagings, node.key()))
      node.fail("another register tile, channel, staging or barrier has this name");
    constexpr Int longest_side = 1 << 16;
    constexpr Int most_copies = 256;
    pipeline.add(RegisterTile{node.key(),
                              draft.bounded(node.at("rows"), 0, longest_side) *
                                  draft.bounded(node.at("columns"), 0, longest_side) *
                                  (node.find("dtype") ? element_bytes_of(node.at("dtype")) : 4),
                              draft.bounded_or(node, "count", 1, 1, most_copies)});
  }
}

bool names_tile(const StepFields& f, const YamlNode& name) {
  const Pipeline& pipeline = f.draft.pipeline;
  const std::string text = name.text();
  return !index_of(pipeline.channels, text) && !index_of(pipeline.stagings, text) &&
         index_of(pipeline.register_tiles, text.substr(0, text.find('[')));
}

TileUses read_tile_uses(const StepFields& f, const Step& step) {
  TileUses uses;
  for (const auto& [key, refs] : {std::pair{"reads", &uses.reads}, {"writes", &uses.writes}}) {
    const std::optional<YamlNode> names = f.find(key);
    for (const YamlNode& name : names ? names->one_or_many() : std::vector<YamlNode>{}) {
      // Work names its channels here too.
      const bool may_be_ring = std::holds_alternative<Work>(step) && !(is_mma(step) && refs == &uses.writes);
      if (!may_be_ring || names_tile(f, name)) refs->push_back(read_ref(f, name));
    }
  }
  const std::string call = call_of(step);
  const bool inherits =
      f.draft.family != nullptr && !call.empty() && uses.reads.empty() && uses.writes.empty();
  return inherits ? uses_of_call(f, call) : uses;
}

void check_register_tiles(const YamlNode& root, Draft& draft) {
  const Pipeline& pipeline = draft.pipeline;
  for (const Role& role : pipeline.roles) {
    // By tile, the indices that steps name. One that varies, or none, may be any.
    using Indices = std::map<TileId, std::set<std::optional<Int>>>;
    Indices read;
    Indices written;
    const auto note = [](Indices& into, const TileRef& ref) {
      into[ref.tile].insert(ref.index && ref.index->is_constant() ? std::optional(ref.index->value())
                                                                  : std::nullopt);
    };
    for_each_step(role.body, [&](const Step& step) {
      for (const TileRef& ref : step.tiles.reads) note(read, ref);
      for (const TileRef& ref : step.tiles.writes) note(written, ref);
    });
    const YamlNode node = root.at("roles").at(role.name);
    for (const YamlNode& own : entries_of(root, "register_tiles")) {
      // Without both, neither its hazards nor its lifetime could be told.
      const TileId tile = index_of(pipeline.register_tiles, own.key()).value_or(0);
      if (read.contains(tile) != written.contains(tile)) {
        own.fail(role.name + (read.contains(tile) ? " reads it, and none of its steps writes it"
                                                  : " writes it, and none of its steps reads it"));
      }
      if (!read.contains(tile) || written.at(tile).contains(std::nullopt)) continue;
      for (const std::optional<Int>& index : read.at(tile)) {
        if (index && !written.at(tile).contains(index))
          own.fail(fmt::format("{} reads {}[{}], and none of its steps writes that", role.name, own.key(),
                               *index));
      }
    }
    if (written.empty()) continue;
    const Expr peak = peak_registers(pipeline, role);
    const Int spare = has_mmas(role.body) ? spare_registers : 0;
    draft.require(
        node, peak + spare <= role.registers,
        fmt::format("a thread needs {{}} registers for the tiles that are live at once{}, and gets {{}}",
                    spare > 0 ? fmt::format(" and {} more", spare) : ""),
        {peak, role.registers});
  }
}

}  // namespace wsmodel::pipeline_file
