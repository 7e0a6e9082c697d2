#pragma once

#include "codegen/device/tensor_map.h"
#include "model/scheduler.h"

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel::gemm {

// begin generated text
struct Params {
  LoadMaps a, b;
  TensorMap d;
  TensorMap d_tail;  // For the last columns of a tile whose width is no multiple of 64.
  TileScheduler scheduler;
  int m, n;
};
// end generated text

// begin generated host text
/// What a launch needs to know of the config.
struct Tiling {
  int tile_m, tile_n, tile_k, cluster_m, cluster_n, raster_group, a_box_rows, b_box_rows, tail_columns;
};

inline long long cover(long long extent, long long unit) { return (extent + unit - 1) / unit; }

/// Returns the driver's status. No extent may be zero.
inline int make_params(EncodeTensorMap encode, const Tiling& t, const Matrix& a, const Matrix& b,
                       const Matrix& d, int resident_clusters, Params& params) {
  const auto rows = static_cast<int>(cover(cover(d.rows, t.tile_m), t.cluster_m));
  const auto columns = static_cast<int>(cover(cover(d.columns, t.tile_n), t.cluster_n));
  const auto steps = static_cast<int>(cover(a.columns, t.tile_k));
  params.scheduler =
      TileScheduler::make(rows, columns, steps, t.cluster_m, t.cluster_n, t.raster_group, resident_clusters);

  params.m = static_cast<int>(d.rows);
  params.n = static_cast<int>(d.columns);

  int status = map_for_loads(encode, a, t.a_box_rows, params.a);
  if (status == 0) status = map_for_loads(encode, b, t.b_box_rows, params.b);
  if (status == 0) status = map_matrix(encode, d, 64, 64, params.d);
  if (status == 0 && t.tail_columns > 0) status = map_matrix(encode, d, 64, t.tail_columns, params.d_tail);
  return status;
}
// end generated host text

}  // namespace wsmodel::gemm
