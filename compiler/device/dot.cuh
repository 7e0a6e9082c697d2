// Dots. Nothing here synchronizes.

// wgmma's first operand in registers, which is in the layout of its sums.
template <class T, class R, class C>
struct Fragments {
  unsigned words[R::count / 2][C::count / 4][4];

  WSMODEL_DEVICE void put(At first, const Run<T, 2>& pair) {
    words[first.i / 2][first.j / 4][first.j % 4 + first.i % 2] = pair.words[0];
  }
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

// Reads a shared tile in the layout of wgmma's sums, four pairs at once where ldmatrix can.
template <class R, class C, class Box>
struct PairReader {
  Box box;
  uint4 matrices[R::count / 2];

  WSMODEL_DEVICE Run<typename Box::Element, 2> get(At first) {
    if constexpr (Box::size == 2 && C::width % 16 == 0 && !R::is_padded && !C::is_padded) {
      uint4& own = matrices[first.i / 2];
      const int lane = threadIdx.x % 32, which = first.j % 4 + first.i % 2;
      const int top = R::part(team_thread()) * 16 + first.i / 2 * R::band_step;
      const int left = C::part(team_thread()) * C::width + first.lead;
      if (which == 0) own = load_matrices<false>(box.address(top + lane % 16, left + lane / 16 * 8));
      return {which == 0 ? own.x : which == 1 ? own.y : which == 2 ? own.z : own.w};
    } else {
      return box.template get<2>(first.exists(), first.row, first.column);
    }
  }
};
