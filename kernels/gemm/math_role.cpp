#include <fmt/format.h>

#include "kernels/gemm/terms.h"

namespace wsmodel::gemm {
namespace {

using builtin::symbol;

/// MMAs over `depth` of K. Every one reads its own 64 rows of the first operand, and all of the second.
Work multiply(const Terms& t, const Expr& all_bands, const Expr& sharers, const Expr& depth,
              std::string call) {
  const Expr depth_bytes = depth * t.input_bytes;
  return {.unit = Unit::Tensor,
          .flop = share(2 * mma_rows * all_bands * t.wide * depth, sharers),
          .mmas = share(all_bands * (depth_bytes / mma_depth_bytes), sharers),
          .smem_bytes = share(all_bands * (mma_rows + t.wide) * depth_bytes, sharers),
          .density = 2 / t.input_bytes,
          .reads = {t.ring},
          .call = std::move(call)};
}

Steps main_loop(const Terms& t) {
  const Expr step = symbol(builtin::StepIndex);
  // A slot is released as many steps late as there are MMA groups in flight.
  const Steps fast = {on_tiles(multiply(t, t.tall / mma_rows, t.team, t.tile_k,
                                        "multiply(accumulator, ring.slot(), member, step > 0)"),
                               {}, {{t.accumulator}}),
                      Wait{Unit::Tensor, t.mma_depth}, If{t.mma_depth <= step, {Consumed{t.ring}}}};
  const auto promote = [&](const char* call) {
    const TileRef sums = {t.accumulator, t.band};
    return on_tiles(lane_work({.full_rate = mma_rows * t.wide}, call), {sums, {t.recent}}, {sums});
  };
  // Block scales come through shared memory ahead of the MMAs, and their products wait for those loads.
  const Expr of_b = t.halves * t.scale_spans;
  const Expr loads = select(t.swapped, t.wide / 8 + 1, 2 + of_b);
  const Expr products = select(t.swapped, t.wide / 4, 2 * of_b);
  const auto read_scales = [&](Int waits, const char* call) {
    return Work{.unit = Unit::Lanes,
                .instructions = {.full_rate = 128 * (loads + products),
                                 .dependent = 128 * (loads + products + waits)},
                .smem_bytes = 512 * loads,
                .call = call};
  };
  const Steps one_band = {
      // These loads queue behind cp.async's writes.
      If{t.block_scaled && !t.scale_loader,
         {read_scales(24, "scales.read(ring.slot(), member, slab, band)")}},
      If{t.scale_loader,
         {read_scales(0,
                      "scales.read(ring.slot(), member, slab, band, word_in_run((item.first_step + step) * "
                      "slabs + slab))")}},
      on_tiles(multiply(t, 1, 1, t.slab_columns, "multiply_band(recent, ring.slot(), member, slab, band)"),
               {}, {{t.recent}}),
      on_tiles(Wait{Unit::Tensor, 0, "settle(recent)"}, {{t.recent}}),
      If{!t.block_scaled, {promote("promote(accumulator[band], recent)")}},
      If{t.block_scaled, {promote("scales.promote(accumulator[band], recent)")}}};
  const Steps promoted = {Repeat{t.slab, t.slabs, {Repeat{t.band, t.bands, one_band}}}, Consumed{t.ring}};
  // Held back, the others leave the tensor core to the first warpgroup, and then hide its epilogue.
  const Expr holds_back =
      0 < symbol(builtin::Instance) && equal(step, max(0, symbol(builtin::ItemSteps) - t.stagger));
  return {ForSteps{{If{0 < t.stagger, {If{holds_back, {Get{t.lead}, Sync{}, Consumed{t.lead}}, true}}},
                    Get{t.ring}, If{t.copies, {Fence{}}}, If{t.packed, multiply_packed(t)},
                    If{!t.promoted && !t.packed, fast}, If{t.promoted, promoted}}}};
}

/// Instructions that the epilogue's scales and addends add to each output.
Expr linear_operations(const Terms& t) {
  const Expr scaled = t.alpha || (!t.block_scaled && Int{Unscaled} < max(t.scale_a, t.scale_b));
  return t.halves * (scaled + 2 * equal(t.scale_a, Int{PerRow}) + 2 * equal(t.scale_b, Int{PerRow}) +
                     3 * t.bias + 6 * t.beta);
}

/// As ptxas compiles the activation of so many outputs. The exact GELU's polynomial is a chain.
Instructions<Expr> activation_of(const Terms& t, const Expr& outputs) {
  const auto in = [&](Int which, Int each) { return equal(t.activation, which) * each * outputs; };
  return {.full_rate = in(Gelu, 14) + in(GeluTanh, 6) + in(Silu, 3) + in(SwiGlu, 4),
          .half_rate = in(Relu, 2) + in(Gelu, 11),
          .sfu = in(Gelu, 1) + in(GeluTanh, 2) + in(Silu, 2) + in(SwiGlu, 2),
          .dependent = in(Gelu, 7)};
}

/// `width` outputs of one band, from its chunk `chunk` on.
Box band_box(const Terms& t, TensorId tensor, const Expr& chunk, const Expr& width, std::string map = {}) {
  const Expr down = (t.band * t.team + select(t.pingpong, 0, symbol(builtin::Instance))) * mma_rows;
  const Expr across = chunk * swizzle_elements;
  return {tensor,
          t.a.first_row + select(t.swapped, across, down),
          t.b.first_row + select(t.swapped, down, across),
          select(t.swapped, width, mma_rows),
          select(t.swapped, mma_rows, width),
          std::move(map),
          t.a.batch,
          0,
          t.a.end_row};
}

/// A quad of lanes covers 8 neighbours in a row, unless it must move its pairs one element at a time.
Expr piece_elements(const Terms& t) { return select(t.swapped || 2 * t.output_bytes <= t.d_align, 8, 4); }

/// What the calls that finish these outputs read from global memory.
Steps read_addends(const Terms& t, const Expr& chunk, const Expr& width, const Expr& sharers = 1) {
  Access addend = {Direction::Read, band_box(t, t.c, chunk, width), piece_elements(t), sharers, t.swapped};
  Access vectors = addend;
  vectors.piece_elements = mma_rows * 8;
  vectors.round_width = select(t.stores_by_tma, swizzle_elements, 32);
  vectors.is_vector = true;
  Access second_half = addend;
  second_half.box.layer = 1;
  return {If{t.reads_vectors, {vectors}}, If{t.beta, {addend, If{t.gated, {second_half}}}}};
}

/// Rounds one chunk of a band through a staging slot to global memory.
Steps store_by_tma(const Terms& t, const Expr& chunk, const Expr& width, const std::string& map) {
  const Expr outputs = mma_rows * width;
  const Work stage = {
      .unit = Unit::Lanes,
      // A conversion for two elements, and an stmatrix with its address for eight.
      .instructions = Instructions<Expr>{.full_rate = outputs / 4 + outputs * linear_operations(t),
                                         .half_rate = outputs / 2,
                                         .dependent = (1 + linear_operations(t)) * outputs / 4} +
                      activation_of(t, outputs),
      .stages = t.staging,
      .call = fmt::format("stage_chunk<{}>(epilogue, accumulator, band, {}, staging.next_slot())",
                          width.text(), chunk.text())};
  const Box box = band_box(t, t.d, chunk, width, map);
  const std::string of_group =
      fmt::format("store_group_rows<{}>(params, params.{}, item, {}, {}, staging.slot())", width.text(), map,
                  box.row.text(), box.column.text());
  return Steps{Wait{Unit::Store, t.store_buffers - 1}, Sync{}} + read_addends(t, chunk, width) +
         Steps{on_tiles(stage, {{t.accumulator}}), Fence{}, Sync{}, If{!t.grouped, {Store{t.staging, box}}},
               If{t.grouped, {Store{t.staging, box, {}, of_group}}}};
}

/// Finishes a CTA's share of one band in registers, and writes it from there.
Steps store_directly(const Terms& t, const Expr& sharers, std::string call) {
  const Expr lane_elements = select(!t.swapped && 2 * t.output_bytes <= t.d_align, 2, 1);
  const Access write = {Direction::Write,
                        band_box(t, t.d, 0, t.out_wide),
                        piece_elements(t),
                        sharers,
                        t.swapped,
                        linear_operations(t),
                        lane_elements,
                        32,
                        false,
                        std::move(call)};
  // The call skips the columns that lie beyond the edge.
  const Expr outputs = mma_rows * min(t.out_wide, select(t.swapped, t.m, t.n)) / sharers;
  return read_addends(t, 0, t.out_wide, sharers) +
         Steps{If{t.activation, {lane_work(activation_of(t, outputs))}}, on_tiles(write, {{t.accumulator}})};
}

Steps store_tile(const Terms& t) {
  const Expr whole_chunks = t.out_wide / swizzle_elements;
  const Steps by_tma = {Repeat{t.chunk, whole_chunks, store_by_tma(t, t.chunk, swizzle_elements, "d_map")},
                        If{0 < t.tail_width, store_by_tma(t, whole_chunks, t.tail_width, "d_tail_map")}};
  const Steps direct = store_directly(t, 1, "store_band(epilogue, accumulator, band)");
  return {Repeat{t.band, t.out_bands, {If{t.stores_by_tma, by_tma}, If{!t.stores_by_tma, direct}}}};
}

/// Each CTA of the cluster is sent its share of every CTA's sums, adds them by rank, and stores them.
Steps reduce_in_cluster(const Terms& t) {
  const Expr mine = ceil_div(t.fragments - symbol(builtin::RankK), t.split_k);
  // A warp takes one fragment at a time, and finding its place costs about as much as adding it up.
  const Expr operations =
      share(t.out_tall * t.out_wide, t.team) * (20 + t.halves * t.split_k) / (2 * t.split_k);
  const Work add = {.unit = Unit::Lanes,
                    .instructions = {.full_rate = operations, .dependent = operations / 3},
                    .reads = {t.partials},
                    .call = "add_and_store(epilogue, partials.slot(), member, rank_k)"};
  // After the last item nobody waits for the slot, and its owner may have exited.
  const Expr more_items = symbol(builtin::ItemIndex) + 1 < symbol(builtin::ItemCount);
  return {Acquire{t.partials},
          Sync{},
          Put{t.partials, mine * t.split_k * t.fragment_bytes},
          on_tiles(Scatter{t.partials, t.fragments, t.fragment_bytes,
                           "scatter(accumulator, partials.slot(), partials.barrier(), member, rank_k)"},
                   {{t.accumulator}}),
          Get{t.partials, true},
          add,
          Repeat{t.band, t.out_bands, store_directly(t, t.split_k, "")},
          If{more_items, {Sync{}, Consumed{t.partials}}}};
}

/// The last part to arrive adds them all in order. One of the first two can start from its own registers,
/// as their sum is the same either way round.
Steps reduce_in_workspace(const Terms& t) {
  const Expr last = symbol(builtin::ArrivedLast);
  const Expr reloads_own = 1 < symbol(builtin::ItemPart);
  const Expr bytes = share(t.tall * t.wide * 4, t.team);
  const TileRef sums = {t.accumulator};
  // Measured, and not explained: in these kernels stream-K ends as much later as a few misses take.
  const Expr waves = ceil_div(ceil_div(t.m, t.tile_m) * ceil_div(t.n, t.tile_n) * t.batch,
                              symbol(builtin::Sms) * t.ctas_per_sm);
  const Work late = lane_work({.misses = select(1 < waves, 8, 4)});
  const auto add = [&](const Expr& rounds, const char* name, const Expr& at_once) {
    return on_tiles(Partials{Direction::Read, bytes, symbol(builtin::ItemParts) - 1 + reloads_own, rounds,
                             fmt::format("{}(params, item, member, accumulator)", name), at_once},
                    {sums}, {sums});
  };
  return {
      AtomicArrive{true, "others_have_arrived(params, item, member)"},
      If{!last || reloads_own,
         {on_tiles(Partials{Direction::Write, bytes, 1, 1, "write_sums(params, item, member, accumulator)"},
                   {sums})}},
      If{!last, {AtomicArrive{false, "arrive(params, item, member)"}}},
      If{last,
         {If{equal(t.parts_at_once, 1),
             {add(ceil_div(t.bands * t.wide / 8, t.loads_in_flight), "add_sums", 1)}},
          If{1 < t.parts_at_once, {add(1, "add_sums_together<parts_at_once>", t.parts_at_once)}},
          If{(t.packed || t.block_scaled) && equal(t.reduction, Int{StreamK}), {late}, false, waves}}}};
}

Steps tile(const Terms& t) {
  const Expr shared = 1 < symbol(builtin::ItemParts);
  const Steps before = {
      If{t.reads_vectors || t.beta, {lane_work({.full_rate = 1024}, "epilogue.prefetch()")}},
      If{t.promoted,
         {on_tiles(lane_work({.full_rate = share(t.tall * t.wide, t.team)}, "clear(accumulator)"), {},
                   {{t.accumulator}})}},
      // Item i passes the tensor core on through the channel's use number i.
      If{t.pingpong, {If{0 < symbol(builtin::ItemIndex), {Get{t.turn}}}}}};
  const Steps after = {
      If{t.pingpong, {Skip{t.turn, 1}, Put{t.turn}}},
      If{0 < t.stagger,
         {If{equal(symbol(builtin::Instance), 0), {Acquire{t.lead}, Sync{}, Put{t.lead}}, true}}},
      If{!t.promoted,
         {on_tiles(Wait{Unit::Tensor, 0, "settle(accumulator)"}, {{t.accumulator}}),
          Repeat{t.lap, t.mma_depth, {If{t.lap < symbol(builtin::ItemSteps), {Consumed{t.ring}}}}}}},
      If{t.in_cluster, reduce_in_cluster(t)},
      If{t.in_workspace, {If{shared, reduce_in_workspace(t)}}},
      If{!t.in_cluster, {If{!t.in_workspace || !shared || symbol(builtin::ArrivedLast), store_tile(t)}}}};
  return before + main_loop(t) + after;
}

}  // namespace

Role math_role(const Terms& t) {
  const Expr mine = equal(symbol(builtin::ItemIndex) % 2, symbol(builtin::Instance));
  const Work locate = lane_work({}, "epilogue.locate(item, member)");
  return {"math",
          t.math_warpgroups,
          4,
          t.math_registers,
          {ForItems{{If{t.pingpong && !mine, {Skip{t.ring, symbol(builtin::ItemSteps)}}},
                     If{!t.pingpong || mine, Steps{locate} + tile(t)}},
                    {"Accumulator accumulator;", "prepare(accumulator);", "[[maybe_unused]] Band recent;",
                     "[[maybe_unused]] bool arrived_last = false;"}},
           If{t.stores_by_tma, {Wait{Unit::Store, 0}}}},
          {{"const int member = pingpong ? 0 : copy;"},
           {"Epilogue epilogue(params);"},
           {"Weights weights;", t.packed},
           {"BlockScales scales;", t.block_scaled}},
          t.pingpong,
          t.team,
          t.stagger};
}

}  // namespace wsmodel::gemm
