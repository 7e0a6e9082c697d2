// Dots. Nothing here synchronizes.

// wgmma's first operand in registers, which is in the layout of its sums.
template <class T, class R, class C>
struct Fragments {
  unsigned words[R::count / 2][C::count / 4][4];

  WSMODEL_DEVICE void put(At first, const Run<T, 2>& pair) {
    words[first.i / 2][first.j / 4][first.j % 4 + first.i % 2] = pair.words[0];
  }
  WSMODEL_DEVICE Run<T, 2> get(At at) const {
    return {words[at.i / 2][at.j / 4][at.j % 4 / 2 * 2 + at.i % 2]};
  }
  WSMODEL_DEVICE float operator()(At at) const { return get(at).get(at.j % 2); }
  template <bool IsTransposed>
  WSMODEL_DEVICE uint4 operand(int /*first*/, int more, int slice) const {
    const unsigned* w = words[more / R::band_step][slice];
    return {w[0], w[1], w[2], w[3]};
  }
};

// These keep the compiler from moving work on the registers across the issue of an MMA, or the wait for it.
template <class R, class C>
WSMODEL_DEVICE void settle(Tile<float, R, C>& sums) {
  for_each<R, C>([&](At at) { asm volatile("" : "+f"(sums(at))::"memory"); });
}
template <class T, class R, class C>
WSMODEL_DEVICE void settle(Fragments<T, R, C>& fragments) {
  for_runs<R, C>([&](At at) {
    asm volatile("" : "+r"(fragments.words[at.i / 2][at.j / 4][at.j % 4 + at.i % 2])::"memory");
  });
}

// A dot that starts from zero ignores what its registers hold, which then need not be kept for it.
template <class Sums>
WSMODEL_DEVICE void forget(Sums& sums) {
  for_each<typename Sums::RowAxis, typename Sums::ColumnAxis>([&](At at) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1209
    // Before CUDA 12.9, ptxas serializes the MMAs unless they have been written.
    sums(at) = 0;
#else
    asm volatile("" : "=f"(sums(at)));
#endif
  });
}

// `member` is the warpgroup's number in its team.
template <auto Mma, int Slices, bool IsATransposed, bool IsBTransposed, class Sums, class A, class B>
WSMODEL_DEVICE void multiply(Sums& sums, const A& a, const B& b, int member, bool adds) {
  const int first_row = member / column_warpgroups * 64,
            first_column = member % column_warpgroups * Sums::ColumnAxis::width;
  begin_mmas();
#pragma unroll
  for (int slice = 0; slice < Slices; ++slice) {
#pragma unroll
    for (int band = 0; band < Sums::bands; ++band)
      Mma(sums.data[band],
          a.template operand<IsATransposed>(first_row, band * Sums::RowAxis::band_step, slice),
          b.template operand<IsBTransposed>(first_column, 0, slice), adds || slice > 0);
  }
  commit_mmas();
}

// Whether ldmatrix and stmatrix can move four pairs at once, in the layout of wgmma's sums.
template <class R, class C, class Box>
constexpr bool moves_matrices = Box::size == 2 && C::width % 16 == 0 && !R::is_padded && !C::is_padded;

// The row that this lane names for them. With `Down`, the tile's inner dimension runs down the rows.
template <class R, class C, bool Down, class Box>
WSMODEL_DEVICE unsigned row_of_matrices(Box box, At at) {
  const int lane = threadIdx.x % 32, top = R::part(team_thread()) * 16 + at.i / 2 * R::band_step;
  const int left = C::part(team_thread()) * C::width + at.j / 4 * 16 + lane / 16 * 8;
  return Down ? box.address(left + lane % 8, top + lane % 16 / 8 * 8) : box.address(top + lane % 16, left);
}

template <class R, class C, bool Down, class Box>
struct PairWriter {
  Box box;
  unsigned words[R::count / 2][4];

  WSMODEL_DEVICE void put(At first, const Run<typename Box::Element, 2>& pair) {
    if constexpr (moves_matrices<R, C, Box>) {
      unsigned* const w = words[first.i / 2];
      const int which = first.j % 4 + first.i % 2;
      w[which] = pair.words[0];
      if (which == 3)
        store_matrices<Down>(row_of_matrices<R, C, Down>(box, first), {w[0], w[1]}, {w[2], w[3]});
    } else {
      box.template put<Down>(first, pair);
    }
  }
};

template <class R, class C, class Box>
struct PairReader {
  Box box;
  uint4 matrices[R::count / 2];

  WSMODEL_DEVICE Run<typename Box::Element, 2> get(At first) {
    if constexpr (moves_matrices<R, C, Box>) {
      uint4& own = matrices[first.i / 2];
      const int which = first.j % 4 + first.i % 2;
      if (which == 0) own = load_matrices<false>(row_of_matrices<R, C, false>(box, first));
      return {which == 0 ? own.x : which == 1 ? own.y : which == 2 ? own.z : own.w};
    } else {
      return box.template get<2>(first.exists(), first.row, first.column);
    }
  }
};
