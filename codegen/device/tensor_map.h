#pragma once

// Compiled into wsmodel for launches in-process, and printed into every generated file.

namespace wsmodel {

// begin generated text
/// The driver's CUtensorMap, declared here so that neither NVRTC nor the linker needs the driver.
struct alignas(64) TensorMap {
  unsigned long long opaque[16];  // NOLINT(modernize-avoid-c-arrays): NVRTC has no <array>.
};

/// The maps for loading a matrix in boxes that tile it. The last box may have fewer rows.
struct LoadMaps {
  TensorMap whole, last;
};

/// A batch of matrices as memory holds them. All lengths are in bytes.
struct Strided {
  char* base;
  long long pitch, batch_stride;
};
// end generated text

inline long long cover(long long extent, long long unit) { return (extent + unit - 1) / unit; }

/// Values of CUtensorMapDataType. Only a store that adds minds more than an element's size.
enum MapType : int {
  MapUint8 = 0,
  MapUint16 = 1,
  MapUint32 = 2,
  MapUint64 = 4,
  MapFp16 = 6,
  MapFp32 = 7,
  MapBf16 = 9
};  // NOLINT(performance-enum-size)
inline MapType map_type_of_size(long long element_bytes) {
  return element_bytes == 1   ? MapUint8
         : element_bytes == 2 ? MapUint16
         : element_bytes == 4 ? MapUint32
                              : MapUint64;
}

// NOLINTBEGIN(modernize-avoid-c-arrays): generated files do without <array>.
// begin generated host text
/// cuTensorMapEncodeTiled.
using EncodeTensorMap = int (*)(TensorMap* map, int type, unsigned rank, void* base,
                                const unsigned long long* extents, const unsigned long long* strides,
                                const unsigned* box, const unsigned* element_strides, int interleave,
                                int swizzle, int l2_promotion, int fill);
/// Each one's extent, stride in bytes and box. The contiguous one is first, and one with no box ends them.
using Dimensions = long long[5][3];

/// Returns the driver's status. The `type` is a CUtensorMapDataType. A miss brings 128 or 256 B into L2.
inline int map_tensor(EncodeTensorMap encode, TensorMap& map, long long base, int type, bool swizzles,
                      const Dimensions& dimensions, int promotion_bytes = 128) {
  unsigned long long extents[5] = {}, strides[5] = {};
  unsigned box[5] = {}, dense[5] = {1, 1, 1, 1, 1}, rank = 0;
  for (; rank < 5 && dimensions[rank][2] > 0; ++rank)
    extents[rank] = dimensions[rank][0], strides[rank] = dimensions[rank][1], box[rank] = dimensions[rank][2];
  // The codes 1, 2 and 3 stand for rows of 32, 64 and 128 B.
  const int swizzle = swizzles ? 1 + static_cast<int>(box[0] * strides[0] / 64) : 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside its allocation.
  return encode(&map, type, rank, reinterpret_cast<void*>(base), extents, strides + 1, box, dense, 0, swizzle,
                promotion_bytes == 256 ? 3 : 2, 0);
}
// end generated host text
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace wsmodel
