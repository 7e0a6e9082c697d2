// FP8 with a scale for each slab of K: one for each row of A, and one for each 128 rows of B. They follow the
// operands in a slot, for each slab A's and then four words for each half of B.

// A tile of B may straddle blocks, so it has a scale for each span of rows that cannot.
constexpr int span = least(128, b_tile_rows & -b_tile_rows), spans = b_tile_rows / span;
constexpr int slab_scale_bytes = 4 * (tile_m + 8);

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

WSMODEL_DEVICE void copy_scales_of_b(const Params& params, const WorkItem& item, int block,
                                     unsigned destination) {
  const int lane = threadIdx.x % 32, row = item.n * b_tile_rows + lane % 4 * span;
  if (lane >= 4 * halves || lane % 4 >= spans || row >= params.n / halves) return;
  copy_scale(params, block, destination + 4 * (tile_m + lane),
             scales_of_b(params, item, lane / 4, row) + within_k(params, block));
}

WSMODEL_DEVICE void copy_scales(const Params& params, const WorkItem& item, const RowIndices& indices,
                                int block, unsigned destination, int warp) {
  copy_scales_of_a(params, item, indices, block, destination, warp);
  if (warp == 0) copy_scales_of_b(params, item, block, destination);
}

// TMA moves 16 B at least, so a tile's lone scale of B comes with its neighbours along K. This is its place.
WSMODEL_DEVICE int word_in_run(int block) { return halves * spans == 1 ? block & 3 : 0; }

// cp.async slows the MATH warps, so it gets only the scales that do not lie in runs of 16 B. A step has no
// time to work out addresses, so those are kept from one to the next.
class ScaleRuns {
 public:
  WSMODEL_DEVICE void load(const Params& params, const WorkItem& item, const RowIndices& indices, int block,
                           unsigned destination, int warp, unsigned barrier) {
    if (block == item.first_step * slabs) locate(params, item, block);
    const bool exists = block * 128 < params.k;
    if (a_bytes_ == 0 || !exists) {
      copy_scales_of_a(params, item, indices, block, destination, warp);
    } else if (warp == 0) {
      load_run(destination, of_a_, a_bytes_, barrier);
      of_a_ += params.scale_a_block_stride;
    }
    if (warp != dma_warps - 1) return;
    if (halves * spans > 1 || of_b_ == nullptr || !exists) {
      copy_scales_of_b(params, item, block, destination + 4 * word_in_run(block));
    } else {
      load_run(destination + 4 * tile_m, of_b_ + (block & -4), 16, barrier);
    }
  }

 private:
  WSMODEL_DEVICE void locate(const Params& params, const WorkItem& item, int block) {
    const int rows = least(tile_m, end_row(params, item) - first_row(item)), row = item.n * b_tile_rows;
    of_a_ = scales_of_a(params, item, block) + first_row(item);
    const bool is_a_in_runs =
        params.scale_a_pitch == 4 && are_in_runs(of_a_, rows | params.scale_a_block_stride);
    a_bytes_ = is_a_in_runs ? 4 * greatest(0, rows) : 0;
    of_b_ = scales_of_b(params, item, 0, row);
    if (row >= params.n || !are_in_runs(of_b_, ceil_div(params.k, 128))) of_b_ = nullptr;
  }

  // Whether floats that start there, and counts of them with these bits, make whole runs.
  WSMODEL_DEVICE static bool are_in_runs(const float* first, unsigned counts) {
    return (static_cast<unsigned>(reinterpret_cast<size_t>(first)) / 4 | counts) % 4 == 0;
  }

  // The warp's lanes arrive later, so the slot cannot be full before these bytes are expected.
  WSMODEL_DEVICE static void load_run(unsigned destination, const float* source, int bytes,
                                      unsigned barrier) {
    if (!elect_one()) return;
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            destination),
        "l"(source), "r"(bytes), "r"(barrier)
        : "memory");
  }

  const float *of_a_ = nullptr, *of_b_ = nullptr;
  int a_bytes_ = 0;
};

// Those of one band and slab. They are read before its MMAs are issued, so that the wait for those also shows
// that every warp has them.
class BlockScales {
 public:
  WSMODEL_DEVICE void read(unsigned slot, int member, int slab, int band, int word = 0) {
    const unsigned of_a = slot + a_bytes + b_bytes + slab * slab_scale_bytes,
                   of_b = of_a + 4 * (tile_m + word);
    const int down = (band % out_bands * team + member) * 64, thread = threadIdx.x % 128;
    if constexpr (swapped) {
      const float common = load(of_b + band / out_bands * 16 + down / span * 4);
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
        factors_[i] = load(of_b + i / 2 / spans * 16 + i / 2 % spans * 4);
        factors_[i] *= load(of_a + 4 * (down + thread / 32 * 16 + thread % 32 / 4 + i % 2 * 8));
      }
    }
  }

  WSMODEL_DEVICE void promote(Band& total, const Band& recent) const {
#pragma unroll
    for (int i = 0; i < wide / 2; ++i)
      total[i] += recent[i] * factors_[swapped ? i / 4 * 2 + i % 2 : 2 * (i / 4 * 8 / span) + i / 2 % 2];
  }

 private:
  static constexpr int count = swapped ? wide / 4 : 2 * halves * spans;

  WSMODEL_DEVICE static float load(unsigned address) {
    float value;
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(address));
    return value;
  }

  float factors_[count];
};
