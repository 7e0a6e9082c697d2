#include "kernels/gemm/terms.h"

#include "kernels/gemm/packing/layout.h"
#include "model/pipeline/resources.h"
#include "model/schedule/group_loads.h"

namespace wsmodel::gemm {

using builtin::symbol;

Terms::Terms(Pipeline& p) : ProblemTerms(add_problem(p)), Knobs(add_knobs(p, *this)) {
  add_tile(p);
  add_operands(p);
  add_registers(p);
  add_buffers(p);
  add_schedule(p);
  for (const auto& [counter, name] : {std::pair{&slab, "slab"},
                                      {&box, "box"},
                                      {&lap, "lap"},
                                      {&band, "band"},
                                      {&chunk, "chunk"},
                                      {&part, "part"}}) {
    *counter = p.add(Symbol{name, SymbolKind::Runtime});
  }
}

void Terms::add_tile(Pipeline& p) {
  swapped = p.define("swapped", swap);
  pingpong = p.define("pingpong", schedule);
  copies = p.define("copies", Int{Tma} < loader);
  lanes_copy = p.define("lanes_copy", copies || block_scaled);
  in_cluster = p.define("in_cluster", equal(reduction, Int{InCluster}));
  in_workspace = p.define("in_workspace", Int{InWorkspace} <= reduction);
  stores_by_tma = p.define("stores_by_tma", !store);

  team = p.define("team", select(pingpong, 1, math_warpgroups));
  tall = select(swapped, tile_n, tile_m);
  wide = p.define("wide", select(swapped, tile_m, tile_n));
  bands = p.define("bands", share(tall / mma_rows, team));
  out_tall = p.define("out_tall", select(swapped, tile_n / halves, tile_m));
  out_wide = p.define("out_wide", select(swapped, tile_m, tile_n / halves));
  out_bands = p.define("out_bands", share(out_tall / mma_rows, team));
  tail_width = p.define("tail_width", out_wide % swizzle_elements);

  // Only the widest swizzle is generated, but the narrower ones can be predicted.
  const Expr depth_bytes = tile_k * input_bytes;
  const Expr slab_bytes =
      select(divides(swizzle_bytes, depth_bytes), swizzle_bytes, select(divides(64, depth_bytes), 64, 32));
  slab_columns = p.define("slab_columns", slab_bytes / input_bytes);
  slabs = p.define("slabs", tile_k / slab_columns);

  fragments = p.define("fragments", share(out_tall / 16 * (out_wide / 8), team));
  fragment_bytes = p.define("fragment_bytes", halves * 16 * 8 * 4);
}

void Terms::add_operands(Pipeline& p) {
  const auto complete = [&](Operand& o, const Expr& tile_side, const Expr& layout,
                            TmaOperand as_tma_operand) {
    constexpr Int largest_box_side = 256;
    const auto define = [&](const char* name, const Expr& value) { return p.define(o.name + name, value); };
    o.transposed = define("_transposed", layout);
    o.by_tma = define("_by_tma", !copies || equal(tma_operand, Int{as_tma_operand}));
    o.tile_rows = define("_tile_rows", tile_side / o.halves);
    o.slot_rows =
        define("_slot_rows", select(o.transposed, round_up(o.tile_rows, swizzle_elements), o.tile_rows));
    // The receivers of a multicast each load a share of the rows, or of K if the operand is transposed.
    const Expr shared = select(o.transposed, slab_columns, o.tile_rows);
    o.in_turns = define("_in_turns", !divides(8 * o.receivers, shared));
    const Expr shares = select(o.in_turns, 1, o.receivers);
    o.boxes = define("_boxes", select(o.transposed, o.slot_rows / swizzle_elements,
                                      ceil_div(o.tile_rows / shares, largest_box_side)));
    o.box_rows = define("_box_rows", select(o.transposed, swizzle_elements, o.tile_rows / shares / o.boxes));
    o.box_columns = define("_box_columns", select(o.transposed, slab_columns / shares, slab_columns));
    o.promotion_bytes = define("_promotion_bytes", select(o.transposed, swizzle_bytes, promotion_bytes));
    const Expr plain_bytes = o.slot_rows * tile_k * input_bytes;
    // Each half of packed weights starts on a period of the swizzle, which keeps the next slot on one.
    o.bytes =
        define("_bytes",
               o.halves * (&o == &a ? plain_bytes
                                    : select(packed, round_up(code_bytes + scale_bytes, 1024), plain_bytes)));
  };
  a.name = "a", a.rows = m, a.halves = 1, a.align = a_align;
  a.receivers = cluster_n, a.rank = symbol(builtin::RankN);
  complete(a, tile_m, layout_a, AByTma);
  a.first_row = select(grouped, symbol(builtin::ItemFirstRow), symbol(builtin::ItemM) * tile_m);
  a.end_row = select(grouped, symbol(builtin::ItemEndRow), 0);
  a.batch = select(grouped, 0, symbol(builtin::ItemBatch));
  a.tensor = p.add(Tensor{"a", Axis::M, m, k, input_bytes, lda, a.transposed});

  b.name = "b", b.rows = n / halves, b.halves = halves, b.align = b_align;
  b.receivers = cluster_m, b.rank = symbol(builtin::RankM);
  b.batch = symbol(builtin::ItemBatch);
  add_packed_weights(p);
  complete(b, tile_n, layout_b, BByTma);
  b.first_row = symbol(builtin::ItemN) * b.tile_rows;
  b.offset_bytes = a.bytes;
  b.tensor = p.add(Tensor{"b", Axis::N, b.rows, k, input_bytes, ldb, b.transposed, halves * !packed});
  scale_spans = spans_of(b.tile_rows);
  block_scales = p.add(
      Tensor{"block_scales", Axis::M, m, ceil_div(k, scale_block), 4, round_up(m, 32), 1, block_scaled});

  c = p.add(Tensor{"c", Axis::M, m, b.rows, output_bytes, ldd, 0, halves * beta});
  d = p.add(Tensor{"d", Axis::M, m, b.rows, output_bytes, ldd});
}

/// To the engines, a band's line of 128 B is one column of a transposed matrix of 16-bit elements.
void Terms::add_packed_weights(Pipeline& p) {
  const Expr padded_k = round_up(k, PackedLayout::k_multiple);
  const Expr rows = round_up(b.rows, mma_rows);
  const Expr lines = (1 + zero_points) * select(group_size, ceil_div(padded_k, group_size), 1);
  codes = p.add(Tensor{"codes", Axis::N, rows, padded_k * weight_bits / 16, 2, 0, 1, halves * packed});
  weight_scales = p.add(Tensor{"scales", Axis::N, rows, lines, 2, 0, 1, halves * packed});
  stage_groups = p.define("stage_groups", select(group_size, ceil_div(tile_k, group_size), 1));
  code_bytes = p.define("code_bytes", tile_n / halves * tile_k * weight_bits / 8);
  scale_bytes = p.define("scale_bytes", packed * (tile_n / halves * stage_groups * (1 + zero_points) * 2));
  group_slices = p.define("group_slices", select(packed, select(divides(2, bands * slabs), 4, 2), 0));
}

/// The DMA warps' warpgroups hand their spare registers over, unless there are plenty.
Terms::Registers Terms::share_registers(const Expr& dma_warpgroups) const {
  const Expr all_threads = (math_warpgroups + dma_warpgroups) * 4 * symbol(builtin::WarpSize);
  const Expr each = launch_registers(all_threads * ctas_per_sm);
  const Expr plenty = symbol(builtin::MaxRegisters) <= each;
  const auto left_by = [&](const Expr& dma) {
    return min(each + dma_warpgroups * (each - dma) / math_warpgroups, symbol(builtin::MaxRegisters)) / 8 * 8;
  };
  // Four indices of gathered rows and the state of a split item are more than 56 hold.
  const Expr wants_more = gathered && in_workspace && 96 * dma_warps < tile_m && spill_free <= left_by(64);
  const Expr dma =
      select(copies, select(wants_more, 64, 56), select(3 <= math_warpgroups || each <= 80, 32, 40));
  const Expr math = left_by(dma);
  return {all_threads, each, select(plenty, each, dma), select(plenty, each, math)};
}

void Terms::add_registers(Pipeline& p) {
  accumulator = p.add(RegisterTile{"accumulator", mma_rows * wide * 4, bands});
  recent = p.add(RegisterTile{"recent", mma_rows * wide * 4});
  weights = p.add(RegisterTile{"weights", mma_rows * 16 * group_slices * 2, 2});
  accumulators = (bands + promoted) * wide / 2;
  const Expr reads_in_epilogue = beta || reads_vectors;
  // A narrow last chunk has addresses of its own.
  // Packed weights' registers are free again by the epilogue.
  const Expr in_loop = select(
      packed,
      8 * group_slices + weight_bits + 32 + 4 * (4 < weight_bits) + 4 * bands * (2 < bands) +
          8 * in_workspace + 4 * zero_points + select(group_size < 64 && 0 < group_size, 8, 0) + 8 * grouped,
      select(block_scaled,
             32 + select(swapped, wide / 2 + 2 * bands * (2 < bands) + 8 * in_workspace,
                         2 * halves * scale_spans),
             0));
  const Expr at_end = 32 + 4 * grouped + 4 * (0 < tail_width || copies) +
                      select(gated, 40, 16) * reads_in_epilogue +
                      8 * (!stores_by_tma || Int{Relu} < activation) + 20 * in_workspace +
                      8 * (equal(activation, Int{Gelu}) && reads_in_epilogue) +
                      8 * (beta && (bias || Int{PerTensor} < max(scale_a, scale_b)));
  spill_free = accumulators + max(in_loop, at_end);

  const Registers shares = share_registers(ceil_div(dma_warps, 4));
  threads = shares.threads;
  at_launch = shares.at_launch;
  dma_registers = p.define("dma_registers", shares.dma);
  math_registers = p.define("math_registers", shares.math);
  // TMA never takes a second warpgroup. Saying so spares the search a cell for each count of DMA warps.
  const Expr available = select(copies, math_registers, share_registers(1).math);
  loads_in_flight =
      p.define("loads_in_flight", max(2, (available - accumulators - select(stores_by_tma, 40, 56)) / 4));
  // Beyond this many loads for each thread, L2's rate bounds the sums and not its latency.
  constexpr Int enough_loads = 32;
  const Expr fitting = min(loads_in_flight - 4, enough_loads) / max(1, bands * wide / 8);
  parts_at_once =
      p.add(Symbol{.name = "parts_at_once",
                   .help = "parts of a split K whose sums are loaded together",
                   .fallback = select(in_workspace && 2 < split_k, max(1, min(fitting, split_k)), 1),
                   .usual = 1});
}

void Terms::add_buffers(Pipeline& p) {
  const Expr sharers = cluster_m * cluster_n;
  const Expr tma_warps = select(copies, a.by_tma || b.by_tma, dma_warps);
  ring = p.add(Channel{
      "ring", stages,
      p.define("stage_bytes", a.bytes + b.bytes + block_scaled * round_up(slabs * 4 * (tile_m + 8), 1024)),
      p.define("tma_warps", tma_warps), team, sharers, 1, select(lanes_copy, dma_warps, 0)});
  turn = p.add(Channel{"turn", select(pingpong, 2, 0), 0});
  lead = p.add(Channel{"lead", 0 < stagger, 0, 1, team - 1});
  const Expr inbox_bytes = p.define("inbox_bytes", round_up(fragments, split_k) * fragment_bytes);
  partials = p.add(Channel{"partials", in_cluster, team * inbox_bytes, team, team, split_k, sharers});

  const Expr chunk_bytes = p.define("chunk_bytes", min(out_wide, swizzle_elements) * (mma_rows * 2));
  const auto staging_of = [&](const Expr& depth) {
    return Staging{"staging", depth, chunk_bytes, select(stores_by_tma, math_warpgroups, 0)};
  };
  const Staging group_table = {"group_table", 1, 8 * groups, grouped};
  store_buffers = add_store_buffers(p, {staging_of(2), group_table}, ctas_per_sm);
  staging = p.add(staging_of(store_buffers));
  const StagingId table = p.add(group_table);
  p.define("group_table_offset", grouped * smem_layout(p.channels, p.stagings).staging_offsets[table]);
}

void Terms::add_schedule(Pipeline& p) {
  // Writing a tile's fp32 sums out takes about as long as five slabs of its main loop.
  const Expr hand_off_steps = p.define("hand_off_steps", ceil_div(5, slabs));
  p.schedule = {.extent_m = m,
                .extent_n = n,
                .tile_m = tile_m,
                .tile_n = tile_n,
                .steps = ceil_div(k, tile_k),
                .cluster_m = cluster_m,
                .cluster_n = cluster_n,
                .group = raster_group,
                .transposed = raster,
                .batches = batch,
                .reduction = reduction,
                .split = split_k,
                .hand_off_steps = hand_off_steps,
                .ctas_per_sm = ctas_per_sm,
                .persistent = persistent,
                .sm_limit = sms,
                .groups = select(grouped, group_load(m, groups, skew, group_rows), 0)};
}

}  // namespace wsmodel::gemm
