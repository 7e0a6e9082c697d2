// The running softmax of a lane's two rows, in powers of two. Nothing here synchronizes beyond a warp.

WSMODEL_DEVICE float sum_over_quad(float own) {
  own += __shfl_xor_sync(~0u, own, 1);
  return own + __shfl_xor_sync(~0u, own, 2);
}

// A lane's first or second row.
struct Row {
  bool exists;
  int head, token;  // Within the group and the sequence.
};

WSMODEL_DEVICE Row row_of(const Params& params, const Tile& tile, int band, int half) {
  const unsigned thread = thread_index();
  const int row = thread / 32 % 4 * 16 + thread % 32 / 4 + 8 * half;
  const int head = tile.first_head + row % packed_heads;
  const int token = tile.first_token + band * band_tokens + row / packed_heads;
  return {row < band_tokens * packed_heads && head < params.group && token < tile.queries, head, token};
}

class Softmax {
 public:
  // Below any real base, and finite, so that a row which has seen no key gets zeros and not NaN.
  static constexpr float no_base = -3e38f;

  // A weight is 2^(score * scale - base). Each lane of a row's quad sums its own.
  float base[2] = {no_base, no_base};
  float sum[2] = {0, 0};
  // What rounding to 16 bits has added to the weights that stood out. Unless the log-sum-exp needs `sum` to
  // be exact, it goes in there, which saves two registers.
  float excess[2] = {0, 0};
  // What the totals that FP8 is promoted to were relative to.
  float totals_base[2] = {no_base, no_base};

