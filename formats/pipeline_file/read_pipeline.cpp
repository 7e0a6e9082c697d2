// A pipeline file's sections, but for its symbols and its steps.

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "formats/pipeline_file/draft.h"
#include "formats/pipeline_file/pipeline_file.h"
#include "model/expr/formula.h"
#include "model/pipeline/resources.h"

namespace wsmodel::pipeline_file {
namespace {

using builtin::symbol;

constexpr Int deepest_ring = 64;
constexpr Int most_warps = 32;
constexpr Int most_signals = 4096;

/// Keeps the family's settings, definitions, tensors, grid and rules.
void inherit(const YamlNode& root, Draft& draft) {
  const std::optional<YamlNode> name = root.find("family");
  for (const char* section : {"fixed", "waive"}) {
    if (!name && root.find(section)) root.at(section).fail("needs a family");
  }
  if (!name) return;
  if (const std::optional<YamlNode> grid = root.find("grid"))
    grid->fail("a family's launch function has its own grid, which its knobs set");
  draft.family = &find_family(builtin_family_names().at(choose(*name, builtin_family_names())));
  Pipeline& pipeline = draft.pipeline;
  pipeline = draft.family->pipeline;
  pipeline.roles.clear();
  pipeline.channels.clear();
  pipeline.stagings.clear();
  remove_resource_rules(pipeline);
  const std::optional<YamlNode> waived = root.find("waive");
  for (const YamlNode& rule : waived ? waived->one_or_many() : std::vector<YamlNode>{}) {
    if (std::erase_if(pipeline.rules, [&](const Rule& each) { return each.name == rule.text(); }) == 0)
      rule.fail(fmt::format("{} has no rule {} that can be waived", name->text(), quote(rule.text())));
  }
}

/// A key that is left out has the value of the size or the parameter of its name, if there is one.
void read_grid(const YamlNode& root, Draft& draft) {
  const YamlNode grid = root.find("grid").value_or(root);
  const bool is_given = root.find("grid").has_value();
  if (is_given) {
    grid.allow_only({"m", "n", "tile_m", "tile_n", "steps", "batch", "cluster_m", "cluster_n", "raster",
                     "raster_group", "ctas_per_sm", "persistent", "sms", "split_k", "reduction",
                     "as_clusters"});
  }
  const auto value = [&](const std::string& key, const Expr& fallback, Int least, Int most = largest_count) {
    if (is_given && grid.find(key)) return draft.bounded(grid.at(key), least, most);
    Expr own = draft.pipeline.lookup(key).value_or(fallback);
    draft.require(grid, least <= own && own <= most,
                  fmt::format("{} is {{}}, and must be from {} to {}", key, least, most), {own});
    return own;
  };
  const auto label = [&](const std::string& key,
                         const std::vector<std::string>& labels) -> std::optional<Int> {
    return is_given && grid.find(key) ? std::optional(choose(grid.at(key), labels)) : std::nullopt;
  };
  constexpr Int largest_cluster = 16;
  const std::optional<Expr> k = draft.pipeline.lookup("k");
  const std::optional<Expr> tile_k = draft.pipeline.lookup("tile_k");
  Schedule& s = draft.pipeline.schedule;
  s.extent_m = value("m", 1, 1);
  s.extent_n = value("n", 1, 1);
  s.tile_m = value("tile_m", 1, 1);
  s.tile_n = value("tile_n", s.extent_n, 1);
  s.steps = value("steps", k && tile_k ? ceil_div(*k, *tile_k) : 1, 1);
  s.batches = value("batch", 1, 1);
  s.cluster_m = value("cluster_m", 1, 1, largest_cluster);
  s.cluster_n = value("cluster_n", 1, 1, largest_cluster);
  s.transposed = label("raster", {"m", "n"}).value_or(0);
  s.group = value("raster_group", largest_count, 1);
  s.ctas_per_sm = value("ctas_per_sm", 1, 1, most_warps);
  s.persistent = value("persistent", 1, 0, 1);
  s.as_clusters = value("as_clusters", 0, 0, 1);
  s.sm_limit = value("sms", 0, 0);
  s.split = value("split_k", 1, 1, 4096);
  const Int reduction = 1 + label("reduction", {"cluster", "workspace", "stream_k"}).value_or(1);
  s.reduction = select(1 < s.split, reduction, Int{NoReduction});
  draft.require(grid, s.persistent || (!s.sm_limit && s.reduction < Int{StreamK}),
                "stream_k and a limit on sms need persistent CTAs");
}

void read_tensor(const YamlNode& node, Draft& draft) {
  node.allow_only({"rows", "columns", "dtype", "element_bytes", "follows", "pitch", "transposed", "layers"});
  check_name(node, node.key());
  if (index_of(draft.pipeline.tensors, node.key())) node.fail("this name is taken");
  if (node.find("dtype").has_value() == node.find("element_bytes").has_value())
    node.fail("needs dtype or element_bytes, and not both");
  const Expr rows = draft.bounded(node.at("rows"), 1, largest_count);
  const Schedule& schedule = draft.pipeline.schedule;
  const SymbolSet of_n = schedule.extent_n.symbols() & ~schedule.extent_m.symbols();
  const std::optional<YamlNode> follows = node.find("follows");
  const bool follows_n = follows ? choose(*follows, {"m", "n"}) == 1 : (rows.symbols() & of_n).any();
  draft.pipeline.add(Tensor{
      node.key(), follows_n ? Axis::N : Axis::M, rows, draft.bounded(node.at("columns"), 1, largest_count),
      node.find("dtype") ? element_bytes_of(node.at("dtype"))
                         : draft.bounded(node.at("element_bytes"), 1, 16),
      draft.bounded_or(node, "pitch", 0, 0, largest_count), draft.bounded_or(node, "transposed", 0, 0, 1),
      draft.bounded_or(node, "layers", 1, 1, 4096)});
}

void check_ring_name(const YamlNode& node, Draft& draft) {
  draft.check_printed_name(node, node.key());
  if (index_of(draft.pipeline.channels, node.key()) || index_of(draft.pipeline.stagings, node.key()))
    node.fail("another channel, staging or barrier has this name");
}

/// The channel over which a ring lies, if any.
std::optional<ChannelId> host_of(const YamlNode& ring, const Pipeline& pipeline) {
  const std::optional<YamlNode> over = ring.find("over");
  if (!over) return std::nullopt;
  const std::optional<ChannelId> host = index_of(pipeline.channels, over->text());
  if (!host) over->fail("expected a channel that stands before this one, and not " + quote(over->text()));
  if (pipeline.channels[*host].over) over->fail("that channel lies over another itself");
  return host;
}

/// All but the counts that follow from the roles' steps.
void declare_rings(const YamlNode& root, Draft& draft) {
  Pipeline& pipeline = draft.pipeline;
  for (const YamlNode& node : entries_of(root, "channels")) {
    node.allow_only(
        {"depth", "bytes", "over", "writers", "readers", "copying_warps", "peers", "peer_stride"});
    check_ring_name(node, draft);
    pipeline.add(Channel{.name = node.key(),
                         .depth = draft.bounded(node.at("depth"), 0, deepest_ring),
                         .slot_bytes = draft.bounded_or(node, "bytes", 0, 0, largest_count),
                         .over = host_of(node, pipeline)});
  }
  for (const YamlNode& node : entries_of(root, "stagings")) {
    node.allow_only({"depth", "bytes", "over", "copies"});
    check_ring_name(node, draft);
    pipeline.add(Staging{node.key(), draft.bounded_or(node, "depth", 1, 1, deepest_ring),
                         draft.bounded(node.at("bytes"), 0, largest_count), 1, host_of(node, pipeline)});
  }
  for (const YamlNode& node : entries_of(root, "barriers")) {
    check_ring_name(node, draft);
    const int kind = choose(node, {"turns", "cta", "cluster"});
    pipeline.add(Channel{.name = node.key(),
                         .depth = 1,
                         .slot_bytes = 0,
                         .peers = kind == 2 ? pipeline.schedule.cluster_size() : 1,
                         .use = kind == 0 ? Channel::Use::Turns : Channel::Use::Meeting});
  }
}

void count_signals(const YamlNode& node, const ChannelUsers& users, Channel& channel, Draft& draft) {
  const Schedule& schedule = draft.pipeline.schedule;
  const Expr is_used = 0 < channel.depth;
  const auto count = [&](const char* key, const Expr& usual, Int least) {
    return draft.bounded_or(node, key, usual, least, most_signals, is_used);
  };
  channel.copying_warps = count("copying_warps", draft.copies_of(users.copying, true), 0);
  channel.writers =
      count("writers",
            users.putting.empty() && users.copying.empty() ? 1 : draft.copies_of(users.putting, true), 0);
  channel.readers = count("readers", users.releasing.empty() ? 1 : draft.copies_of(users.releasing, true), 1);
  // A slot is free once all that its multicasts reach have released it.
  const auto& [along_m, along_n] = users.receivers;
  channel.peers = count("peers", along_m * along_n, 1);
  channel.peer_stride =
      count("peer_stride", select(equal(along_m, 1) && 1 < along_n, schedule.cluster_m, 1), 1);
  draft.require(node, implies(is_used, 0 < channel.writers + channel.copying_warps),
                "the channel has no writer");
  draft.require(node, implies(is_used, divides(channel.peers * channel.peer_stride, schedule.cluster_size())),
                "{} peers that lie {} apart do not fit a cluster of {}",
                {channel.peers, channel.peer_stride, schedule.cluster_size()});
}

void complete_rings(const YamlNode& root, Draft& draft) {
  Pipeline& pipeline = draft.pipeline;
  for (ChannelId id = 0; id < std::ssize(pipeline.channels); ++id) {
    Channel& channel = pipeline.channels[id];
    const ChannelUsers& users = draft.users[id];
    const Expr participants = draft.copies_of(users.taking_part, false);
    if (channel.use == Channel::Use::Ring)
      count_signals(root.at("channels").at(channel.name), users, channel, draft);
    if (channel.use == Channel::Use::Turns) channel.depth = select(1 < participants, participants, 0);
    if (channel.use == Channel::Use::Meeting) channel.readers = max(1, participants);
  }
  for (StagingId id = 0; id < std::ssize(pipeline.stagings); ++id) {
    Staging& staging = pipeline.stagings[id];
    staging.instances = draft.bounded_or(root.at("stagings").at(staging.name), "copies",
                                         draft.copies_of(draft.stagers[id], false), 0, most_warps);
  }
}

Role declare_role(const YamlNode& node, Draft& draft) {
  node.allow_only(
      {"warps", "copies", "registers", "takes_turns", "signals", "steps", "team", "lead_steps", "locals"});
  check_name(node, node.key());
  Role role = {node.key(),
               draft.bounded_or(node, "copies", 1, 1, most_warps),
               draft.bounded(node.at("warps"), 1, most_warps),
               0,
               {}};
  role.takes_turns = draft.bounded_or(node, "takes_turns", 0, 0, 1);
  if (node.find("team") || !role.takes_turns.is(0))
    role.team = draft.bounded_or(node, "team", select(role.takes_turns, 1, role.instances), 1, most_warps);
  role.lead_steps = draft.bounded_or(node, "lead_steps", 0, 0, deepest_ring);
  const std::optional<YamlNode> signals = node.find("signals");
  role.each_warp_signals =
      signals ? choose(*signals, {"each_warp", "one_thread"}) == 0 : draft.family == nullptr;
  draft.limit_generator(node, equal(role.warps, 1) || (equal(role.warps, 4) && Int{!role.each_warp_signals}),
                        "a generated role is of single warps, or of warpgroups for which one thread signals");
  if (const std::optional<YamlNode> locals = node.find("locals")) {
    for (const YamlNode& local : locals->one_or_many()) role.locals.push_back({local.text()});
  }
  return role;
}

void read_roles(const YamlNode& section, Draft& draft) {
  const std::vector<YamlNode> nodes = section.entries();
  if (nodes.empty() || std::ssize(nodes) > most_warps)
    section.fail(fmt::format("expected from 1 to {} roles, as a CTA has that many warps", most_warps));
  std::vector<Role>& roles = draft.pipeline.roles;
  const auto registers_of = [&](std::size_t i) {
    return nodes[i].find("registers") ? nodes[i].at("registers").text() : "";
  };
  const auto is_small = [&](std::size_t i) {
    return roles[i].warps.is_constant() && roles[i].warps.value() < 4;
  };
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    roles.push_back(declare_role(nodes[i], draft));
    // Registers are shared out by warpgroup.
    roles[i].packs = draft.family == nullptr && i > 0 && is_small(i) && is_small(i - 1) &&
                     registers_of(i) == registers_of(i - 1);
  }
  const Expr at_launch = launch_registers(draft.pipeline);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Expr registers = roles[i].registers = draft.bounded_or(nodes[i], "registers", at_launch, 24, 256);
    if (const std::optional<YamlNode> given = nodes[i].find("registers"))
      draft.require(*given, divides(8, registers) || equal(registers, at_launch),
                    "setmaxnreg takes a multiple of 8, not {}", {registers});
  }
  // A barrier's steps depend on all the roles that take part, which a first reading finds.
  const std::vector<Rule> rules = draft.pipeline.rules;
  for (int reading = 0; reading < 2; ++reading) {
    draft.pipeline.rules = rules;
    for (int i = 0; i < std::ssize(nodes); ++i) roles[i].body = read_steps(nodes[i].at("steps"), i, draft);
  }
}

