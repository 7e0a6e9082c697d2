// Steps that move data to and from global memory and other CTAs.

#include "formats/pipeline_file/step_fields.h"
#include "model/cost/physics.h"

namespace wsmodel::pipeline_file {
namespace {

using builtin::symbol;
using Keys = std::vector<std::string>;

Keys with_box(const Keys& own) {
  Keys keys = {"tensor", "rows", "columns", "row", "column", "batch", "layer", "end_row"};
  keys.insert(keys.end(), own.begin(), own.end());
  return keys;
}

/// A symbol's value where it has one, and otherwise 0.
Expr here(const StepFields& f, builtin::Slot slot) { return f.scope.running[slot] ? symbol(slot) : Expr(0); }

bool follows_m(const StepFields& f) { return f.draft.pipeline.tensors[f.tensor()].follows == Axis::M; }

Expr tile_side(const StepFields& f) {
  const Schedule& schedule = f.draft.pipeline.schedule;
  return follows_m(f) ? schedule.tile_m : schedule.tile_n;
}

/// The tile's rows, of which each of `sharers` takes an equal part, unless the keys say otherwise.
Box read_box(const StepFields& f, const Expr& sharers, const Expr& place, bool is_operand,
             std::string map = {}) {
  const Schedule& schedule = f.draft.pipeline.schedule;
  Box box;
  box.tensor = f.tensor();
  constexpr Int longest_side = 1 << 20;
  box.rows = f.size("rows", share(tile_side(f), sharers), 1, longest_side);
  const Expr across = follows_m(f) ? schedule.tile_n : schedule.tile_m;
  box.columns = is_operand ? f.draft.bounded(f.at("columns"), 1, longest_side, f.scope.guard)
                           : f.size("columns", across, 1, longest_side);
  box.row = f.running(
      "row", here(f, follows_m(f) ? builtin::ItemM : builtin::ItemN) * tile_side(f) + place * box.rows);
  box.column =
      f.running("column", is_operand ? (here(f, builtin::ItemFirstStep) + f.scope.progress) * box.columns
                                     : here(f, follows_m(f) ? builtin::ItemN : builtin::ItemM) * across);
  box.batch = f.running("batch", here(f, builtin::ItemBatch));
  box.layer = f.running("layer", 0);
  box.end_row = f.running("end_row", 0);
  box.map = std::move(map);
  return box;
}

/// A copy's part of the output tile.
Box read_output_box(const StepFields& f, std::string map = {}) {
  const Role& role = f.role();
  const Expr team = role.team.value_or(role.instances);
  return read_box(f, team, symbol(builtin::Instance) % team, false, std::move(map));
}

Steps read_load(const StepFields& f) {
  f.refuse_divergence();
  const Schedule& schedule = f.draft.pipeline.schedule;
  const ChannelId channel = f.channel(f.at("into"));
  const Expr multicast = f.size("multicast", 1, 1);
  const Expr sharing = follows_m(f) ? schedule.cluster_n : schedule.cluster_m;
  f.require(equal(multicast, 1) || equal(multicast, sharing),
            "multicast is {}, and must be 1, or all {} CTAs of the cluster that read the same rows",
            {multicast, sharing});
  if (!multicast.is(1)) f.draft.users[channel].receivers.at(follows_m(f) ? 1 : 0) = multicast;

  const std::optional<YamlNode> edge = f.find("edge_rows");
  const bool fills = edge ? choose(*edge, {"zeros", "skipped"}) == 0 : f.draft.family == nullptr;
  if (fills && !f.find("call")) f.limit_generator(0, "a generated load skips the rows beyond the edge");
  const Expr promotion = f.size("l2_promotion", line_bytes, line_bytes, 2 * line_bytes);
  f.require(divides(line_bytes, promotion), "l2_promotion is {}, and must be 128 or 256", {promotion});
  f.limit_generator(
      promotion <= f.draft.pipeline.lookup(f.text("tensor") + "_promotion_bytes").value_or(line_bytes),
      "a generated load has an l2_promotion of 128, unless its family's promotion_bytes say 256");
  const Expr rank = symbol(follows_m(f) ? builtin::RankN : builtin::RankM) % multicast;
  const std::optional<YamlNode> issuer = f.find("issuer");
  return {Load{
      channel,
      read_box(f, multicast, multicast.is(1) ? 0 : rank, true, f.text("map", f.text("tensor") + "_maps")),
      f.running("offset_bytes", 0), multicast,
      issuer ? f.draft.formula(*issuer, f.scope.unrolled) : symbol(builtin::Instance),
      f.size("in_turns", 0, 0), fills, promotion, f.text("call")}};
}

Steps read_copy(const StepFields& f) {
  f.require(equal(f.role().warps, 1),
            "the warps that copy are each a copy of their role, which needs warps: 1");
  Copy copy = {f.channel(f.at("into")),
               read_box(f, 1, 0, true),
               {},
               {},
               f.size("lane_bytes", 16, 1, 16),
               f.size("gathered", 0, 0),
               f.text("call"),
               f.scope.lanes,
               f.flag("for_threads")};
  const Expr element_bytes = f.draft.pipeline.tensors[copy.box.tensor].element_bytes;
  copy.blocks = f.size("blocks", ceil_div(copy.box.columns * element_bytes, line_bytes), 1);
  copy.run = f.size("warp_rows", ceil_div(copy.box.rows, f.role().instances), 1);
  f.limit_generator(Int{!copy.call.empty()}, "a generated copy needs a call");
  return {copy};
}

Steps read_store(const StepFields& f) {
  f.refuse_divergence();
  const YamlNode from = f.at("from");
  Store store = {
      0, read_output_box(f, f.text("map", f.text("tensor") + "_map")), {}, f.text("call"), f.flag("add")};
  const Pipeline& pipeline = f.draft.pipeline;
  Expr slot_bytes;
  if (const std::optional<StagingId> staging = f.staging(from)) {
    store.staging = *staging;
    slot_bytes = pipeline.stagings[*staging].slot_bytes;
  } else {
    store.channel = f.channel(from);
    slot_bytes = pipeline.channels[*store.channel].slot_bytes;
  }
  const Expr bytes = store.box.rows * store.box.columns * pipeline.tensors[store.box.tensor].element_bytes;
  f.require(bytes <= slot_bytes, "the box has {} B, and the slot that it is stored from {} B",
            {bytes, slot_bytes});
  if (store.adds && !store.call.empty()) f.limit_generator(0, "a generated store that adds has no call");
  f.limit_generator(Int{!store.channel} && equal(f.role().warps, 4),
                    "a generated store is a warpgroup's, from its staging");
  return {store};
}

/// A size of 0 is left to `settle_accesses`.
Steps read_access(const StepFields& f, Direction direction) {
  const auto if_given = [&](const std::string& key) { return f.find(key) ? f.size(key, 1, 1) : 0; };
  Access access = {direction,
                   read_output_box(f),
                   if_given("piece_elements"),
                   f.size("sharers", 1, 1),
                   f.size("swapped", 0, 0),
                   f.size("ops_per_element", 0, 0),
                   if_given("lane_elements"),
                   if_given("round_columns"),
                   f.flag("cached"),
                   f.text("call")};
  access.adds = f.flag("add");
  access.leaves_gaps = f.size("gaps", 0, 0);
  if (access.adds) f.limit_generator(0, "a write that adds is not generated; a store that adds is");
  if (f.scope.lanes) access.box.rows = ceil_div(access.box.rows * *f.scope.lanes, symbol(builtin::WarpSize));
  return {access};
}

void needs_an_item(const StepFields& f) {
  f.refuse_divergence();
  if (!f.scope.running[builtin::ItemIndex]) f.node.fail("stands only inside for_items");
}

Steps read_sums(const StepFields& f, Direction direction) {
  needs_an_item(f);
  const Expr given = f.draft.formula(f.at("bytes"), f.scope.running);
  const Expr bytes = (given.symbols() & f.scope.running).any()
                         ? min(max(0, given), largest_count)
                         : f.draft.bounded(f.at("bytes"), 0, largest_count, f.scope.guard);
  return {
      Partials{direction, bytes,
               f.running("count", direction == Direction::Read ? symbol(builtin::ItemParts) - 1 : Expr(1)),
               f.size("rounds", 1, 1, 4096), f.text("call"), f.size("at_once", 1, 1, 4096)}};
}

Steps read_scatter(const StepFields& f) {
  needs_an_item(f);
  return {
      Scatter{f.channel(f.at("channel")), f.size("units", 0, 1), f.size("unit_bytes", 0, 1), f.text("call")}};
}

Steps read_tally(const StepFields& f) {
  needs_an_item(f);
  return {AtomicArrive{f.flag("only_if_last"), f.text("call")}};
}

}  // namespace

void settle_accesses(Steps& steps, bool is_plain, const Role& role, const Pipeline& pipeline) {
  for (Step& step : steps) {
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { kind.body; }) settle_accesses(kind.body, is_plain, role, pipeline);
        },
        static_cast<Step::variant&>(step));
    auto* access = std::get_if<Access>(&step);
    if (access == nullptr) continue;
    // A lane moves 16 B at once, and has registers for 32 such loads in flight.
    const Expr vector =
        min(access->box.columns, max(1, 16 / pipeline.tensors[access->box.tensor].element_bytes));
    const Expr by_warp = vector * symbol(builtin::WarpSize);
    const auto settle = [&](Expr& size, const Expr& plain, Int of_accumulators) {
      if (size.is(0)) size = is_plain ? plain : of_accumulators;
    };
    settle(access->piece_elements, min(access->box.columns, by_warp), 8);
    settle(access->lane_elements, vector, 2);
    settle(access->round_width, max(1, 32 * by_warp * role.warps / access->box.rows), 32);
    access->is_plain = is_plain;
  }
}

