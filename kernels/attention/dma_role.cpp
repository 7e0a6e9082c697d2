#include <fmt/format.h>

#include "kernels/attention/terms.h"

namespace wsmodel::attention {
namespace {

using builtin::symbol;

// One warp for each ring, so that none waits for another's slot.
enum Warp : Int { QueryWarp, KeyWarp, ValueWarp, WarpCount };

Steps load_queries(const Terms& t) {
  const Expr rows = t.band_tokens * t.packed_heads;
  const Expr columns = t.slab_bytes / t.input_bytes;
  const Load load = {.channel = t.queries,
                     .box = {t.q, symbol(builtin::ItemM) * t.tile_m + t.band * band_rows, t.slab * columns,
                             rows, columns, "q_map", symbol(builtin::ItemBatch)},
                     .issuer = Int{QueryWarp},
                     .fills_rows = true,
                     .call = "load_queries(params, tile, band, slab, queries.slot(), queries.barrier())"};
  return {Acquire{t.queries}, Put{t.queries, t.math_warpgroups * rows * t.slabs * t.slab_bytes},
          Repeat{t.band, t.math_warpgroups, {Repeat{t.slab, t.slabs, {load}}}}};
}

/// Each CTA of a cluster loads its share of the tokens, and multicasts it.
Steps load_tokens(const Terms& t, const std::string& name, std::pair<TensorId, TensorId> tensors,
                  ChannelId ring, Warp warp) {
  const Expr boxes = t.tile_n / t.cluster_m / t.box_tokens;
  const Expr columns = t.slab_bytes / t.input_bytes;
  // To the model, every sequence ends where the tensor does, so that what lies beyond is filled and not read.
  const Expr first = t.seq_kv - t.own_keys +
                     (symbol(builtin::ItemFirstStep) + symbol(builtin::StepIndex)) * t.tile_n +
                     (symbol(builtin::RankM) * boxes + t.box) * t.box_tokens;
  const std::string map = name.substr(0, 1) + "_map";
  const Load load = {
      .channel = ring,
      .box = {tensors.first, t.slab * columns, first, columns, t.box_tokens, map, symbol(builtin::ItemBatch)},
      .multicast = t.cluster_m,
      .issuer = Int{warp},
      .call = fmt::format("load_tokens(params.{0}, run, slab, {1}.slot(), {1}.barrier())", map, name)};
  // A window is taken to start on a step, so that tiles which share keys load the same boxes.
  Load in_window = load;
  in_window.box.tensor = tensors.second, in_window.box.column = first + t.skipped_keys / t.tile_n * t.tile_n;
  const Steps slabs = {If{!t.window, {Repeat{t.slab, t.slabs, {load}}}},
                       If{t.window, {Repeat{t.slab, t.slabs, {in_window}}}}};
  const Work find =
      lane_work({}, "const Run run = find_run(params, tile, item.first_step + step, rank_m, box)");
  return {ForSteps{{Acquire{ring}, Put{ring, t.stage_bytes}, Repeat{t.box, boxes, Steps{find} + slabs}}}};
}

/// A CTA's first length, and then its first page, are each a plain load that misses.
Work look_up(const Terms& t) {
  const Expr misses = (Int{Fixed} < t.lengths) + (0 < t.page_size);
  return lane_work({.misses = select(equal(symbol(builtin::ItemIndex), 0), misses, 0)});
}

}  // namespace

Role dma_role(const Terms& t) {
  const auto is = [](Warp warp) { return equal(symbol(builtin::Instance), Int{warp}); };
  const auto drain = [&](Warp warp, ChannelId ring, const Expr& depth) {
    return If{is(warp), {Repeat{t.lap, depth, {Acquire{ring}}}}};
  };
  const If if_any_keys = {
      .condition = 0 < symbol(builtin::ItemSteps), .body = load_queries(t), .is_surveyed = true};
  return {
      "dma",
      Int{WarpCount},
      1,
      t.helper_registers,
      {ForItems{{look_up(t), If{is(QueryWarp), {if_any_keys}},
                 If{is(KeyWarp), load_tokens(t, "keys", {t.k, t.k_in_window}, t.keys, KeyWarp)},
                 If{is(ValueWarp), load_tokens(t, "values", {t.v, t.v_in_window}, t.values, ValueWarp)}},
                {"const Tile tile = params.scheduler.locate(item);"}},
       // A CTA may not exit while a peer can still release one of its slots.
       If{1 < t.cluster_m, {drain(KeyWarp, t.keys, t.k_stages), drain(ValueWarp, t.values, t.v_stages)}}}};
}

/// wgmma reads FP8 only with the summed index contiguous, which in V it is not.
Role transpose_role(const Terms& t) {
  // A lane moves 16 B with a load, four permutations and a store.
  const Work transpose = {.unit = Unit::Lanes,
                          .instructions = {.full_rate = t.stage_bytes / 8,
                                           .half_rate = t.stage_bytes / 4,
                                           .dependent = t.stage_bytes / 8},
                          .smem_bytes = 2 * t.stage_bytes,
                          .reads = {t.values},
                          .writes = t.transposed,
                          .call = "transpose(values.slot(), transposed.slot())"};
  const Steps step = {Get{t.values}, Acquire{t.transposed}, transpose,         Fence{},
                      Sync{},        Put{t.transposed},     Consumed{t.values}};
  return {"transpose",
          t.fp8,
          4,
          t.helper_registers,
          {If{t.fp8, {lane_work({}, "write_ones(transposed.slot())"), ForItems{{ForSteps{step}}}}}}};
}

}  // namespace wsmodel::attention
