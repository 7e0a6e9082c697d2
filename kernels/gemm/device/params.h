#pragma once

#include "codegen/device/tally.h"
#include "codegen/device/tensor_map.h"
#include "kernels/gemm/device/packed.h"
#include "model/schedule/scheduler.h"

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel::gemm {

// begin generated text
/// For the codes or the scales of packed weights: lines of 128 B, by band and batch.
struct BandsMap {
  TensorMap map;
};

struct Params {
  TileScheduler scheduler;
  int m, n, k;
  int is_programmatic;
  float alpha, beta;
  Strided d, a, b, c;
  const int* a_rows;
  const float* scale_a;
  const float* scale_b;
  long long stride_scale_a, stride_scale_b;
  long long scale_a_block_stride;
  unsigned scale_a_pitch;  // In bytes.
  int groups;
  const int* group_ends;
  const char* bias;
  Arrivals arrivals;  // The workspace's two parts.
  float* sums;
  LoadMaps a_maps, b_maps, b_up_maps;
  TensorMap d_map;
  TensorMap d_tail_map;  // For the last chunk of a tile whose width is no multiple of 64.
  BandsMap codes_map, codes_up_map, scales_map, scales_up_map;
};
// end generated text

// begin generated host text
/// What a launch needs to know of the generated constants.
struct Variant {
  // begin variant
  int input_bytes, output_bytes, halves, swapped, team;
  int tile_m, tile_n, tile_k, cluster_m, cluster_n, reduction, split_k, hand_off_steps;
  int persistent, raster, raster_group;
  int a_transposed, a_by_tma, a_box_rows, a_box_columns;
  int b_transposed, b_by_tma, b_box_rows, b_box_columns;
  int stores_by_tma, tail_width;
  int a_align, b_align, d_align, gathered, scale_a, scale_b, alpha, beta, bias;
  int packed, weight_bits, group_size, zero_points, stage_groups, b_tile_rows, block_scaled, groups;
  // end variant
};

inline PackedLayout packed_layout(const Variant& v, long long n, long long k) {
  return PackedLayout::of(n, k, v.weight_bits, v.group_size, v.zero_points != 0);
}

/// A call's matrices. B's halves, under SwiGLU, are not yet apart.
struct Matrices {
  Matrix a, b, c, d;
};

template <class Arguments>
Matrices matrices_of(const Variant& v, const Arguments& x) {
  const long long batches = x.batch > 0 ? x.batch : 1;
  const auto matrix = [&](const void* base, long long rows, long long columns, int transposed,
                          long long pitch, long long stride, int bytes) {
    const long long length = transposed != 0 ? rows : columns;
    const Strided memory = {static_cast<char*>(const_cast<void*>(base)),
                            (pitch != 0 ? pitch : length) * bytes, batches > 1 ? stride * bytes : 0};
    return Matrix{memory, transposed != 0 ? columns : rows, length, batches, bytes};
  };
  // Packed weights are one row of bytes.
  Matrix b = v.packed != 0 ? matrix(x.b, 1, packed_layout(v, x.n, x.k).total_bytes(), 0, 0, 0, 1)
                           : matrix(x.b, x.n, x.k, v.b_transposed, x.ldb, 0, v.input_bytes);
  if (v.groups > 0) b.batches = x.groups;
  b.memory.batch_stride = b.batches > 1 ? x.stride_b * b.element_bytes : 0;
  return {matrix(x.a, x.m, x.k, v.a_transposed, x.lda, x.stride_a, v.input_bytes), b,
          matrix(x.c, x.m, x.n, 0, x.ldc, x.stride_c, v.output_bytes),
          matrix(x.d, x.m, x.n / v.halves, 0, x.ldd, x.stride_d, v.output_bytes)};
}

/// `resident` is how many clusters the GPU runs at once. No extent may be zero.
template <class Arguments>
TileScheduler scheduler_of(const Variant& v, const Arguments& x, int resident) {
  // Each group but the first may add a row of tiles.
  const auto rows =
      static_cast<int>(cover(cover(x.m, v.tile_m), v.cluster_m) + (v.groups > 0 ? x.groups - 1 : 0));
  const auto columns = static_cast<int>(cover(cover(x.n, v.tile_n), v.cluster_n));
  const auto steps = static_cast<int>(cover(x.k, v.tile_k));
  const int tiles = rows * columns * static_cast<int>(x.batch > 0 ? x.batch : 1);
  constexpr int unlimited = 0x7FFFFFFF;
  return TileScheduler::make(TileOrder::make(rows, columns, v.raster_group, v.raster != 0),
                             SplitKPlan::make(tiles, steps, v.reduction, v.split_k, v.hand_off_steps,
                                              v.persistent != 0 ? resident : unlimited),
                             {v.cluster_m, v.cluster_n, v.reduction == InCluster ? v.split_k : 1}, steps);
}

/// The workspace holds a counter for each warpgroup of each shared tile, and then each part's sums.
inline long long counter_bytes(const Variant& v, const SplitKPlan& split_plan) {
  return cover(8LL * split_plan.shared_tiles * v.cluster_m * v.cluster_n * v.team, 256) * 256;
}
inline long long workspace_bytes(const Variant& v, const SplitKPlan& split_plan) {
  return counter_bytes(v, split_plan) +
         4LL * split_plan.shared_tiles * split_plan.parts() * v.cluster_m * v.cluster_n * v.tile_m * v.tile_n;
}
/// Enough for a launch on `resident` clusters or fewer.
template <class Arguments>
long long workspace_bytes(const Variant& v, const Arguments& x, int resident) {
  return workspace_bytes(
      v, largest_split_plan(scheduler_of(v, x, resident).split_plan, v.reduction, v.split_k, resident));
}

/// Returns the driver's status.
inline int make_packed_maps(EncodeTensorMap encode, const Variant& v, const Matrix& b, Params& params) {
  const PackedLayout layout = packed_layout(v, params.n, params.k);
  const long long bands = layout.bands / v.halves;
  int status = 0;
  const auto map = [&](long long offset, long long band_bytes, int lines, int half, BandsMap& into) {
    if (status != 0 || half == v.halves) return;
    status = map_tensor(encode, b.memory.base + offset + half * bands * band_bytes, 2,
                        {{64, 2, 64},
                         {band_bytes / 128, 128, lines},
                         {bands, band_bytes, v.b_tile_rows / 64},
                         {b.batches, b.memory.batch_stride, 1}},
                        into.map, false);
  };
  for (int half = 0; half < 2; ++half) {
    map(PackedLayout::header_bytes, layout.band_code_bytes, v.tile_k * v.weight_bits / 16, half,
        half == 0 ? params.codes_map : params.codes_up_map);
    map(layout.scales_offset(), layout.band_scale_bytes, v.stage_groups * (1 + v.zero_points), half,
        half == 0 ? params.scales_map : params.scales_up_map);
  }
  return status;
}

/// Returns the driver's status.
inline int make_maps(EncodeTensorMap encode, const Variant& v, const Matrices& x, Params& params) {
  int status = v.packed != 0 ? make_packed_maps(encode, v, x.b, params) : 0;
  const auto load = [&](const Matrix& matrix, int transposed, int rows, int columns, LoadMaps& maps) {
    if (status == 0) status = map_for_loads(encode, matrix, transposed != 0 ? columns : rows, maps);
  };
  const auto store = [&](int width, TensorMap& map) {
    const bool swapped = v.swapped != 0;
    if (status == 0) status = map_matrix(encode, x.d, swapped ? width : 64, swapped ? 64 : width, map);
  };
  if (v.a_by_tma != 0) load(x.a, v.a_transposed, v.a_box_rows, v.a_box_columns, params.a_maps);
  if (v.b_by_tma != 0 && v.packed == 0) {
    Matrix half = x.b;
    (v.b_transposed != 0 ? half.columns : half.rows) /= v.halves;
    load(half, v.b_transposed, v.b_box_rows, v.b_box_columns, params.b_maps);
    half.memory.base += v.b_transposed != 0 ? half.columns * v.input_bytes : half.rows * half.memory.pitch;
    if (v.halves == 2) load(half, v.b_transposed, v.b_box_rows, v.b_box_columns, params.b_up_maps);
  }
  if (v.stores_by_tma != 0) store(64, params.d_map);
  if (v.stores_by_tma != 0 && v.tail_width > 0) store(v.tail_width, params.d_tail_map);
  return status;
}

/// All but the scheduler, the workspace and the tensor maps.
template <class Arguments>
Params plain_params(const Arguments& x, const Matrices& matrices) {
  Params params{};
  params.m = static_cast<int>(x.m), params.n = static_cast<int>(x.n), params.k = static_cast<int>(x.k);
  params.is_programmatic = x.programmatic_launch;
  params.alpha = x.alpha, params.beta = x.beta;
  params.a = matrices.a.memory, params.b = matrices.b.memory;
  params.c = matrices.c.memory, params.d = matrices.d.memory;
  params.a_rows = x.a_rows;
  params.scale_a = x.scale_a, params.stride_scale_a = x.groups > 0 ? 0 : x.stride_scale_a;
  params.scale_b = x.scale_b, params.stride_scale_b = x.stride_scale_b;
  const bool has_strides = x.scale_a_row_stride != 0 || x.scale_a_block_stride != 0;
  params.scale_a_pitch = static_cast<unsigned>(4 * (has_strides ? x.scale_a_row_stride : 1));
  params.scale_a_block_stride = has_strides ? x.scale_a_block_stride : x.m;
  params.groups = static_cast<int>(x.groups), params.group_ends = x.group_ends;
  params.bias = static_cast<const char*>(x.bias);
  return params;
}

/// Returns the driver's status. No extent may be zero.
template <class Arguments>
int make_params(EncodeTensorMap encode, const Variant& v, const Arguments& x, int resident, Params& params) {
  const Matrices matrices = matrices_of(v, x);
  params = plain_params(x, matrices);
  params.scheduler = scheduler_of(v, x, resident);
  params.arrivals = arrivals_in(x.workspace);
  params.sums = static_cast<float*>(x.workspace) + counter_bytes(v, params.scheduler.split_plan) / 4;
  return make_maps(encode, v, matrices, params);
}
// end generated host text

}  // namespace wsmodel::gemm
