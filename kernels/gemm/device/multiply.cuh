// The MMAs of a stage. Nothing here synchronizes.

// Band i of a warpgroup is the tile's band i * team + member, so that under SwiGLU its first half of the
// bands meets its second half element by element.
using Band = float[wide / 2];
using Accumulator = Band[bands];

// One wgmma, over 32 B of K. A slot holds A and then B, each as slabs of four such slices.
WSMODEL_DEVICE void multiply_slice(Band& sums, unsigned slot, int member, int band, int slice,
                                   bool accumulate) {
  constexpr bool first_transposed = swapped ? b_transposed : a_transposed;
  constexpr bool second_transposed = swapped ? a_transposed : b_transposed;
  constexpr int first_slab = (swapped ? b_bytes : a_bytes) / slabs;
  constexpr int second_slab = (swapped ? a_bytes : b_bytes) / slabs;
  const int first = (swapped ? a_bytes : 0) + slice / 4 * first_slab + (band * team + member) * 64 * 128 +
                    slice % 4 * (first_transposed ? 16 * 128 : 32);
  const int second =
      (swapped ? 0 : a_bytes) + slice / 4 * second_slab + slice % 4 * (second_transposed ? 16 * 128 : 32);
  wgmma(sums, operand_descriptor<first_transposed>(slot, first),
        operand_descriptor<second_transposed>(slot, second), accumulate);
}

WSMODEL_DEVICE void multiply(Accumulator& accumulator, unsigned slot, int member, bool accumulate) {
#pragma unroll
  for (int slice = 0; slice < 4 * slabs; ++slice) {
#pragma unroll
    for (int band = 0; band < bands; ++band)
      multiply_slice(accumulator[band], slot, member, band, slice, accumulate || slice > 0);
  }
}

// Keeps the compiler from reading sums ahead of the wait for their MMAs.
WSMODEL_DEVICE void settle(Band& sums) {
#pragma unroll
  for (int i = 0; i < wide / 2; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

WSMODEL_DEVICE void settle(Accumulator& accumulator) {
#pragma unroll
  for (int band = 0; band < bands; ++band) settle(accumulator[band]);
}

// Negative zero is the one value that changes no sum, not even a zero's sign.
WSMODEL_DEVICE void clear(Accumulator& accumulator) {
#pragma unroll
  for (int i = 0; i < bands * wide / 2; ++i) accumulator[i / (wide / 2)][i % (wide / 2)] = -0.0f;
}

// The first MMA ignores what the registers hold. But before CUDA 12.9, ptxas serializes the MMAs unless they
// have been written.
WSMODEL_DEVICE void prepare([[maybe_unused]] Accumulator& accumulator) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1209
  clear(accumulator);
  settle(accumulator);
#endif
}

// The tensor core keeps only about 14 bits of an FP8 sum, so promotion starts each slab's afresh.
WSMODEL_DEVICE void multiply_band(Band& recent, unsigned slot, int member, int slab, int band) {
#pragma unroll
  for (int slice = 0; slice < 4; ++slice)
    multiply_slice(recent, slot, member, band, 4 * slab + slice, slice > 0);
}

WSMODEL_DEVICE void promote(Band& total, const Band& recent) {
#pragma unroll
  for (int i = 0; i < wide / 2; ++i) total[i] += recent[i];
}
