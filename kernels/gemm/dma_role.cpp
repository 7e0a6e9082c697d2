#include <fmt/format.h>

#include "kernels/gemm/terms.h"

namespace wsmodel::gemm {
namespace {

using builtin::symbol;

Expr slab_column(const Terms& t) {
  return ((symbol(builtin::ItemFirstStep) + symbol(builtin::StepIndex)) * t.slabs + t.slab) * t.slab_columns;
}

Expr slab_offset(const Terms& t, const Operand& o, Int half) {
  return o.offset_bytes + (t.slab * o.halves + half) * o.slot_rows * swizzle_bytes;
}

/// Each CTA of a cluster loads its share of what they all read, and multicasts it. Beyond the edge, a slot
/// keeps stale rows, which reach only outputs that are never stored.
Step load_by_tma(const Terms& t, const Operand& o, Int half, const Expr& issuer) {
  const Expr share = select(o.in_turns, 0, o.rank);
  const Expr row = select(o.transposed, t.box, share * o.boxes + t.box) * o.box_rows;
  const Expr column = select(o.transposed, share * o.box_columns, 0);
  const Expr my_turn = equal(symbol(builtin::StepIndex) % o.receivers, o.rank);
  const Box box = {o.tensor,
                   o.first_row + row,
                   slab_column(t) + column,
                   o.box_rows,
                   o.box_columns,
                   o.name + (half == 0 ? "_maps" : "_up_maps"),
                   o.batch,
                   half};
  const Expr offset = slab_offset(t, o, half) + (row + column) * swizzle_bytes;
  Load load = {t.ring, box, offset, o.receivers, issuer, o.in_turns};
  // With two slabs, what a miss brings along is of the same step.
  load.promotion_bytes = select(equal(t.slabs, 1), o.promotion_bytes, swizzle_bytes);
  Steps loads = {load};
  if (&o == &t.a) {
    Load of_group = load;
    of_group.box.end_row = symbol(builtin::ItemEndRow);
    of_group.fills_rows = true;
    of_group.call = fmt::format(
        "load_group_rows(params, item.first_row + {}, {}, ring.slot() + {}, ring.barrier(), rank_m)",
        row.text(), slab_column(t).text(), offset.text());
    loads = {If{t.grouped, {If{box.row < symbol(builtin::ItemEndRow), {of_group}}}}, If{!t.grouped, {load}}};
  }
  return If{!o.in_turns || my_turn, {Repeat{t.box, o.boxes, loads}}};
}

Step load_by_lanes(const Terms& t, const Operand& o, Int half) {
  const auto warp_rows = [&](const Expr& rows) { return round_up(ceil_div(rows, t.dma_warps), 8); };
  return Copy{
      t.ring,
      {o.tensor, o.first_row, slab_column(t), o.slot_rows, t.slab_columns, "", o.batch, half, o.end_row},
      select(o.transposed, o.slot_rows / swizzle_elements, 1),
      warp_rows(select(o.transposed, swizzle_elements, o.tile_rows)),
      o.align,
      o.name == "a" ? t.gathered : Expr(0),
      fmt::format("copy_{}(params, item, {}, {}, ring.slot() + {}, copy)", o.name,
                  o.name == "a" ? "indices" : std::to_string(half), "(item.first_step + step) * slabs + slab",
                  slab_offset(t, o, half).text())};
}

Steps load_slab(const Terms& t, const Operand& o, Int half, const Expr& issuer) {
  return {If{o.by_tma, {load_by_tma(t, o, half, issuer)}}, If{!o.by_tma, {load_by_lanes(t, o, half)}}};
}

/// What TMA loads of them is counted by the device code, so to the protocol these are copies either way.
Steps move_block_scales(const Terms& t) {
  const Expr block = (symbol(builtin::ItemFirstStep) + symbol(builtin::StepIndex)) * t.slabs + t.slab;
  const auto copy = [&](Int lane_bytes, const char* function, const char* rest) {
    return Copy{
        t.ring,
        {t.block_scales, t.a.first_row, block, t.tile_m, 1, "", t.a.batch, 0, t.a.end_row},
        1,
        1,
        lane_bytes,
        0,
        fmt::format(
            "{}(params, item, indices, {}, ring.slot() + a_bytes + b_bytes + slab * slab_scale_bytes, {})",
            function, block.text(), rest),
        {},
        true};
  };
  return {If{!t.scale_loader, {copy(4, "copy_scales", "copy")}},
          If{t.scale_loader, {copy(16, "scale_runs.load", "copy, ring.barrier()")}}};
}

/// The bytes of a stage that `issuer` expects.
Expr expected_bytes(const Terms& t, const Operand& o, const Expr& issuer) {
  const Expr real = max(0, min(o.tile_rows, o.rows - o.first_row));
  const Expr loaded = o.halves * select(o.transposed, round_up(real, swizzle_elements), real);
  const Expr of_group =
      round_up(max(0, min(o.tile_rows, symbol(builtin::ItemEndRow) - o.first_row)), o.box_rows);
  const Expr row_bytes = t.tile_k * t.input_bytes;
  const Expr bytes =
      &o == &t.a
          ? select(t.grouped, of_group, loaded) * row_bytes
          : select(t.packed, select(o.first_row < o.rows, t.halves * (t.code_bytes + t.scale_bytes), 0),
                   loaded * row_bytes);
  return select(o.by_tma, select(equal(symbol(builtin::Instance), issuer), bytes, 0), 0);
}

}  // namespace

Role dma_role(const Terms& t) {
  const Expr b_issuer = select(t.copies, 0, t.dma_warps - 1);
  const Expr expected = expected_bytes(t, t.a, 0) + expected_bytes(t, t.b, b_issuer);
  const Expr plain = (!t.a.by_tma && t.a.align < 4) || (!t.b.by_tma && t.b.align < 4);
  const Steps stage = {
      Acquire{t.ring},
      If{t.a.by_tma || t.b.by_tma,
         {If{!t.copies || equal(symbol(builtin::Instance), 0), {Put{t.ring, expected}}}}},
      If{t.packed, load_packed(t, 0, b_issuer) + Steps{If{t.gated, load_packed(t, 1, b_issuer)}}},
      Repeat{t.slab, t.slabs,
             load_slab(t, t.a, 0, 0) +
                 Steps{If{!t.packed, load_slab(t, t.b, 0, b_issuer) +
                                         Steps{If{t.gated, load_slab(t, t.b, 1, b_issuer)}}}}},
      // These take a warp several times as long as a TMA load, so they go last.
      If{t.block_scaled, {Repeat{t.slab, t.slabs, move_block_scales(t)}}},
      If{t.lanes_copy && t.loader < Int{CpAsyncWait}, {PutLanes{t.ring, true, plain}}},
      If{equal(t.loader, Int{CpAsyncWait}), {Wait{Unit::Load}, PutLanes{t.ring, false}}},
  };
  const Access find_rows = {.direction = Direction::Read,
                            .box = {t.a.tensor, 0, 0, 1, 1},
                            .piece_elements = 1,
                            .is_vector = true,
                            .call = "find_rows(params, item, indices, copy)"};
  return {"dma",
          t.dma_warps,
          1,
          t.dma_registers,
          {ForItems{{If{t.gathered, {find_rows}}, ForSteps{stage}}},
           // A CTA may not exit while a peer can still release one of its slots.
           If{1 < t.cluster_m * t.cluster_n, {Repeat{t.lap, t.stages, {Acquire{t.ring}}}}},
           If{t.lanes_copy, {Wait{Unit::Load}}}},
          {{"[[maybe_unused]] const int m = params.m, n = params.n;"},
           {"[[maybe_unused]] RowIndices indices;", t.lanes_copy},
           {"ScaleRuns scale_runs;", t.scale_loader}}};
}

}  // namespace wsmodel::gemm
