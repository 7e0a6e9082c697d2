// From accumulators to D. Nothing here synchronizes.
//
// A lane's part of a fragment of 16 x 8 sums: two neighbours across, and the two 8 rows down from them.
// `down` and `across` are wgmma's directions, which are D's the other way round if the operands are swapped.
struct Quad {
  float value[4];
};

// `half` picks SwiGLU's gate or up. As a team's bands alternate, a warpgroup has both for each of its
// outputs.
WSMODEL_DEVICE Quad quad_of(const Accumulator& accumulator, int band, int group, int half) {
  const float* sums =
      &accumulator[band + (swapped ? half * out_bands : 0)][4 * group + (swapped ? 0 : half * out_wide / 2)];
  return {{sums[0], sums[1], sums[2], sums[3]}};
}

constexpr bool reads_per_output = bias || beta || scale_a == per_row || scale_b == per_row;

class Epilogue {
 public:
  // Problems of a batch may have scales of their own, so only the first one's are read ahead.
  WSMODEL_DEVICE explicit Epilogue(const Params& params)
      : params_(&params), factor_(finishes ? common_factor(params, 0) : 1) {}

  WSMODEL_DEVICE void locate(const WorkItem& item, int member) {
    if (!finishes && stores_by_tma && !in_cluster) return;
    if (finishes && item.batch != batch_) factor_ = common_factor(*params_, item.batch);
    batch_ = item.batch;
    top_ = (swapped ? item.n * out_tall : first_row(item)) + member * 64;
    left_ = swapped ? first_row(item) : item.n * out_wide;
    if (grouped) group_end_ = item.end_row, member_ = member;
    lane_left_ = left_ + threadIdx.x % 4 * 2;
    one_ = next_one_ = 1;
  }

  // Brings what the tile's outputs read into L2 while its main loop runs.
  WSMODEL_DEVICE void prefetch() const {
    const int top = grouped ? top_ - member_ * 64 : top_ / out_tall * out_tall;
    const int first_row = swapped ? left_ : top, first_column = swapped ? top : left_;
    const int rows = least(tile_m, end_row() - first_row);
    const int columns = least(b_tile_rows, params_->n / halves - first_column);
    const int thread = threadIdx.x % 128;
    const auto touch = [](const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); };
    if (scale_a == per_row && !gathered && thread * 8 < rows)
      touch(params_->scale_a + batch_ * params_->stride_scale_a + first_row + thread * 8);
    for (int half = 0; half < halves; ++half) {
      const int column = half * (params_->n / 2) + first_column;
      if (thread * 8 < columns) {
        if (scale_b == per_row)
          touch(params_->scale_b + batch_ * params_->stride_scale_b + column + thread * 8);
        if (bias) touch(params_->bias + 1LL * (column + thread * 8) * output_bytes);
      }
      if constexpr (beta) {
        const int addend_rows = params_->beta != 0 ? rows : 0;
#pragma unroll 1
        for (int row = thread / 8; row < addend_rows; row += 16) {
#pragma unroll 1
          for (int i = thread % 8 * 32; i < columns; i += 256)
            touch(element_of(params_->c, batch_, first_row + row, column + i));
        }
      }
    }
  }

  // The same, less what the compiler knows of it: each column's address, kept for every band, would spill.
  WSMODEL_DEVICE Epilogue anew() const {
    Epilogue same = *this;
    if (reads_per_output || !stores_by_tma) same.lane_left_ = afresh(lane_left_);
    return same;
  }

  // Left to itself, ptxas starts activations until it has no register left, and at times spills. So those of
  // the store after the next wait for this one's values, and for a shuffle, which no barrier is moved past.
  WSMODEL_DEVICE void pace(Epilogue& copy, uint2 first, uint2 second) {
    const int zero = afresh(first.x & first.y & second.x & second.y & params_->m >> 31);
    copy.one_ = one_ = next_one_;
    next_one_ = __int_as_float(__float_as_int(1) | zero);
  }

  WSMODEL_DEVICE bool has_group(int group) const {
    return left_ + group * 8 < (swapped ? end_row() : params_->n / halves);
  }

  // The outputs of a fragment. `strip` is which 16 rows of its band it lies in.
  WSMODEL_DEVICE Quad outputs(const Quad& sums, const Quad& up_sums, int band, int strip, int group) const {
    Quad result;
    const Place corner = corner_of(band, strip, group);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // Outputs beyond the edge are never stored, so they may read their neighbours' scales and addends.
      const Place at = place(corner, i);
      result.value[i] = finish(*params_, factor_, sums.value[i], up_sums.value[i], batch_,
                               least(at.row, end_row() - 1), least(at.column, params_->n / halves - 1), one_);
    }
    return result;
  }

  WSMODEL_DEVICE Quad outputs(const Accumulator& accumulator, int band, int group) const {
    return outputs(quad_of(accumulator, band, group, 0), quad_of(accumulator, band, group, gated), band,
                   threadIdx.x / 32 % 4, group);
  }

  WSMODEL_DEVICE void write(const Quad& quad, int band, int strip, int group) const {
    constexpr bool in_pairs = !swapped && d_align >= 2 * output_bytes;
    const Place corner = corner_of(band, strip, group);
    char* first = element_of(params_->d, batch_, corner.row, corner.column);
#pragma unroll
    for (int i = 0; i < 4; i += in_pairs ? 2 : 1) {
      const Place offset = place({0, 0}, i);
      if (corner.row + offset.row >= end_row() || corner.column + offset.column >= params_->n / halves)
        continue;
      char* address = first + offset.row * params_->d.pitch + offset.column * output_bytes;
      if constexpr (!in_pairs) {
        store_element(address, quad.value[i]);
      } else if constexpr (output_bytes == 4) {
        *reinterpret_cast<float2*>(address) = {quad.value[i], quad.value[i + 1]};
      } else {
        *reinterpret_cast<unsigned*>(address) = round_pair<output_is_bf16>(quad.value[i], quad.value[i + 1]);
      }
    }
  }

 private:
  struct Place {
    int row, column;
  };
  WSMODEL_DEVICE int end_row() const { return grouped ? group_end_ : params_->m; }
  WSMODEL_DEVICE Place corner_of(int band, int strip, int group) const {
    const int lane = threadIdx.x % 32;
    const int down = top_ + band * team * 64 + strip * 16 + lane / 4;
    const int across = lane_left_ + group * 8;
    return swapped ? Place{across, down} : Place{down, across};
  }
  WSMODEL_DEVICE static Place place(Place corner, int i) {
    return {corner.row + (swapped ? i % 2 : i / 2 * 8), corner.column + (swapped ? i / 2 * 8 : i % 2)};
  }

  const Params* params_;
  float factor_, one_ = 1, next_one_ = 1;
  int batch_ = 0, top_ = 0, left_ = 0, lane_left_ = 0, group_end_ = 0, member_ = 0;
};

