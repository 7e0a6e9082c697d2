#pragma once

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel {

// begin generated text
/// The driver's CUtensorMap, declared here so that neither NVRTC nor the linker needs the driver.
struct alignas(64) TensorMap {
  unsigned long long opaque[16];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no <array>.
};

/// The maps for loading a matrix in boxes that tile it.
struct LoadMaps {
  TensorMap whole;
  TensorMap last;  // For the last box, which may have fewer rows.
};

/// cuTensorMapEncodeTiled.
using EncodeTensorMap = int (*)(TensorMap* map, int type, unsigned rank, void* base,
                                const unsigned long long* extents, const unsigned long long* strides,
                                const unsigned* box, const unsigned* element_strides, int interleave,
                                int swizzle, int l2_promotion, int fill);

/// A row-major matrix of 16-bit elements.
struct Matrix {
  const void* base;
  long long rows;
  long long columns;
  long long pitch;  // In elements.
};
// end generated text

// begin generated host text
/// Boxes that are 128 B wide are swizzled. Returns the driver's status.
inline int map_matrix(EncodeTensorMap encode, const Matrix& matrix, unsigned box_rows, unsigned box_columns,
                      TensorMap& map) {
  constexpr int uint16_type = 1;
  constexpr int swizzle_128_bytes = 3;
  constexpr int promote_128_bytes = 2;
  constexpr int promote_256_bytes = 3;
  using Wide = unsigned long long;
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  const Wide extents[] = {static_cast<Wide>(matrix.columns), static_cast<Wide>(matrix.rows)};
  const Wide strides[] = {static_cast<Wide>(matrix.pitch) * 2};
  const unsigned box[] = {box_columns, box_rows};
  const unsigned dense[] = {1, 1};
  // NOLINTEND(modernize-avoid-c-arrays)
  // Where rows straddle cache lines, fetching 256 B at a time wastes L2 bandwidth.
  const int promotion = strides[0] % 128 == 0 ? promote_256_bytes : promote_128_bytes;
  return encode(&map, uint16_type, 2, const_cast<void*>(matrix.base), extents, strides, box, dense, 0,
                box_columns == 64 ? swizzle_128_bytes : 0, promotion, 0);
}

inline int map_for_loads(EncodeTensorMap encode, const Matrix& matrix, unsigned box_rows, LoadMaps& maps) {
  const auto last_rows = static_cast<unsigned>((matrix.rows - 1) % box_rows + 1);
  const int status = map_matrix(encode, matrix, box_rows, 64, maps.whole);
  return status != 0 ? status : map_matrix(encode, matrix, last_rows, 64, maps.last);
}
// end generated host text

}  // namespace wsmodel
