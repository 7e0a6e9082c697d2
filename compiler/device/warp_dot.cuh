// Dots that each warp makes for its own rows. Four lanes stand side by side, in either layout. The order of K
// and of N is free, so each lane uses the columns that it has, and picks the second operand to match.

template <class T>
WSMODEL_DEVICE void mma(float& d0, float& d1, float& d2, float& d3, const unsigned (&a)[4],
                        const unsigned (&b)[2]) {
#define WSMODEL_MMA(depth, type)                                             \
  asm("mma.sync.aligned.m16n8k" depth ".row.col.f32." type "." type          \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(d0), "+f"(d1), "+f"(d2), "+f"(d3)                               \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (Same<T, float>::value) WSMODEL_MMA("8", "tf32");
  if constexpr (Same<T, bf16>::value) WSMODEL_MMA("16", "bf16");
  if constexpr (Same<T, fp16>::value) WSMODEL_MMA("16", "f16");
}

template <bool IsKInner, class Sums, class A, class B>
WSMODEL_DEVICE void multiply_in_warp(Sums& sums, A& a, B b) {
  using T = typename B::Element;
  using K = typename A::ColumnAxis;
  using N = typename Sums::ColumnAxis;
  constexpr int in_word = 4 / sizeof(T), rows = Sums::RowAxis::count;
  const unsigned lane = threadIdx.x % 32;
  const auto a_word = [&](int i, int j) {
    return i < rows ? Run<T, in_word>::of([&](int k) { return a({i, j + k}); }).words[0] : 0;
  };
  const auto b_word = [&](int n, int j) {
    if constexpr (IsKInner) {
      return b.template get<K::run>(true, n, K::index(lane, j - j % K::run)).words[j % K::run / in_word];
    } else {
      return joined<T, in_word>([&](int k) { return b.template get<1>(true, K::index(lane, j + k), n); })
          .words[0];
    }
  };
#pragma unroll
  for (int j = 0; j < K::count; j += 2 * in_word) {
#pragma unroll
    for (int column = 0; column < N::count; column += 2) {
      const int n = N::index(lane / 8, column) + lane / 4 % 2;
      const unsigned second[2] = {b_word(n, j), b_word(n, j + in_word)};
#pragma unroll
      for (int i = 0; i < rows; i += 2) {
        const unsigned first[4] = {a_word(i, j), a_word(i + 1, j), a_word(i, j + in_word),
                                   a_word(i + 1, j + in_word)};
        float unused[2] = {};
        mma<T>(sums({i, column}), sums({i, column + 1}), i + 1 < rows ? sums({i + 1, column}) : unused[0],
               i + 1 < rows ? sums({i + 1, column + 1}) : unused[1], first, second);
      }
    }
  }
}

// In fp32, by plain products. The four lanes lend their part of K in turn.
template <bool IsKInner, class Sums, class A, class B>
WSMODEL_DEVICE void multiply_exactly(Sums& sums, A& a, B b) {
  using R = typename Sums::RowAxis;
  using K = typename A::ColumnAxis;
  using N = typename Sums::ColumnAxis;
  const unsigned lane = threadIdx.x % 32;
#pragma unroll 1
  for (unsigned lender = 0; lender < 4; ++lender) {
#pragma unroll
    for (int j = 0; j < K::count; ++j) {
      float factors[R::count];
#pragma unroll
      for (int i = 0; i < R::count; ++i) factors[i] = __shfl_sync(~0u, a({i, j}), lane / 4 * 4 + lender);
      for_each<R, N>([&](At at) {
        const float other =
            IsKInner ? b.template get<K::run>(true, N::index(lane, at.j), K::index(lender, j - j % K::run))
                           .get(j % K::run)
                     : b.template get<N::run>(true, K::index(lender, j), N::index(lane, at.j - at.j % N::run))
                           .get(at.j % N::run);
        sums(at) = fma(factors[at.i], other, sums(at));
      });
    }
  }
}
