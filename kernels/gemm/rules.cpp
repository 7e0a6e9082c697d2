#include "kernels/gemm/terms.h"
#include "kernels/shared_rules.h"
#include "model/pipeline/liveness.h"

namespace wsmodel::gemm {
namespace {

using Rules = std::vector<Rule>;

constexpr Rule::Source hardware = Rule::Source::Hardware;
constexpr Rule::Source generator = Rule::Source::Generator;

Rules problem_rules(const Terms& t) {
  const Expr fp8 = equal(t.input_bytes, 1);
  const auto pitch_rule = [](const char* name, const Expr& pitch, const Expr& length) {
    return Rule{std::string(name) + "_covers_row",
                hardware,
                !pitch || length <= pitch,
                std::string(name) + " {} is less than the {} contiguous elements of a row",
                {pitch, length}};
  };
  return {
      {"operand_types", hardware,
       select(fp8, Int{E4m3} <= t.dtype_b && t.dtype_b <= Int{E5m2}, t.packed || equal(t.dtype_a, t.dtype_b)),
       "wgmma needs dtype_a and dtype_b alike, or both FP8; low-bit weights need a 16-bit dtype_a"},
      {"fp8_layout", hardware, implies(fp8, !t.layout_a && !t.layout_b),
       "wgmma reads FP8 only with K contiguous: layout_a mk and layout_b nk"},
      {"promotion", hardware, implies(t.promoted, fp8),
       "promoted accumulation is for FP8, as 16-bit products are summed in fp32 already"},
      {"gate_and_up", hardware, divides(t.halves, t.n), "SwiGLU needs an even n, not {}", {t.n}},
      {"gathered_layout", hardware, implies(t.gathered, !t.layout_a), "gathered rows need layout_a mk"},
      pitch_rule("lda", t.lda, select(t.layout_a, t.m, t.k)),
      pitch_rule("ldb", t.ldb, select(t.layout_b, t.n, t.k)),
      pitch_rule("ldd", t.ldd, t.b.rows),
      {"element_alignment", hardware,
       t.input_bytes <= t.a_align && t.input_bytes <= t.b_align && t.output_bytes <= t.d_align,
       "each of align_a_bytes, align_b_bytes and align_d_bytes must be a multiple of its element's size"},
  };
}

Rules packed_rules(const Terms& t) {
  const Expr g = t.group_size;
  return {
      {"packed_options", hardware, t.packed || (!g && !t.zero_points),
       "group_size and zero_points are for a low-bit dtype_b with a 16-bit dtype_a"},
      {"packed_layout", hardware, implies(t.packed, !t.layout_b && !t.ldb && t.tma_serves_b),
       "packed weights have a layout of their own, aligned to 16 B, and so no layout_b, ldb or "
       "align_b_bytes"},
      {"group_size",
       hardware,
       divides(64, g) || equal(g, 16) || equal(g, 32),
       "group_size is 0, 16, 32 or a multiple of 64, not {}",
       {g}},
      {"zero_points", hardware, !t.zero_points || !t.weight_exponent_bits,
       "only integer weights have zero points"},
      {"weight_range",
       hardware,
       !equal(t.dtype_a, Int{Fp16}) || t.weight_exponent_bits < 5 || equal(t.dtype_b, Int{E5m2}),
       "weights with {} exponent bits exceed fp16's range; dtype_a bf16 holds them",
       {t.weight_exponent_bits}},
      {"packed_halves",
       hardware,
       implies(t.packed && t.gated, divides(2 * mma_rows, t.n)),
       "SwiGLU on packed weights needs an n that is a multiple of 128, not {}",
       {t.n}},
      {"packed_first", hardware, implies(t.packed, t.swapped),
       "packed weights pass through registers, as only wgmma's first operand can: swap must be yes"},
      {"packed_steps", hardware, implies(t.packed, equal(t.mma_depth, 1) && t.b.by_tma),
       "packed weights need mma_depth 1, and TMA to load them"},
      {"packed_depth",
       hardware,
       implies(t.packed,
               divides(64, t.tile_k) && t.tile_k <= 256 && (divides(t.tile_k, g) || divides(g, t.tile_k))),
       "packed weights need a tile_k of 64 to 256 by 64 that divides group_size {} or is a multiple of it, "
       "not {}",
       {g, t.tile_k}},
  };
}

Rules block_scale_rules(const Terms& t) {
  return {
      {"block_scales", hardware,
       equal(t.block_scaled, equal(t.scale_b, Int{PerBlock})) && implies(t.block_scaled, t.promoted),
       "block scales are for both of A and B, in FP8 with promoted accumulation"},
      {"block_halves",
       hardware,
       implies(t.block_scaled && t.gated, divides(2 * scale_block, t.n)),
       "SwiGLU with block scales needs an n that is a multiple of 256, not {}",
       {t.n}},
      {"whole_blocks",
       generator,
       implies(t.block_scaled, t.scale_spans <= most_scale_spans),
       "block scales need a tile_n (its half under SwiGLU) that is a power of two up to 512, or three times "
       "one up to 384, not {}",
       {t.b.tile_rows}},
      {"scale_loader", generator, implies(t.scale_loader, t.block_scaled && !t.gathered),
       "scale_loader tma needs block scales, and rows that are not gathered"},
  };
}

Rules group_rules(const Terms& t) {
  return {
      {"groups",
       hardware,
       equal(t.grouped, 0 < t.groups),
       "groups is {}, and must be above 0 if grouped is yes, and only then",
       {t.groups}},
      {"skew", hardware, t.grouped || !t.skew, "skew needs a number of groups"},
      {"one_load", hardware, !t.group_rows || !t.skew, "give group_rows or skew, and not both"},
      {"group_options", hardware, implies(t.grouped, equal(t.batch, 1) && !t.layout_a && !t.beta && !t.bias),
       "groups need layout_a mk, and take no batch, beta or bias"},
      {"group_schedule", hardware, implies(t.grouped, t.persistent && !t.reduction && !t.raster),
       "only the device knows how many tiles groups have, so they need persistent CTAs, raster m and no "
       "split of K"},
  };
}

Rules mma_rules(const Terms& t, const Expr& tile_registers) {
  // Packed weights are an operand in four more.
  const Expr one_mma = min(t.wide, widest_mma) / 2 + spare_registers + 4 * t.packed;
  return {
      {"whole_bands",
       hardware,
       divides(mma_rows, t.out_tall) && divides(t.halves, t.tile_n),
       "wgmma's first operand has 64 rows, and tile_m (tile_n if swapped, its half under SwiGLU) is {}",
       {t.out_tall}},
      {"mma_rows",
       hardware,
       divides(mma_rows * t.team, t.out_tall),
       "{} rows do not give each of {} MATH warpgroups a multiple of 64",
       {t.out_tall, t.team}},
      {"mma_width",
       hardware,
       divides(8, t.out_wide),
       "tile_n (tile_m if swapped, half of tile_n under SwiGLU) is {}, no multiple of 8",
       {t.out_wide}},
      {"mma_depth",
       hardware,
       divides(mma_depth_bytes, t.tile_k * t.input_bytes),
       "tile_k {} is no multiple of {}",
       {t.tile_k, mma_depth_bytes / t.input_bytes}},
      {"accumulator_registers",
       hardware,
       tile_registers + spare_registers <= t.math_registers,
       "a MATH thread needs {} registers for accumulators and 26 more, and gets {}",
       {tile_registers, t.math_registers}},
      {"mma_registers",
       hardware,
       one_mma <= t.at_launch,
       "one wgmma needs {} registers, and {} threads launch with {}",
       {one_mma, t.threads * t.ctas_per_sm, t.at_launch}},
      {"ring_depth",
       hardware,
       t.mma_depth < t.stages,
       "with stages {} and mma_depth {} the ring deadlocks, as each MMA group in flight holds a slot",
       {t.stages, t.mma_depth}},
      {"stagger_fits",
       hardware,
       !t.stagger || (1 < t.team && t.stagger + t.mma_depth <= t.stages),
       "stagger {} needs warpgroups that share a tile, and a ring of at least {} slots",
       {t.stagger, t.stagger + t.mma_depth}},
      {"promotion_waits", hardware, implies(t.promoted, !t.mma_depth),
       "promoted accumulation waits for each MMA group, so mma_depth must be 0"},
      {"spill_free",
       generator,
       t.spill_free <= t.math_registers,
       "a MATH thread needs {} registers not to spill, and gets {}",
       {t.spill_free, t.math_registers}},
      {"parts_fit",
       generator,
       equal(t.parts_at_once, 1) || t.parts_at_once * t.bands * t.wide / 8 <= t.loads_in_flight,
       "a MATH thread has no registers for the sums of {} parts at once",
       {t.parts_at_once}},
      {"single_mma", generator, t.wide <= widest_mma, "a width of {} is more than one wgmma's 256", {t.wide}},
      {"swizzle_depth",
       generator,
       divides(swizzle_bytes, t.tile_k * t.input_bytes),
       "tile_k {} is no multiple of {}, one row of the 128 B swizzle",
       {t.tile_k, swizzle_bytes / t.input_bytes}},
      {"gated_blocks",
       generator,
       implies(t.gated && t.b.transposed, divides(swizzle_elements, t.b.tile_rows)),
       "SwiGLU on layout_b kn needs a tile_n that is a multiple of 128, not {}",
       {t.tile_n}},
      {"mma_groups",
       generator,
       t.mma_depth <= 7,
       "mma_depth {} is more than wgmma can wait for",
       {t.mma_depth}},
  };
}

Rules loader_rules(const Terms& t) {
  const auto in_boxes_of = [&](const Operand& o, Int unit) {
    return o.transposed || !o.by_tma ||
           divides(unit * o.boxes, o.tile_rows / select(o.in_turns, 1, o.receivers));
  };
  return {
      {"tma_serves_a",
       hardware,
       implies(t.a.by_tma, t.tma_serves_a),
       "TMA needs ungathered rows aligned to 16 B, and A's are gathered or aligned to {}; cp_async loads any",
       {t.a_align}},
      {"tma_serves_b",
       hardware,
       implies(t.b.by_tma, t.tma_serves_b),
       "TMA needs rows aligned to 16 B, and B's are aligned to {}; cp_async loads any",
       {t.b_align}},
      {"tma_operand", hardware, t.copies || !t.tma_operand || !t.tma_serves_a || !t.tma_serves_b,
       "tma_operand is for the cp.async loaders"},
      {"promotion_size",
       hardware,
       equal(t.promotion_bytes, 128) || equal(t.promotion_bytes, 256),
       "promotion_bytes is 128 or 256, not {}",
       {t.promotion_bytes}},
      {"multicast_by_tma", hardware,
       implies(1 < t.a.receivers, t.a.by_tma) && implies(1 < t.b.receivers, t.b.by_tma),
       "only TMA multicasts: cluster_n needs it for A, and cluster_m for B"},
      {"box_rows",
       generator,
       in_boxes_of(t.a, 8) && (t.packed || in_boxes_of(t.b, 8)),
       "a {}x{} tile cannot be cut into equal boxes of a multiple of 8 rows, and at most 256",
       {t.tile_m, t.tile_n}},
      {"warp_counts",
       generator,
       t.math_warpgroups <= 3 && t.dma_warps <= select(t.copies, 8, 2),
       "{} MATH warpgroups and {} DMA warps; at most 3 and {} are generated",
       {t.math_warpgroups, t.dma_warps, select(t.copies, 8, 2)}},
      {"gathered_rows",
       generator,
       implies(t.gathered, t.tile_m <= 128 * t.dma_warps),
       "a DMA warp has registers for the indices of 128 gathered rows, and {} warps would share {}",
       {t.dma_warps, t.tile_m}},
      warp_size_rule(),
  };
}

/// The pipeline has no steps for what these refuse, so they bind predictions too.
Rules schedule_rules(const Terms& t) {
  return {
      {"split_and_reduction",
       hardware,
       equal(1 < t.split_k, Int{NoReduction} < t.reduction),
       "split_k is {}, and reduction must be none exactly when that is 1",
       {t.split_k}},
      {"two_take_turns",
       hardware,
       implies(t.pingpong, equal(t.math_warpgroups, 2)),
       "pingpong takes 2 MATH warpgroups, not {}",
       {t.math_warpgroups}},
      {"cooperative_cluster", hardware, !(t.pingpong && t.in_cluster),
       "a reduction in the cluster needs the cooperative schedule"},
      {"needs_persistence", hardware,
       t.persistent || (!t.pingpong && !equal(t.reduction, Int{StreamK}) && !t.sms),
       "pingpong, stream_k and a limit on sms each need persistent CTAs"},
      {"free_sms", hardware, !t.sms || equal(t.ctas_per_sm, 1),
       "a limit on sms needs ctas_per_sm 1, as the GPU spreads CTAs over every SM"},
      {"tma_serves_d", hardware, implies(t.stores_by_tma, t.tma_serves_d && !t.in_cluster),
       "store tma needs 16-bit rows that start and end on 16 B, and no reduction in the cluster"},
      {"tenants",
       generator,
       t.ctas_per_sm <= 2,
       "ctas_per_sm is {}, and at most 2 is generated",
       {t.ctas_per_sm}},
  };
}

}  // namespace

Rules rules(const Terms& t, const Expr& tile_registers) {
  Rules all;
  for (const Rules& group : {problem_rules(t), packed_rules(t), block_scale_rules(t), group_rules(t),
                             schedule_rules(t), loader_rules(t), mma_rules(t, tile_registers)})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace wsmodel::gemm
