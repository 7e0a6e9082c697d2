// Tiles in shared memory. The inner dimension is the contiguous one.

// A row is cut into slabs of `Slab` bytes, and each slab's rows lie together, swizzled as TMA and wgmma have
// them. Without slabs, the rows follow each other, `Gap` bytes apart and twice that after every eighth. A
// slice has only this CTA's columns.
template <class T, int Outer, int Inner, int Slab, int PaddedOuter = Outer, bool IsSlice = false, int Gap = 0>
struct Shared {
  using Element = T;
  static constexpr int outer = Outer, inner = Inner, size = sizeof(T), slab = Slab,
                       slab_step = PaddedOuter * Slab;
  static constexpr int pitch = ceil_div(Inner * size, 16) * 16 + Gap;
  unsigned base;

  WSMODEL_DEVICE unsigned address(unsigned row, unsigned column) const {
    if constexpr (IsSlice) column %= Inner;
    if constexpr (Slab == 0) {
      return base + row * pitch + row / 8 * Gap + column * size;
    } else {
      const unsigned byte = column * size, mask = row / (128 / Slab) % (Slab / 16);
      return base + row * Slab + (byte % Slab ^ mask * 16) + byte / Slab * slab_step;
    }
  }
  WSMODEL_DEVICE char* pointer(unsigned row, unsigned column) const {
    return static_cast<char*>(__cvta_shared_to_generic(address(row, column)));
  }

  // The column is a multiple of `Count`.
  template <int Count>
  WSMODEL_DEVICE Run<T, Count> get(bool exists, int row, int column) const {
    constexpr int bytes = Count * size;
    if constexpr (Inner % Count != 0 || bytes > 16) {
      constexpr int step = Inner % Count != 0 ? 1 : 16 / size;
      return joined<T, Count>([&](int k) {
        return one_of(get<step>(exists && column + k < Inner, row, column + k / step * step), k % step);
      });
    } else {
      const char* const from = pointer(exists ? row : 0, exists ? column : 0);
      if constexpr (bytes >= 4) {
        struct alignas(bytes) Aligned : Run<T, Count> {};
        return *reinterpret_cast<const Aligned*>(from);
      } else {
        return {*reinterpret_cast<const typename Pick<bytes == 2, u16, u8>::Type*>(from)};
      }
    }
  }

  // A run of the tile's rows, or with `Down` of its columns.
  template <bool Down, int Count>
  WSMODEL_DEVICE void put(At first, const Run<T, Count>& run) const {
    if constexpr (!Down && Inner % Count == 0) {
      if (first.exists() && first.owns) put_words<Count * size>(pointer(first.row, first.column), run.words);
    } else {
      for_run<Count>(first, [&](At at) {
        char* const to = Down ? pointer(at.column, at.row) : pointer(at.row, at.column);
        if (at.exists() && at.owns) put_words<size>(to, one_of(run, at.j - first.j).words);
      });
    }
  }

  // wgmma's descriptor of a slice of 32 B along K, from row `first + more` of M or N on.
  template <bool IsTransposed>
  WSMODEL_DEVICE u64 operand(int first, int more, int slice) const {
    const auto start_of = [](unsigned index) {
      return IsTransposed ? index * size / Slab * slab_step : index * Slab;
    };
    const unsigned offset =
        start_of(more) +
        (IsTransposed ? slice * 16 * Slab : slice * 32 / Slab * slab_step + slice * 32 % Slab);
    constexpr u64 swizzle = Slab == 128 ? 1 : Slab == 64 ? 2 : 3, eight_rows = 8 * Slab / 16;
    constexpr unsigned leading = IsTransposed ? slab_step / 16 : 1;
    return ((base + start_of(first)) / 16 % 0x4000 + (offset / 16 + (leading << 16))) | eight_rows << 32 |
           swizzle << 62;
  }
};

// Each element becomes the combination of those up to it in its row, or else in its column.
template <bool IsAlongRows, bool IsReversed, class Box, class Combine>
WSMODEL_DEVICE void scan(Box box, const Combine& combine) {
  using T = typename Box::Element;
  constexpr int length = IsAlongRows ? Box::inner : Box::outer, lines = IsAlongRows ? Box::outer : Box::inner;
  constexpr int lanes = IsAlongRows ? 32 : 1;
  const int lane = team_thread() % lanes;
#pragma unroll 2
  for (int line = team_thread() / lanes; line < lines; line += team_threads / lanes) {
    T before = {};
#pragma unroll 32
    for (int first = 0; first < length; first += lanes) {
      const int place = lesser(first + lane, length - 1), index = IsReversed ? length - 1 - place : place;
      T* const own = reinterpret_cast<T*>(IsAlongRows ? box.pointer(line, index) : box.pointer(index, line));
      T value = first + lane < length ? *own : T();
#pragma unroll
      for (int distance = 1; distance < least(lanes, length); distance *= 2) {
        const T other = __shfl_sync(~0u, value, (lane - distance) & 31);
        if (lane >= distance) value = combine(other, value);
      }
      if (first > 0) value = combine(before, value);
      if (first + lane < length) *own = value;
      before = IsAlongRows ? __shfl_sync(~0u, value, 31) : value;
    }
  }
}
