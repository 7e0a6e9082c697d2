// GEMM's register-level work. Nothing here synchronizes.

// A warpgroup owns `bands` bands of 64 rows.
using Accumulator = float[bands][tile_n / 2];

// A slot holds A and then B, each as slabs of 64 columns.
WSMODEL_DEVICE void multiply(Accumulator& accumulator, unsigned slot, int warpgroup, bool accumulate) {
  const auto a = operand_descriptor(slot + warpgroup * bands * 64 * 128);
  const auto b = operand_descriptor(slot + a_bytes);
#pragma unroll
  for (int k = 0; k < tile_k; k += 16) {
#pragma unroll
    for (int band = 0; band < bands; ++band) {
      // A descriptor counts its address in units of 16 B.
      const int a_offset = ((k / 64 * tile_m + band * 64) * 128 + k % 64 * 2) / 16;
      const int b_offset = (k / 64 * tile_n * 128 + k % 64 * 2) / 16;
      wgmma(accumulator[band], a + a_offset, b + b_offset, accumulate || k > 0);
    }
  }
}

// Keeps the compiler from reading the accumulators ahead of the wait for their MMAs.
WSMODEL_DEVICE void settle(Accumulator& accumulator) {
#pragma unroll
  for (int band = 0; band < bands; ++band) {
#pragma unroll
    for (int i = 0; i < tile_n / 2; ++i) asm volatile("" : "+f"(accumulator[band][i])::"memory");
  }
}

WSMODEL_DEVICE unsigned round_pair(const float* pair) {
  unsigned packed;
  if constexpr (output_is_bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(pair[0]), "f"(pair[1]));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(packed) : "f"(pair[0]), "f"(pair[1]));
  }
  return packed;
}

// Writes `Columns` columns of a band as a TMA box. A box of 64 is swizzled, which avoids bank conflicts.
template <int Columns>
WSMODEL_DEVICE void stage_chunk(const float (&band)[tile_n / 2], int chunk, unsigned slot) {
  const int lane = threadIdx.x % 32;
  const int row = threadIdx.x / 32 % 4 * 16 + lane % 16;
  const int swizzle = Columns == 64 ? row % 8 : 0;
#pragma unroll
  for (int column = 0; column < Columns; column += 16) {
    const float* values = &band[(chunk * 64 + column) / 2];
    const unsigned address = slot + row * Columns * 2 + ((column / 8 + lane / 16) ^ swizzle) * 16;
    if (column + 16 <= Columns) {
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                   "r"(round_pair(values)), "r"(round_pair(values + 2)), "r"(round_pair(values + 4)),
                   "r"(round_pair(values + 6))
                   : "memory");
    } else {
      asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(address),
                   "r"(round_pair(values)), "r"(round_pair(values + 2))
                   : "memory");
    }
  }
}
