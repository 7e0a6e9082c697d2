// A MATH warpgroup's sums. Its band i is the tile's band i * team + member.
using Band = float[wide / 2];
using Accumulator = Band[bands];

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

// The first MMA ignores the registers, but before CUDA 12.9 ptxas serializes it unless they are written.
WSMODEL_DEVICE void prepare([[maybe_unused]] Accumulator& accumulator) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1209
  clear(accumulator);
  settle(accumulator);
#endif
}
