// One wgmma, over 32 B of K. A slot holds A and then B, each as slabs of four such slices.
WSMODEL_DEVICE void multiply_slice(Band& sums, unsigned slot, int member, int band, int slice,
                                   bool accumulate) {
  constexpr bool first_transposed = swapped ? b_transposed : a_transposed;
  constexpr bool second_transposed = swapped ? a_transposed : b_transposed;
  constexpr int first_slab = (swapped ? b_bytes : a_bytes) / slabs;
  constexpr int second_slab = (swapped ? a_bytes : b_bytes) / slabs;
  const int first = (swapped ? a_bytes : 0) + (slabs > 1 ? slice / 4 * first_slab : 0) +
                    (band * team + member) * 64 * 128 + slice % 4 * (first_transposed ? 16 * 128 : 32);
  const int second = (swapped ? 0 : a_bytes) + (slabs > 1 ? slice / 4 * second_slab : 0) +
                     slice % 4 * (second_transposed ? 16 * 128 : 32);
  wgmma(sums, operand_descriptor<first_transposed>(slot, first),
        operand_descriptor<second_transposed>(slot, second), accumulate);
}

// The MMAs of a stage, with no synchronization.
WSMODEL_DEVICE void multiply(Accumulator& accumulator, unsigned slot, int member, bool accumulate) {
#pragma unroll
  for (int slice = 0; slice < 4 * slabs; ++slice) {
#pragma unroll
    for (int band = 0; band < bands; ++band)
      multiply_slice(accumulator[band], slot, member, band, slice, accumulate || slice > 0);
  }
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
