// The MMAs of a step, and the instructions that make their weights. Nothing here synchronizes.

// A lane has two rows, 8 apart. Of each 8 columns, it holds two neighbours in one and then in the other.
using Scores = float[block_keys / 2];
using Output = float[output_parts][(output_width + ones) / 2];
// wgmma's first operand, in slices of 32 B.
using Queries = uint4[head_dim * input_bytes / 32];
using Weights = uint4[block_keys * input_bytes / 32];

// A lane's elements of O, and those together with its columns of ones.
constexpr int outputs = head_dim / 2, accumulators = value_columns / 2;

WSMODEL_DEVICE float& at(Output& output, int i) {
  return output[i / (output_width / 2)][i % (output_width / 2)];
}
WSMODEL_DEVICE float& accumulator(Output& output, int i) {
  return output[i / (accumulators / output_parts)][i % (accumulators / output_parts)];
}

// Read anew each time, so that nothing derived from it is kept in registers through the main loop.
WSMODEL_DEVICE unsigned thread_index() {
  unsigned index;
  asm volatile("mov.u32 %0, %tid.x;" : "=r"(index));
  return index;
}

// Keeps the compiler from moving work on these registers across a wait for MMAs.
WSMODEL_DEVICE void settle(Scores& scores) {
#pragma unroll
  for (int i = 0; i < block_keys / 2; ++i) asm volatile("" : "+f"(scores[i])::"memory");
}

WSMODEL_DEVICE void settle(Output& output) {
#pragma unroll
  for (int i = 0; i < accumulators; ++i) asm volatile("" : "+f"(accumulator(output, i))::"memory");
}

WSMODEL_DEVICE void settle(uint4& slice) {
  asm volatile("" : "+r"(slice.x), "+r"(slice.y), "+r"(slice.z), "+r"(slice.w)::"memory");
}

// What is derived from the tile after this is not worked out early and kept in registers.
WSMODEL_DEVICE void settle(Tile& tile) {
  asm volatile("" : "+r"(tile.sequence), "+r"(tile.kv_head), "+r"(tile.first_head), "+r"(tile.first_token));
  if (in_workspace) asm volatile("" : "+r"(tile.item.shared_tile), "+r"(tile.item.part));
}

WSMODEL_DEVICE void clear(Output& output) {
#pragma unroll
  for (int i = 0; i < accumulators; ++i) accumulator(output, i) = 0;
  settle(output);
}

// The strides are between blocks of 8 rows: along the summed index, or the other if that is contiguous, and
// across it.
template <int LeadingBytes, int StrideBytes, int SwizzleBytes>
WSMODEL_DEVICE unsigned long long descriptor(unsigned slot, unsigned offset) {
  constexpr unsigned long long swizzle = SwizzleBytes == 128 ? 1 : SwizzleBytes == 64 ? 2 : 0;
  return (slot / 16 % 0x4000 + (offset / 16 + (LeadingBytes / 16 << 16))) | (StrideBytes / 16ull << 32) |
         (swizzle << 62);
}

template <int Rows>
WSMODEL_DEVICE unsigned long long slice_of(unsigned slot, int slice, int row = 0) {
  constexpr int slices = slab_bytes / 32;
  return descriptor<16, 8 * slab_bytes, slab_bytes>(
      slot, (slice / slices * Rows + row) * slab_bytes + slice % slices * 32);
}

// Where the swizzle puts the 16 B at `byte` of a row.
template <int Rows>
WSMODEL_DEVICE unsigned swizzled(int row, int byte) {
  const int mask = slab_bytes == 128 ? row % 8 : row / 2 % 4;
  return (byte / slab_bytes * Rows + row) * slab_bytes + (byte % slab_bytes / 16 ^ mask) * 16;
}

WSMODEL_DEVICE void fetch_queries(Queries& queries, unsigned band) {
  const int lane = threadIdx.x % 32, row = threadIdx.x / 32 % 4 * 16 + lane % 16;
#pragma unroll
  for (int slice = 0; slice < head_dim * input_bytes / 32; ++slice) {
    queries[slice] = load_matrices<false>(band + swizzled<64>(row, slice * 32 + lane / 16 * 16));
    settle(queries[slice]);
  }
}

WSMODEL_DEVICE uint4 operand(const Queries& queries, int slice, unsigned /*slot*/) { return queries[slice]; }
// The slot adds nothing. It keeps the compiler from holding every slice's address in a register between
// steps.
WSMODEL_DEVICE unsigned long long operand(unsigned band, int slice, unsigned slot) {
  return slice_of<64>(band + (slot >> 31), slice);
}

// From registers, or from a band in shared memory.
template <class Source>
WSMODEL_DEVICE void multiply_keys(Scores& scores, const Source& queries, unsigned slot, int block) {
#pragma unroll
  for (int slice = 0; slice < head_dim * input_bytes / 32; ++slice)
    wgmma_keys(scores, operand(queries, slice, slot), slice_of<tile_n>(slot, slice, block * block_keys),
               slice > 0);
}

WSMODEL_DEVICE void multiply_values(Output& output, const Weights& weights, unsigned slot, int block) {
  constexpr int slices = block_keys * input_bytes / 32;
#pragma unroll
  for (int slice = block * slices; slice < (block + 1) * slices; ++slice) {
#pragma unroll
    for (int part = 0; part < output_parts; ++part) {
      // FP8 is laid out by `transpose`.
      const unsigned long long values =
          fp8 ? descriptor<16 * value_columns, 128, 0>(
                    slot, 16 * (2 * slice * value_columns + part * (output_width + ones)))
              : descriptor<tile_n * 128, 1024, 128>(slot, slice * 16 * 128);
      wgmma_values(output[part], weights[slice % slices], values, true);
    }
  }
}

WSMODEL_DEVICE float exp2_of(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

WSMODEL_DEVICE unsigned fp16_pair_of(unsigned short e4m3_pair) {
  unsigned pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(e4m3_pair));
  return pair;
}

// Of the lower byte.
WSMODEL_DEVICE float widen_e4m3(unsigned short bits) { return widen<false>(fp16_pair_of(bits)); }

WSMODEL_DEVICE unsigned round_quad(float a, float b, float c, float d) {
  unsigned packed;
  asm("{.reg .b16 low, high;"
      " cvt.rn.satfinite.e4m3x2.f32 low, %2, %1; cvt.rn.satfinite.e4m3x2.f32 high, %4, %3;"
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 8
      // With the shorter form below, these releases serialize the MMAs of an overlapped kernel.
      " .reg .b32 l, h; cvt.u32.u16 l, low; cvt.u32.u16 h, high; prmt.b32 %0, l, h, 0x5410;}"
#else
      " mov.b32 %0, {low, high};}"
#endif
      : "=r"(packed)
      : "f"(a), "f"(b), "f"(c), "f"(d));
  return packed;
}

WSMODEL_DEVICE uint4 round_slice(const float (&w)[16]) {
  return {round_quad(w[0], w[1], w[4], w[5]), round_quad(w[2], w[3], w[6], w[7]),
          round_quad(w[8], w[9], w[12], w[13]), round_quad(w[10], w[11], w[14], w[15])};
}

WSMODEL_DEVICE uint4 round_slice(const float (&w)[8]) {
  constexpr bool bf16 = dtype == 0;
  return {round_pair<bf16>(w[0], w[1]), round_pair<bf16>(w[2], w[3]), round_pair<bf16>(w[4], w[5]),
          round_pair<bf16>(w[6], w[7])};
}
