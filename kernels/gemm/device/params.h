#pragma once

#include "codegen/device/tensor_map.h"
#include "model/scheduler.h"

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel::gemm {

// begin generated text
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
  const char* bias;
  unsigned long long* arrivals;  // The workspace's two parts.
  float* sums;
  LoadMaps a_maps, b_maps, b_up_maps;
  TensorMap d_map;
  TensorMap d_tail_map;  // For the last chunk of a tile whose width is no multiple of 64.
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
  // end variant
};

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
  return {matrix(x.a, x.m, x.k, v.a_transposed, x.lda, x.stride_a, v.input_bytes),
          matrix(x.b, x.n, x.k, v.b_transposed, x.ldb, x.stride_b, v.input_bytes),
          matrix(x.c, x.m, x.n, 0, x.ldc, x.stride_c, v.output_bytes),
          matrix(x.d, x.m, x.n / v.halves, 0, x.ldd, x.stride_d, v.output_bytes)};
}

/// `room` is how many clusters the GPU runs at once. No extent may be zero.
template <class Arguments>
TileScheduler scheduler_of(const Variant& v, const Arguments& x, int room) {
  const auto rows = static_cast<int>(cover(cover(x.m, v.tile_m), v.cluster_m));
  const auto columns = static_cast<int>(cover(cover(x.n, v.tile_n), v.cluster_n));
  const auto steps = static_cast<int>(cover(x.k, v.tile_k));
  const int tiles = rows * columns * static_cast<int>(x.batch > 0 ? x.batch : 1);
  constexpr int unlimited = 0x7FFFFFFF;
  return TileScheduler::make(TileOrder::make(rows, columns, v.raster_group, v.raster != 0),
                             Deal::make(tiles, steps, v.reduction, v.split_k, v.hand_off_steps,
                                        v.persistent != 0 ? room : unlimited),
                             {v.cluster_m, v.cluster_n, v.reduction == InCluster ? v.split_k : 1}, steps);
}

/// The workspace holds a counter for each warpgroup of each shared tile, and then each part's sums.
inline long long counter_bytes(const Variant& v, const Deal& deal) {
  return cover(8LL * deal.shared_tiles * v.cluster_m * v.cluster_n * v.team, 256) * 256;
}
inline long long workspace_bytes(const Variant& v, const Deal& deal) {
  return counter_bytes(v, deal) +
         4LL * deal.shared_tiles * deal.parts() * v.cluster_m * v.cluster_n * v.tile_m * v.tile_n;
}

/// Returns the driver's status.
inline int make_maps(EncodeTensorMap encode, const Variant& v, const Matrices& x, Params& params) {
  int status = 0;
  const auto load = [&](const Matrix& matrix, int transposed, int rows, int columns, LoadMaps& maps) {
    if (status == 0) status = map_for_loads(encode, matrix, transposed != 0 ? columns : rows, maps);
  };
  const auto store = [&](int width, TensorMap& map) {
    const bool swapped = v.swapped != 0;
    if (status == 0) status = map_matrix(encode, x.d, swapped ? width : 64, swapped ? 64 : width, map);
  };
  if (v.a_by_tma != 0) load(x.a, v.a_transposed, v.a_box_rows, v.a_box_columns, params.a_maps);
  if (v.b_by_tma != 0) {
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
  params.scale_a = x.scale_a, params.stride_scale_a = x.stride_scale_a;
  params.scale_b = x.scale_b, params.stride_scale_b = x.stride_scale_b;
  params.bias = static_cast<const char*>(x.bias);
  return params;
}

/// Returns the driver's status. No extent may be zero.
template <class Arguments>
int make_params(EncodeTensorMap encode, const Variant& v, const Arguments& x, int room, Params& params) {
  const Matrices matrices = matrices_of(v, x);
  params = plain_params(x, matrices);
  params.scheduler = scheduler_of(v, x, room);
  params.arrivals = static_cast<unsigned long long*>(x.workspace);
  params.sums = static_cast<float*>(x.workspace) + counter_bytes(v, params.scheduler.deal) / 4;
  return make_maps(encode, v, matrices, params);
}
// end generated host text

}  // namespace wsmodel::gemm
