#pragma once

#include <string>

#include "model/pipeline/pipeline.h"

// GEMM's settings and knobs, and the quantities that its roles and rules share.

namespace wsmodel::gemm {

// The values of the settings that have labels.
/// B's go on with the rest of `weight_types`.
enum ElementType : Int { Bf16, Fp16, E4m3, E5m2, FirstInteger };
enum OutputType : Int { OutBf16, OutFp16, OutFp32 };
enum Scaling : Int { Unscaled, PerTensor, PerRow, PerBlock };
enum Activation : Int { Identity, Relu, Gelu, GeluTanh, Silu, SwiGlu };
enum Loader : Int { Tma, CpAsync, CpAsyncWait };
enum TmaOperand : Int { NeitherByTma, AByTma, BByTma };

constexpr Int mma_rows = 64;
constexpr Int mma_depth_bytes = 32;
constexpr Int widest_mma = 256;
/// One row of the 128 B swizzle. Operands come in slabs of K this deep.
constexpr Int swizzle_bytes = 128;
/// Output leaves in chunks this long, and a transposed operand comes in blocks this wide.
constexpr Int swizzle_elements = 64;
constexpr Int tma_alignment = 16;
/// The side of a block that shares one scale.
constexpr Int scale_block = 128;
constexpr Int most_scale_spans = 4;

/// The equal parts of a tile's rows that lie in one block each, wherever the tile starts.
inline Expr spans_of(const Expr& rows) {
  Expr spans = rows / 8;
  for (Int span = 16; span <= scale_block; span *= 2) spans = select(divides(span, rows), rows / span, spans);
  return spans;
}

/// What to compute.
struct ProblemTerms {
  Expr m, n, k, batch;
  Expr dtype_a, dtype_b, dtype_d, layout_a, layout_b, lda, ldb, ldd;
  Expr align_a_bytes, align_b_bytes, align_d_bytes, gather;
  Expr scale_a, scale_b, accumulation, alpha, beta, bias, activation;

  Expr group_size, zero_points, groups, group_rows, skew, grouped;

  /// Whether B is low-bit weights, and their type.
  Expr packed, weight_bits, weight_exponent_bits, weight_is_signed;
  Expr block_scaled;
  Expr input_bytes, output_bytes;
  Expr promoted, gathered, gated;
  /// Whether the epilogue reads a bias, or a scale for each row.
  Expr reads_vectors;
  /// B's rows are gate and up under SwiGLU, and each half is loaded as a matrix of its own.
  Expr halves;
  /// Of every row's start, and of its end too in D.
  Expr a_align, b_align, d_align;
  Expr tma_serves_a, tma_serves_b, tma_serves_d;
  /// Whether its rows are shorter than a line. TMA asks L2 for each, and cp.async for several at once.
  Expr a_is_narrow, b_is_narrow;
};

struct Knobs {
  Expr swap, tile_m, tile_n, cluster_m, cluster_n, ctas_per_sm, reduction, split_k, schedule, tile_k;
  Expr loader, tma_operand, math_warpgroups, dma_warps, stages;
  Expr mma_depth, stagger, persistent, store, store_buffers, raster, raster_group, sms, promotion_bytes;
  Expr scale_loader;
};

/// How A or B gets into a slot, which holds A and then B, each as slabs of K.
struct Operand {
  std::string name;
  TensorId tensor = 0;
  Expr rows;       // Of one half, in the problem,
  Expr tile_rows;  // in a tile,
  Expr slot_rows;  // and in a slab.
  Expr halves, transposed, align, by_tma;
  Expr receivers, rank, first_row;
  /// As in `Box`.
  Expr batch, end_row;
  /// Whether the receivers of a multicast take turns, as they cannot each load an equal share.
  Expr in_turns;
  Expr boxes, box_rows, box_columns, promotion_bytes;
  Expr offset_bytes, bytes;
};

struct Terms : ProblemTerms, Knobs {
  /// Adds its symbols, definitions, tensors, channels and schedule to `pipeline`.
  explicit Terms(Pipeline& pipeline);

  Expr swapped, pingpong, copies, in_cluster, in_workspace, stores_by_tma;
  /// Warpgroups that share a tile.
  Expr team;
  /// The tile as wgmma sees it: bands of 64 rows, each `wide` wide. Swapped, the rows are D's columns.
  Expr tall, wide, bands;
  /// The same of the output, which SwiGLU halves.
  Expr out_tall, out_wide, out_bands, tail_width;
  Expr slab_columns, slabs;
  /// Of a cluster's reduction: the fragments of a warpgroup, each one warp's 16 x 8 outputs.
  Expr fragments, fragment_bytes;
  Expr threads, at_launch, accumulators, spill_free, dma_registers, math_registers;
  /// Of 16 B each, while a thread adds other parts' sums.
  Expr loads_in_flight, parts_at_once;

  /// Of packed weights: a stage's groups of K, and the bytes of one half's codes and scales in it.
  Expr stage_groups, code_bytes, scale_bytes;
  /// Slices of 16 of K in each group of their MMAs.
  Expr group_slices;
  /// The parts of a half of B's tile that have a block scale each.
  Expr scale_spans;
  /// Whether lanes copy anything: an operand, or block scales.
  Expr lanes_copy;

  Operand a, b;
  TensorId c = 0, d = 0, codes = 0, weight_scales = 0, block_scales = 0;
  ChannelId ring = 0, turn = 0, lead = 0, partials = 0;
  StagingId staging = 0;
  /// A warpgroup's sums by band, the latest ones that it promotes, and its two sets of unpacked weights.
  TileId accumulator = 0, recent = 0, weights = 0;
  Expr slab, box, lap, band, chunk, part;

 private:
  struct Registers {
    Expr threads, at_launch, dma, math;
  };
  [[nodiscard]] Registers share_registers(const Expr& dma_warpgroups) const;
  void add_tile(Pipeline& pipeline);
  void add_operands(Pipeline& pipeline);
  void add_packed_weights(Pipeline& pipeline);
  void add_registers(Pipeline& pipeline);
  void add_buffers(Pipeline& pipeline);
  void add_schedule(Pipeline& pipeline);
};

ProblemTerms add_problem(Pipeline& pipeline);
/// All but those that are derived from the tile's use of shared memory.
Knobs add_knobs(Pipeline& pipeline, const ProblemTerms& t);

/// One half of a stage of packed weights, and the steps that unpack and multiply a whole one.
Steps load_packed(const Terms& t, Int half, const Expr& issuer);
Steps multiply_packed(const Terms& t);

Role dma_role(const Terms& t);
Role math_role(const Terms& t);
/// `tile_registers` are those of a MATH thread's register tiles at their peak.
std::vector<Rule> rules(const Terms& t, const Expr& tile_registers);
std::vector<Rule> advice(const Terms& t, const Schedule& schedule);

}  // namespace wsmodel::gemm