  WSMODEL_DEVICE Softmax(const Params& params, const Tile& tile, int band) : scale_(params.scale) {
    if (fp8 && params.scale_q != nullptr) scale_ *= *params.scale_q;
    if (fp8 && params.scale_k != nullptr) scale_ *= *params.scale_k;
    // A scale of zero would turn a masked score into NaN.
    if (fp8) scale_ = fmaxf(scale_, 1e-30f);
    const auto keys_of = [&](int token) {
      return causal ? tile.keys_seen(token + 1, causal_align) : tile.keys;
    };
    open_keys_ = keys_of(tile.first_token + band * band_tokens);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Row row = row_of(params, tile, band, half);
      seen_[half] = row.exists ? keys_of(row.token) : 0;
    }
  }

  // Its branch is also a line that the compiler moves no exponential across. See `interleaved`.
  WSMODEL_DEVICE void mask(Scores& scores, int first_key) const {
    if (first_key + block_keys <= open_keys_) return;
    const int lane_key = first_key + threadIdx.x % 4 * 2;
    const int left[2] = {seen_[0] - lane_key, seen_[1] - lane_key};
#pragma unroll
    for (int i = 0; i < block_keys / 2; ++i)
      scores[i] = i / 4 * 8 + i % 2 < left[i / 2 % 2] ? scores[i] : __int_as_float(0xFF800000);
  }

  // Of an item's first keys.
  WSMODEL_DEVICE void weigh_first(Weights& weights, const Scores& scores) {
    float factor[2], added[2];
    move_bases(scores, factor);
    exponentiate(weights, scores, added);
    add(added);
  }

  // It tries the bases that the rows have, and moves them only if a weight comes out too large. So most steps
  // need neither a maximum nor a rescaled output. The result is the same, as the sum has the same base.
  // `amend` must follow before these weights are multiplied.
  WSMODEL_DEVICE void weigh(Weights& weights, const Scores& scores) {
    exponentiate(weights, scores, added_);
    const auto usual = [&](int half) { return fminf(2 * sum[half] + 2, largest_sum); };
    is_unusual_ = any_exceeds(weights, added_, {usual(0), usual(1)});
    has_moved_ = false, factor_[0] = factor_[1] = 1;
    if (corrects_early) correct(weights, scores, [&] { has_moved_ = true; });
  }

  // No MMA may be adding to the output. The wait for that is the caller's, as a warpgroup must wait as a
  // whole, and only some of its warps rescale.
  WSMODEL_DEVICE void amend(Weights& weights, const Scores& scores, Output& output) {
    if (!corrects_early) correct(weights, scores, [&] { rescale(output); });
    if (corrects_early && has_moved_) rescale(output);
  }

  // Both at once, for pipeline files that have no step for `amend`.
  WSMODEL_DEVICE void weigh(Weights& weights, const Scores& scores, Output& output) {
    weigh(weights, scores);
    wait_for_mmas<0>();
    settle(output);
    amend(weights, scores, output);
  }

  // What a row's output is to be divided by.
  WSMODEL_DEVICE float divisor(int half) const {
    return sum_over_quad(keeps_excess ? sum[half] + excess[half] : sum[half]);
  }

  // An output that is multiplied by this can be divided by the plain sum, as merged parts are.
  WSMODEL_DEVICE float sum_over_divisor(int half) const {
    if (!keeps_excess) return 1;
    const float whole = sum_over_quad(sum[half]), rounded = divisor(half);
    return whole == rounded ? 1 : __fdividef(whole, rounded);
  }

  WSMODEL_DEVICE float log_sum_exp(int half) const {
    return (base[half] + __log2f(sum_over_quad(sum[half]))) * 0.69314718f;
  }

  // In FP8 the tensor core sums the weights, against columns of ones. It keeps too few bits to do so for
  // long.
  WSMODEL_DEVICE void collect_sums(Output& output) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float& whole_row = accumulator(output, output_width / 2 + 2 * half);
      sum[half] += whole_row / 4;
      whole_row = 0;
    }
    settle(output);
  }

 private:
  static constexpr bool keeps_excess = lse && !fp8;
  // The exponent of a row's largest weight when its base has just moved. FP8 has little range below that.
  static constexpr float fresh = fp8 ? 5 : 0;
  // Of a lane's weights in one block. FP16 holds four times as much.
  static constexpr float largest_sum = 0x1p14f;

  // Unless the exponentials are `interleaved` with the MMAs, ptxas would move the wait for those ahead of
  // them. A branch in between prevents that, and costs about 1%.
  static constexpr bool corrects_early = overlap && (pingpong || head_dim * input_bytes > 128);

  template <class OnMove>
  WSMODEL_DEVICE void correct(Weights& weights, const Scores& scores, const OnMove& on_move) {
    if (is_unusual_) {
      if (fp8 || any_exceeds(weights, added_, {largest_sum, largest_sum})) {
        move_bases(scores, factor_);
        on_move();
        exponentiate(weights, scores, added_);
      } else {
        note_rounding(weights, added_);
      }
    }
    add(added_);
  }

  WSMODEL_DEVICE void add(const float (&added)[2]) {
    if (!fp8) sum[0] += added[0], sum[1] += added[1];
  }

  // FP8 has no sums at hand, and its limit is that of its type.
  WSMODEL_DEVICE bool any_exceeds(const Weights& weights, const float (&added)[2],
                                  const float (&limit)[2]) const {
    const auto exceeds = [&](int half) {
      // Rows that do not exist may hold anything, and must not change how the others are rounded.
      return (fp8 ? saturates(weights, half) : added[half] > limit[half]) & (seen_[half] > 0);
    };
    return __any_sync(~0u, exceeds(0) | exceeds(1));
  }

  WSMODEL_DEVICE static bool saturates(const Weights& weights, int half) {
    // A byte that has saturated carries into its sign.
    unsigned carries = 0;
#pragma unroll
    for (int slice = 0; slice < block_keys / 32; ++slice) {
      const uint4& w = weights[slice];
      carries |= ((half == 0 ? w.x : w.y) + 0x02020202) | ((half == 0 ? w.z : w.w) + 0x02020202);
    }
    return (carries & 0x80808080) != 0;
  }

  // A row's largest weight is exactly 1 only if the base has moved to it. Otherwise its rounding would go
  // whole into an output that it dominates, so the divisor takes the same error.
  WSMODEL_DEVICE void note_rounding(const Weights& weights, const float (&added)[2]) {
    const auto both = [](unsigned pair) { return widen<dtype == 0>(pair) + widen<dtype == 0>(pair >> 16); };
    float change[2] = {-added[0], -added[1]};
#pragma unroll
    for (const uint4& w : weights) change[0] += both(w.x) + both(w.z), change[1] += both(w.y) + both(w.w);
    float(&total)[2] = keeps_excess ? excess : sum;
    total[0] += change[0], total[1] += change[1];
  }

  WSMODEL_DEVICE void rescale(Output& output) const {
#pragma unroll
    for (int i = 0; i < accumulators; ++i) accumulator(output, i) *= factor_[i / 2 % 2];
    settle(output);
  }

  WSMODEL_DEVICE void move_bases(const Scores& scores, float (&factor)[2]) {
    float chains[4] = {scores[0], scores[1], scores[2], scores[3]};
#pragma unroll
    for (int i = 4; i < block_keys / 2; ++i) chains[i % 4] = fmaxf(chains[i % 4], scores[i]);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float most = fmaxf(chains[2 * half], chains[2 * half + 1]);
      most = fmaxf(most, __shfl_xor_sync(~0u, most, 1));
      most = fmaxf(most, __shfl_xor_sync(~0u, most, 2));
      const float next = fmaxf(base[half], fmaf(most, scale_, -fresh));
      factor[half] = exp2_of(base[half] - next);
      sum[half] *= factor[half];
      if (keeps_excess) excess[half] *= factor[half];
      base[half] = next;
    }
  }

  // In FP8 a lane's four keys are not the neighbours that wgmma takes them for. `transpose` orders V to
  // match.
  WSMODEL_DEVICE void exponentiate(Weights& weights, const Scores& scores, float (&added)[2]) const {
    constexpr int each = 16 / input_bytes;
#pragma unroll
    for (int slice = 0; slice < block_keys / 2 / each; ++slice) {
      float w[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        const int half = i / 2 % 2;
        w[i] = exp2_of(fmaf(scores[slice * each + i], scale_, -base[half]));
        added[half] = slice == 0 && i == 2 * half ? w[i] : added[half] + w[i];
      }
      weights[slice] = round_slice(w);
      settle(weights[slice]);
    }
  }

  float scale_;
  int open_keys_;  // That every row of the band sees.
  int seen_[2];
  // From `weigh` to `amend`.
  bool is_unusual_, has_moved_;
  float added_[2], factor_[2];
};
