#pragma once

#include "model/pipeline/pipeline.h"

// Attention's settings and knobs, and the quantities that its roles and rules share.

namespace wsmodel::attention {

// The values of the settings that have labels.
enum ElementType : Int { Bf16, Fp16, E4m3 };
enum Lengths : Int { Fixed, Padded, Packed };

/// The rows of one wgmma, and so of one MATH warpgroup.
constexpr Int band_rows = 64;
constexpr Int mma_depth_bytes = 32;
/// The keys that the tensor core sums in FP8 before their output moves to fp32.
constexpr Int promotion_keys = 1024;

/// What to compute.
struct ProblemTerms {
  Expr batch, heads, kv_heads, seq, seq_kv, head_dim, dtype, dtype_o, causal, causal_align, layout;
  Expr min_seq, min_seq_kv, page_size, lengths, lse, accumulation, window;

  Expr fp8, input_bytes, promoted;
  /// Query heads for each head of keys.
  Expr group;
};

struct Knobs {
  Expr tile_m, tile_n, math_warpgroups, schedule, overlap, q_operand, cluster_m, reduction, split_k;
  Expr persistent, order, k_stages, v_stages, q_stages, packed_heads, sms;
};

struct Terms : ProblemTerms, Knobs {
  /// Adds its symbols, definitions, tensors, channels and schedule to `pipeline`.
  explicit Terms(Pipeline& pipeline);

  Expr pingpong, q_in_registers, in_workspace;
  /// A band's rows are tokens, each with `packed_heads` heads. It takes `packs` tiles to cover a group.
  Expr band_tokens, tile_tokens, packs, token_tiles;
  /// Q, K and V come in slabs, each as wide as the swizzle, and K and V in boxes of so many tokens.
  Expr slab_bytes, slabs, box_tokens;
  Expr band_bytes, stage_bytes;
  /// The keys whose scores one group of MMAs gives: a step's, or under `overlap` half of them.
  Expr block_keys;
  /// P V takes this many wgmma across, of this width. In FP8 each has columns of ones too, which sum the
  /// weights.
  Expr output_parts, output_width, ones, value_columns;
  /// Whether the compiler may spread a block's wgmma among the other block's exponentials, which it does if
  /// no mask lies between them. That pays where the SFU has as much to do as the tensor core.
  Expr interleaved;
  Expr promotion_steps;
  /// The keys that every row of a MATH warpgroup sees, in its current item.
  Expr open_keys;
  /// Under a window: the first of those, and the keys that the item's steps start after.
  Expr first_open_key, skipped_keys;
  /// That warpgroup's rows, in whole warps, that hold queries, and the keys of the item's sequence.
  Expr real_rows, own_keys;
  /// Whether any row of the tile exists.
  Expr has_queries;
  Expr threads, at_launch, helper_registers, math_registers;
  /// The outputs of another part that a thread loads in one round.
  Expr merged_at_once;
  /// Where keys are split: the most rows that a band has, and how its parts are merged.
  Expr merged_rows, most_parts, parts_at_once, merges_by_rows;

  TensorId q = 0, k = 0, v = 0, o = 0;
  /// K and V again, as the model tells by tensor whether tiles share one panel. Under a window they do not.
  TensorId k_in_window = 0, v_in_window = 0;
  ChannelId queries = 0, keys = 0, values = 0, transposed = 0, turn = 0;
  StagingId totals = 0;
  /// Scores and weights come in one tile for each block of a step.
  TileId query_tile = 0, scores = 0, weights = 0, output = 0;
  Expr slab, box, band, lap;

 private:
  void add_tile(Pipeline& pipeline);
  void add_registers(Pipeline& pipeline);
  void add_buffers(Pipeline& pipeline);
  void add_schedule(Pipeline& pipeline);
};

ProblemTerms add_problem(Pipeline& pipeline);
/// All but `q_stages`, which is derived from the others' use of shared memory.
Knobs add_knobs(Pipeline& pipeline, const ProblemTerms& t);

/// What predictions and measurements take a sequence's length to be: spread evenly, in a scattered order.
Expr length_of(const Expr& sequence, const Expr& least, const Expr& most);

Role dma_role(const Terms& t);
Role transpose_role(const Terms& t);
Role math_role(const Terms& t);
/// `tile_registers` are those of a MATH thread's register tiles at their peak.
std::vector<Rule> rules(const Terms& t, const Expr& tile_registers);
std::vector<Rule> advice(const Terms& t, const Schedule& schedule);

}  // namespace wsmodel::attention
