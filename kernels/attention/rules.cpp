#include "kernels/attention/terms.h"
#include "kernels/shared_rules.h"
#include "model/pipeline/liveness.h"

namespace wsmodel::attention {
namespace {

using builtin::symbol;
using Rules = std::vector<Rule>;

constexpr Rule::Source hardware = Rule::Source::Hardware;
constexpr Rule::Source generator = Rule::Source::Generator;

Rules problem_rules(const Terms& t) {
  return {
      {"head_size",
       hardware,
       equal(t.head_dim, 64) || equal(t.head_dim, 128) || equal(t.head_dim, 256),
       "head_dim is {}, and must be 64, 128 or 256",
       {t.head_dim}},
      {"whole_groups",
       hardware,
       divides(t.kv_heads, t.heads),
       "kv_heads {} does not divide heads {}",
       {t.kv_heads, t.heads}},
      {"fewest_queries", hardware, t.min_seq <= t.seq, "min_seq {} is more than seq {}", {t.min_seq, t.seq}},
      {"fewest_keys",
       hardware,
       t.min_seq_kv <= t.seq_kv,
       "min_seq_kv {} is more than seq_kv {}",
       {t.min_seq_kv, t.seq_kv}},
      {"lengths_differ", hardware, Int{Fixed} < t.lengths || (t.seq <= t.min_seq && t.seq_kv <= t.min_seq_kv),
       "min_seq and min_seq_kv need lengths padded or packed"},
      {"aligned_mask", hardware, implies(t.causal_align, t.causal), "causal_align top_left needs causal"},
      {"window_mask", hardware, implies(t.window, t.causal && !t.fp8 && !t.page_size),
       "a window needs causal, 16 bits and no pages"},
      {"page_rows",
       hardware,
       divides(8, t.page_size),
       "page_size {} is no multiple of 8, the rows over which a swizzle repeats",
       {t.page_size}},
      {"promotion", hardware, implies(t.promoted, t.fp8),
       "promoted accumulation is for FP8, as 16-bit products are summed in fp32 already"},
  };
}

Rules tile_rules(const Terms& t, const Expr& tile_registers) {
  const Expr one_mma = max(t.block_keys, t.output_width + t.ones) / 2 + 4 + spare_registers;
  const Expr key_unit = (1 + t.overlap) * mma_depth_bytes / t.input_bytes;
  // The margins come from compiling random configs near the limit.
  const Expr for_wide_heads = 4 + 8 * t.fp8 + 12 * equal(min(t.k_stages, t.v_stages), 1);
  const Expr for_overlap =
      (t.overlap && !t.fp8 && t.math_warpgroups < 3) * select(t.in_workspace, 12 + 4 * t.lse, 8 * t.lse);
  const Expr for_turns = 12 * (t.overlap && (t.pingpong || 1 < t.cluster_m) && t.lse && t.causal && !t.fp8 &&
                               t.math_warpgroups < 3);
  const Expr spill_free = tile_registers + 32 + for_turns + equal(t.head_dim, 256) * for_wide_heads +
                          8 * t.in_workspace + for_overlap;
  return {
      {"band_each",
       hardware,
       equal(t.tile_m, band_rows * t.math_warpgroups),
       "each of {} MATH warpgroups has 64 rows, which tile_m {} is not",
       {t.math_warpgroups, t.tile_m}},
      {"mma_width",
       hardware,
       divides(key_unit, t.tile_n) && t.tile_n <= 256,
       "tile_n is {}, and must be a multiple of {} up to 256",
       {t.tile_n, key_unit}},
      {"heads_fit",
       hardware,
       t.packed_heads <= band_rows,
       "packed_heads {} is more than a warpgroup's 64 rows",
       {t.packed_heads}},
      {"box_rows",
       hardware,
       divides(8, t.box_tokens) && divides(t.cluster_m, t.tile_n),
       "tile_n {} does not give each of {} CTAs boxes of a multiple of 8 keys",
       {t.tile_n, t.cluster_m}},
      {"operand_registers",
       hardware,
       tile_registers + spare_registers <= t.math_registers,
       "a MATH thread needs {} registers for its MMAs and 26 more, and gets {}",
       {tile_registers, t.math_registers}},
      {"mma_registers",
       hardware,
       one_mma <= t.at_launch,
       "one wgmma needs {} registers, and {} threads launch with {}",
       {one_mma, t.threads, t.at_launch}},
      {"spill_free",
       generator,
       spill_free <= t.math_registers,
       "a MATH thread needs {} registers not to spill, and gets {}",
       {spill_free, t.math_registers}},
      {"turns_fit", generator,
       !(t.overlap && t.pingpong && !t.fp8 && equal(t.head_dim, 256) && t.tile_n <= 32),
       "with head_dim 256, overlap and pingpong, tile_n 32 would spill"},
      {"merge_fits", generator, !(t.in_workspace && t.overlap && equal(t.head_dim, 256)),
       "with head_dim 256 and overlap, merging split keys would spill"},
      {"parts_fit",
       generator,
       !t.merges_by_rows || t.parts_at_once <= t.most_parts,
       "parts_at_once is {}, and a MATH warpgroup can take {}",
       {t.parts_at_once, t.most_parts}},
      {"warp_counts",
       generator,
       t.math_warpgroups <= 3,
       "{} MATH warpgroups; at most 3 are generated",
       {t.math_warpgroups}},
      warp_size_rule(),
  };
}

Rules schedule_rules(const Terms& t) {
  return {
      {"split_and_reduction",
       hardware,
       equal(1 < t.split_k, t.in_workspace),
       "split_k is {}, and reduction must be none exactly when that is 1",
       {t.split_k}},
      {"several_take_turns", hardware, implies(t.pingpong, 1 < t.math_warpgroups),
       "pingpong takes 2 or more MATH warpgroups"},
      {"needs_persistence", hardware, t.persistent || (t.reduction < 2 && !t.sms),
       "stream_k and a limit on sms each need persistent CTAs"},
      {"whole_tiles_in_order", hardware, implies(t.in_workspace, !t.order), "split keys need order rows"},
  };
}

}  // namespace

Rules rules(const Terms& t, const Expr& tile_registers) {
  Rules all;
  for (const Rules& group : {problem_rules(t), schedule_rules(t), tile_rules(t, tile_registers)})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace wsmodel::attention
