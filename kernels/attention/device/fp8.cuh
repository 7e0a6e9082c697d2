// What only FP8 needs: V's transpose, and sums that are promoted to fp32. Nothing here synchronizes.

// The transpose has no swizzle. It is blocks of 8 columns of V by 16 keys, all of one 16 keys together.
// ldmatrix moves pairs of bytes, so of each 16 columns the even ones come first, which `write_rows` undoes.
// A block's keys come out in the order in which `round_slice` packs them.
WSMODEL_DEVICE void transpose(unsigned from, unsigned to) {
  constexpr int pieces = head_dim / 32, units = tile_n / 16 * pieces;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32 % 4;
  const int piece = warp % pieces, first_block = warp / pieces;
  to += (first_block * value_columns + piece * 32 + lane) * 16;
  // The next units are in flight while one is stored.
  constexpr int ahead = 2;
  uint4 loaded[ahead];
#pragma unroll
  for (int i = -ahead; i < units / 4; ++i) {
    const uint4 m = loaded[(i + ahead) % ahead];
    if (const int next = 4 * (i + ahead); next < units) {
      loaded[(i + ahead) % ahead] = load_matrices<true>(
          from +
          swizzled<tile_n>(first_block * 16 + lane % 16, (next % pieces + piece) * 32 + lane / 16 * 16) +
          next / pieces * 16 * slab_bytes);
    }
    if (i < 0) continue;
    store_matrices<false>(
        to + (4 * i / pieces * value_columns + 4 * i % pieces / 4 * (output_width + ones)) * 16,
        {__byte_perm(m.x, m.y, 0x6420), __byte_perm(m.x, m.y, 0x7531)},
        {__byte_perm(m.z, m.w, 0x6420), __byte_perm(m.z, m.w, 0x7531)});
  }
}

// After each wgmma's columns, in both slots of the ring.
WSMODEL_DEVICE void write_ones(unsigned slots) {
  constexpr unsigned four_ones = 0x38383838;
  constexpr int groups = tile_n / 16 * output_parts;
  for (int i = threadIdx.x % 128; i < 2 * groups * ones; i += 128) {
    const int group = i / 8;
    asm volatile("st.shared.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(
                     slots + group / groups * transposed_bytes +
                     (group % groups * (output_width + ones) + output_width + i % 8) * 16),
                 "r"(four_ones));
  }
}

WSMODEL_DEVICE unsigned total_address(unsigned totals, int quad) {
  return totals + (quad * 128 + threadIdx.x % 128) * 16;
}

WSMODEL_DEVICE void add_totals(Output& output, const Softmax& softmax, unsigned totals) {
  const float factor[2] = {softmax.ratio(softmax.totals_base[0], softmax.base[0]),
                           softmax.ratio(softmax.totals_base[1], softmax.base[1])};
#pragma unroll
  for (int i = 0; i < outputs; i += 4) {
    float total[4];
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(total[0]), "=f"(total[1]), "=f"(total[2]), "=f"(total[3])
                 : "r"(total_address(totals, i / 4)));
#pragma unroll
    for (int j = 0; j < 4; ++j) at(output, i + j) += total[j] * factor[j / 2];
  }
}

WSMODEL_DEVICE void promote(Output& output, Softmax& softmax, unsigned totals, bool has_totals) {
  if (has_totals) add_totals(output, softmax, totals);
#pragma unroll
  for (int i = 0; i < outputs; i += 4) {
    asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(total_address(totals, i / 4)),
                 "f"(at(output, i)), "f"(at(output, i + 1)), "f"(at(output, i + 2)), "f"(at(output, i + 3)));
  }
  softmax.totals_base[0] = softmax.base[0], softmax.totals_base[1] = softmax.base[1];
  clear(output);
}
