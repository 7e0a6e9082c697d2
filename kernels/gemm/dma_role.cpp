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
                   symbol(builtin::ItemBatch),
                   half};
  const Expr offset = slab_offset(t, o, half) + (row + column) * swizzle_bytes;
  return If{!o.in_turns || my_turn,
            {Repeat{t.box, o.boxes, {Load{t.ring, box, offset, o.receivers, issuer, o.in_turns}}}}};
}

Step load_by_lanes(const Terms& t, const Operand& o, Int half) {
  const auto warp_rows = [&](const Expr& rows) { return round_up(ceil_div(rows, t.dma_warps), 8); };
  return Copy{t.ring,
              {o.tensor, o.first_row, slab_column(t), o.slot_rows, t.slab_columns, "",
               symbol(builtin::ItemBatch), half},
              select(o.transposed, o.slot_rows / swizzle_elements, 1),
              warp_rows(select(o.transposed, swizzle_elements, o.tile_rows)),
              o.align,
              o.name == "a" ? t.gathered : Expr(0),
              fmt::format("copy_{}(params, item, {}, {}, ring.slot() + {}, copy)", o.name,
                          o.name == "a" ? "indices" : std::to_string(half),
                          "(item.first_step + step) * slabs + slab", slab_offset(t, o, half).text())};
}

Steps load_slab(const Terms& t, const Operand& o, Int half, const Expr& issuer) {
  return {If{o.by_tma, {load_by_tma(t, o, half, issuer)}}, If{!o.by_tma, {load_by_lanes(t, o, half)}}};
}

/// The rows of a stage for which `issuer` expects bytes.
Expr expected_rows(const Operand& o, const Expr& issuer) {
  const Expr real = max(0, min(o.tile_rows, o.rows - o.first_row));
  const Expr loaded = o.halves * select(o.transposed, round_up(real, swizzle_elements), real);
  return select(o.by_tma, select(equal(symbol(builtin::Copy), issuer), loaded, 0), 0);
}

}  // namespace

Role dma_role(const Terms& t) {
  const Expr b_issuer = select(t.copies, 0, t.dma_warps - 1);
  const Expr expected = (expected_rows(t.a, 0) + expected_rows(t.b, b_issuer)) * (t.tile_k * t.input_bytes);
  const Expr plain = (!t.a.by_tma && t.a.align < 4) || (!t.b.by_tma && t.b.align < 4);
  const Steps stage = {
      Acquire{t.ring},
      If{t.a.by_tma || t.b.by_tma,
         {If{!t.copies || equal(symbol(builtin::Copy), 0), {Put{t.ring, expected}}}}},
      Repeat{t.slab, t.slabs,
             load_slab(t, t.a, 0, 0) + load_slab(t, t.b, 0, b_issuer) +
                 Steps{If{t.gated, load_slab(t, t.b, 1, b_issuer)}}},
      If{equal(t.loader, Int{CpAsync}), {PutLanes{t.ring, true, plain}}},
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
           If{t.copies, {Wait{Unit::Load}}}},
          {{"[[maybe_unused]] const int m = params.m, n = params.n;"}, {"RowIndices indices;", t.copies}}};
}

}  // namespace wsmodel::gemm