WSMODEL_DEVICE void store_band(const Epilogue& epilogue, const Accumulator& accumulator, int band) {
#pragma unroll
  for (int first = 0; first < out_wide / 8; first += 4) {
    // The branch also keeps the compiler from working out every address of the band at once.
    if (!epilogue.has_group(first)) break;
    const Epilogue chunk = epilogue.anew();
#pragma unroll
    for (int group = first; group < least(first + 4, out_wide / 8); ++group)
      chunk.write(chunk.outputs(accumulator, band, group), band, threadIdx.x / 32 % 4, group);
  }
  // Lanes part ways at the edges. Unless they meet again, the next item's state takes a register in each.
  __syncwarp();
}

// A lane's part of a fragment of 16 x 8 outputs, as two pairs of neighbours.
WSMODEL_DEVICE uint2 round_quad(const float* x) {
  return {round_pair<output_is_bf16>(x[0], x[1]), round_pair<output_is_bf16>(x[2], x[3])};
}

// Writes `Width` outputs across a band as a TMA box. One whose rows are 128 B is swizzled, which avoids bank
// conflicts. Lanes 8i to 8i + 7 give stmatrix the rows of its matrix i, which it transposes if need be.
template <int Width>
WSMODEL_DEVICE void stage_chunk(Epilogue& located, const Accumulator& accumulator, int band, int chunk,
                                unsigned slot) {
  [[maybe_unused]] Epilogue epilogue = located.anew();
  const int lane = threadIdx.x % 32, strip = threadIdx.x / 32 % 4;
#pragma unroll
  for (int group = 0; group < Width / 8; group += 2) {
    // A whole chunk's reads of C at once would spill.
    if (beta && group > 0 && group % (4 / halves) == 0) __syncwarp(), epilogue = located.anew();
    const int down = 2 * strip + lane / 8 % 2, across = group + lane / 16;  // In units of 8.
    const int row = 8 * (swapped ? across : down) + lane % 8;
    const unsigned address = swapped       ? slot + row * 128 + (down ^ lane % 8) * 16
                             : Width == 64 ? slot + row * 128 + (across ^ lane % 8) * 16
                                           : slot + row * Width * 2 + across * 16;
    const auto rounded = [&](int which) {
      return finishes ? round_quad(epilogue.outputs(accumulator, band, chunk * 8 + which).value)
                      : round_quad(&accumulator[band][4 * (chunk * 8 + which)]);
    };
    if (Width % 16 == 0 || group + 1 < Width / 8) {
      const uint2 first = rounded(group), second = rounded(group + 1);
      store_matrices<swapped>(address, first, second);
      if (activation > relu) located.pace(epilogue, first, second);
    } else {
      store_matrices<swapped>(address, rounded(group));
    }
  }
}
