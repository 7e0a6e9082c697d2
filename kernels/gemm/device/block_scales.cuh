// FP8 with a scale for each slab of K: one for each row of A, and one for each 128 rows of B. They follow the
// operands in a slot, for each slab A's and then B's.

// A tile of B may straddle blocks, so it has a scale for each span of rows that cannot.
constexpr int span = least(128, b_tile_rows & -b_tile_rows), spans = b_tile_rows / span;
// cp.async has four words for each half of B. TMA moves 16 B at least, so it has four words for each span.
constexpr int slab_scale_bytes = 4 * (tile_m + 8), slab_run_bytes = 4 * (tile_m + 16);

WSMODEL_DEVICE const float* scales_of_a(const Params& params, const WorkItem& item, int block) {
  return params.scale_a + item.batch * params.stride_scale_a + block * params.scale_a_block_stride;
}

// `row` counts within a half of B.
WSMODEL_DEVICE const float* scales_of_b(const Params& params, const WorkItem& item, int half, int row) {
  return params.scale_b + item.batch * params.stride_scale_b +
         1LL * ((half * (params.n / 2) + row) / 128) * ceil_div(params.k, 128);
}

// Beyond K they become zeros, as the operands do.
WSMODEL_DEVICE void copy_scale(const Params& params, int block, unsigned destination, const void* source) {
  copy_async<4>(destination, static_cast<const char*>(source), block < ceil_div(params.k, 128) ? 4 : 0);
}

WSMODEL_DEVICE int within_k(const Params& params, int block) {
  return least(block, ceil_div(params.k, 128) - 1);
}

WSMODEL_DEVICE void copy_scales_of_a(const Params& params, const WorkItem& item, const RowIndices& indices,
                                     int block, unsigned destination, int warp) {
  const char* of_a = reinterpret_cast<const char*>(scales_of_a(params, item, within_k(params, block)));
  constexpr int run = rows_per_warp(tile_m);
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < run; i += 32) {
    const int row = warp * run + i + lane;
    if (i + lane >= run || row >= least(tile_m, end_row(params, item) - first_row(item))) continue;
    copy_scale(params, block, destination + 4 * row,
               row_address(of_a, gathered ? indices[i / 32] : first_row(item) + row, params.scale_a_pitch));
  }
}

WSMODEL_DEVICE void copy_scales(const Params& params, const WorkItem& item, const RowIndices& indices,
                                int block, unsigned destination, int warp) {
  copy_scales_of_a(params, item, indices, block, destination, warp);
  const int lane = threadIdx.x % 32, row = item.n * b_tile_rows + lane % 4 * span;
  if (warp > 0 || lane >= 4 * halves || lane % 4 >= spans || row >= params.n / halves) return;
  copy_scale(params, block, destination + 4 * (tile_m + lane),
             scales_of_b(params, item, lane / 4, row) + within_k(params, block));
}

WSMODEL_DEVICE void load_run(unsigned destination, const float* source, int bytes, unsigned barrier) {
  if (!elect_one()) return;
  asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          destination),
      "l"(source), "r"(bytes), "r"(barrier)
      : "memory");
}

// Whether floats that start there, and counts of them with these bits, make whole runs of 16 B.
WSMODEL_DEVICE bool are_in_runs(const float* first, unsigned counts) {
  return (static_cast<unsigned>(reinterpret_cast<size_t>(first)) / 4 | counts) % 4 == 0;
}

// cp.async holds up the MATH warps' own reads of shared memory, so it gets only what TMA cannot load. The
// warp's lanes arrive later, so the slot cannot be full before these bytes are expected.
WSMODEL_DEVICE void load_scales(const Params& params, const WorkItem& item, const RowIndices& indices,
                                int block, unsigned destination, int warp, unsigned barrier) {
  const int blocks = ceil_div(params.k, 128), rows = least(tile_m, end_row(params, item) - first_row(item));
  const bool are_adjacent = params.scale_a_pitch == 4 && block < blocks;
  if (!are_adjacent ||
      !are_in_runs(scales_of_a(params, item, 0), first_row(item) | rows | params.scale_a_block_stride)) {
    copy_scales_of_a(params, item, indices, block, destination, warp);
  } else if (warp == 0 && rows > 0) {
    load_run(destination, scales_of_a(params, item, block) + first_row(item), 4 * rows, barrier);
  }
  if (warp != dma_warps - 1) return;
#pragma unroll
  for (int i = 0; i < halves * spans; ++i) {
    const int row = item.n * b_tile_rows + i % spans * span;
    if (row >= params.n / halves) continue;
    const float* of_b = scales_of_b(params, item, i / spans, row);
    const unsigned run = destination + 4 * tile_m + 16 * i;
    if (block < blocks && are_in_runs(of_b, blocks)) {
      load_run(run, of_b + (block & -4), 16, barrier);
    } else if (threadIdx.x % 32 == 0) {
      copy_scale(params, block, run + 4 * (block & 3), of_b + within_k(params, block));
    }
  }
}

// Those of one band and slab. They are read before its MMAs are issued, so that the wait for those also shows
// that every warp has them.
class BlockScales {
 public:
  // Where `copy_scales` has put them.
  WSMODEL_DEVICE void read(unsigned slot, int member, int slab, int band) {
    const unsigned of_a = slot + a_bytes + b_bytes + slab * slab_scale_bytes;
    multiply_out<16, 4>(of_a, of_a + 4 * tile_m, member, band);
  }

  // Where `load_scales` has.
  WSMODEL_DEVICE void read_runs(unsigned slot, int member, int slab, int band, int block) {
    const unsigned of_a = slot + a_bytes + b_bytes + slab * slab_run_bytes;
    multiply_out<16 * spans, 16>(of_a, of_a + 4 * (tile_m + (block & 3)), member, band);
  }

  WSMODEL_DEVICE void promote(Band& total, const Band& recent) const {
#pragma unroll
    for (int i = 0; i < wide / 2; ++i)
      total[i] += recent[i] * factors_[swapped ? i / 4 * 2 + i % 2 : 2 * (i / 4 * 8 / span) + i / 2 % 2];
  }

 private:
  static constexpr int count = swapped ? wide / 4 : 2 * halves * spans;

  template <int HalfBytes, int SpanBytes>
  WSMODEL_DEVICE void multiply_out(unsigned of_a, unsigned of_b, int member, int band) {
    const int down = (band % out_bands * team + member) * 64, thread = threadIdx.x % 128;
    if constexpr (swapped) {
      const float common = load(of_b + band / out_bands * HalfBytes + down / span * SpanBytes);
#pragma unroll
      for (int i = 0; i < count; i += 2) {
        asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                     : "=f"(factors_[i]), "=f"(factors_[i + 1])
                     : "r"(of_a + 16 * i + thread % 4 * 8));
        factors_[i] *= common, factors_[i + 1] *= common;
      }
    } else {
#pragma unroll
      for (int i = 0; i < count; ++i) {
        factors_[i] = load(of_b + i / 2 / spans * HalfBytes + i / 2 % spans * SpanBytes);
        factors_[i] *= load(of_a + 4 * (down + thread / 32 * 16 + thread % 32 / 4 + i % 2 * 8));
      }
    }
  }

  WSMODEL_DEVICE static float load(unsigned address) {
    float value;
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(address));
    return value;
  }

  float factors_[count];
};
