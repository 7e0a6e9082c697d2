#pragma once

/// Takes cuTensorMapEncodeTiled's arguments, and writes them into the map.
template <class Map>
int stand_in_encode(Map* map, int type, unsigned rank, void* base, const unsigned long long* extents,
                    const unsigned long long* strides, const unsigned* box, const unsigned* element_strides,
                    int interleave, int swizzle, int promotion, int fill) {
  auto* const words = reinterpret_cast<unsigned long long*>(map);
  words[0] = reinterpret_cast<unsigned long long>(base);
  words[1] = type | rank << 4 | interleave << 8 | swizzle << 12 | promotion << 16 | fill << 20;
  for (unsigned i = 0; i < rank; ++i) {
    words[2 + i] = extents[i] << 16 | element_strides[i] << 12 | box[i];
    words[8 + i] = i == 0 ? 0 : strides[i - 1];
  }
  return 0;
}