void read_requirements(const YamlNode& root, Draft& draft) {
  const std::optional<YamlNode> section = root.find("require");
  for (const YamlNode& node : section ? section->one_or_many() : std::vector<YamlNode>{}) {
    const Rule rule = requirement(node.text(), draft.formula(node));
    draft.require(node, rule.holds, rule.explanation, rule.figures);
  }
}

}  // namespace

bool is_pipeline(const YamlNode& root) {
  if (!root.is_mapping()) return false;
  const std::optional<YamlNode> kind = root.find("kind");
  return kind ? is_same_word(kind->text(), "pipeline") : root.find("roles") || root.find("channels");
}

Family read(const YamlNode& root, const std::string& kernel) {
  root.check_format({"pipeline"}, format_version);
  root.allow_only({"kind", "version", "family", "fixed", "waive", "sizes", "parameters", "define", "require",
                   "grid", "tensors", "channels", "stagings", "barriers", "register_tiles", "roles"});
  Draft draft = {Pipeline(kernel)};
  inherit(root, draft);
  Pipeline& pipeline = draft.pipeline;
  pipeline.name = kernel;
  pipeline.file = root.file();
  read_symbols(root, draft);
  if (draft.family == nullptr) read_grid(root, draft);
  draft.aliases = {{"item.row", symbol(builtin::ItemM) * pipeline.schedule.tile_m},
                   {"item.column", symbol(builtin::ItemN) * pipeline.schedule.tile_n}};
  for (const YamlNode& tensor : entries_of(root, "tensors")) read_tensor(tensor, draft);
  declare_rings(root, draft);
  declare_register_tiles(root, draft);
  read_roles(root.at("roles"), draft);
  check_register_tiles(root, draft);
  complete_rings(root, draft);
  if (draft.family != nullptr) limit_generated_steps(draft);
  add_resource_rules(pipeline);
  read_requirements(root, draft);

  Family family = draft.family != nullptr ? *draft.family : Family{pipeline, DemandModel(Pipeline(kernel))};
  family.pipeline = pipeline;
  family.demand = root.locating_errors([&] { return DemandModel(pipeline); });
  family.base = draft.family;
  return family;
}

}  // namespace wsmodel::pipeline_file
