#pragma once

#include <cstdint>
#include <initializer_list>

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

/// A batch of matrices as memory holds them. All lengths are in bytes.
struct Strided {
  char* base;
  long long pitch;
  long long batch_stride;
};
// end generated text

// begin generated host text
inline long long cover(long long extent, long long unit) { return (extent + unit - 1) / unit; }

inline bool is_aligned(const void* pointer, int bytes) {
  return pointer != nullptr && reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

struct Dimension {
  long long extent, stride_bytes, box;
};

/// Of up to five dimensions, the contiguous one first. Returns the driver's status.
inline int map_tensor(EncodeTensorMap encode, char* base, int element_bytes,
                      std::initializer_list<Dimension> dimensions, TensorMap& map, bool swizzles = true) {
  constexpr int uint8_type = 0;
  constexpr int uint16_type = 1;
  constexpr int swizzle_64_bytes = 2;
  constexpr int swizzle_128_bytes = 3;
  constexpr int promote_128_bytes = 2;
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  unsigned long long extents[5] = {};
  unsigned long long strides[5] = {};
  unsigned box[5] = {};
  const unsigned dense[] = {1, 1, 1, 1, 1};
  // NOLINTEND(modernize-avoid-c-arrays)
  unsigned rank = 0;
  for (const Dimension& dimension : dimensions) {
    extents[rank] = dimension.extent, strides[rank] = dimension.stride_bytes;
    box[rank++] = static_cast<unsigned>(dimension.box);
  }
  const int swizzle = !swizzles ? 0 : box[0] * element_bytes == 128 ? swizzle_128_bytes : swizzle_64_bytes;
  return encode(&map, element_bytes == 1 ? uint8_type : uint16_type, rank, base, extents, strides + 1, box,
                dense, 0, swizzle, promote_128_bytes, 0);
}

/// With its extents, in elements. A row is what is contiguous.
struct Matrix {
  Strided memory;
  long long rows, columns, batches;
  int element_bytes;
};

/// Boxes that are 128 B wide are swizzled. Returns the driver's status.
inline int map_matrix(EncodeTensorMap encode, const Matrix& matrix, unsigned box_rows, unsigned box_columns,
                      TensorMap& map) {
  return map_tensor(encode, matrix.memory.base, matrix.element_bytes,
                    {{matrix.columns, matrix.element_bytes, box_columns},
                     {matrix.rows, matrix.memory.pitch, box_rows},
                     {matrix.batches, matrix.memory.batch_stride, 1}},
                    map, box_columns * matrix.element_bytes == 128);
}

inline int map_for_loads(EncodeTensorMap encode, const Matrix& matrix, unsigned box_rows, LoadMaps& maps) {
  const auto last_rows = static_cast<unsigned>((matrix.rows - 1) % box_rows + 1);
  const unsigned columns = 128 / matrix.element_bytes;
  const int status = map_matrix(encode, matrix, box_rows, columns, maps.whole);
  return status != 0 ? status : map_matrix(encode, matrix, last_rows, columns, maps.last);
}
// end generated host text

}  // namespace wsmodel