std::vector<StepKind> transfer_steps() {
  return {
      {"load",
       with_box({"into", "multicast", "issuer", "edge_rows", "l2_promotion", "call", "in_turns",
                 "offset_bytes", "map"}),
       read_load},
      {"copy", with_box({"into", "lane_bytes", "gathered", "for_threads", "blocks", "warp_rows", "call"}),
       read_copy},
      {"store", with_box({"from", "add", "map", "call"}), read_store},
      {"read",
       with_box({"piece_elements", "round_columns", "cached", "sharers", "swapped", "writes", "call"}),
       [](const StepFields& f) { return read_access(f, Direction::Read); }},
      {"write",
       with_box({"piece_elements", "lane_elements", "ops_per_element", "sharers", "swapped", "add", "gaps",
                 "reads", "call"}),
       [](const StepFields& f) { return read_access(f, Direction::Write); }},
      {"scatter", {"channel", "units", "unit_bytes", "reads", "call"}, read_scatter},
      {"write_sums",
       {"bytes", "reads", "call"},
       [](const StepFields& f) { return read_sums(f, Direction::Write); }},
      {"add_sums",
       {"bytes", "count", "rounds", "at_once", "reads", "writes", "call"},
       [](const StepFields& f) { return read_sums(f, Direction::Read); }},
      {"tally", {"only_if_last", "call"}, read_tally},
  };
}

}  // namespace wsmodel::pipeline_file
