// The running softmax of a lane's two rows, in powers of two. Nothing here synchronizes beyond a warp.

WSMODEL_DEVICE float exp2_of(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Which of the band's rows a lane's first or second is.
WSMODEL_DEVICE int row_in_band(int half) { return threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4 + 8 * half; }

class Softmax {
 public:
  // Below any real base, and finite, so that a row which has seen no key gets zeros and not NaN.
  static constexpr float no_base = -3e38f;

  // A weight is 2^(score * scale - base). Each lane of a row's quad sums its own.
  float base[2] = {no_base, no_base};
  float sum[2] = {0, 0};
  // What the totals that FP8 is promoted to were relative to.
  float totals_base[2] = {no_base, no_base};

  WSMODEL_DEVICE Softmax(const Params& params, const Tile& tile, int band) : scale_(params.scale) {
    if (fp8 && params.scale_q != nullptr) scale_ *= __ldg(params.scale_q);
    if (fp8 && params.scale_k != nullptr) scale_ *= __ldg(params.scale_k);
    // A scale of zero would turn a masked score into NaN.
    if (fp8) scale_ = fmaxf(scale_, 1e-30f);
    const int first = tile.first_token + band * band_tokens;
    open_keys_ = causal ? params.scheduler.keys_seen(tile, first + 1) : tile.keys;
#pragma unroll
    for (int half = 0; half < 2; ++half)
      seen_[half] = causal ? params.scheduler.keys_seen(tile, first + row_in_band(half) / packed_heads + 1) : tile.keys;
  }

  // A row's base moves only when a weight would outgrow `ceiling`. Most steps then need neither the quad's
  // maximum nor a rescaled output, and the result is the same, as the sum has the same base.
  template <bool First>
  WSMODEL_DEVICE void weigh(Scores& scores, int step) {
    if ((step + 1) * tile_n > open_keys_) mask(scores, step * tile_n);
    float most[4] = {scores[0], scores[1], scores[2], scores[3]};
#pragma unroll
    for (int i = 4; i < tile_n / 2; ++i) most[i % 4] = fmaxf(most[i % 4], scores[i]);
    const float first = fmaxf(most[0], most[1]), second = fmaxf(most[2], most[3]);
    moved_ = First || (x & 1) || __any_sync(~0u, outgrows(first, 0) || outgrows(second, 1));
    if (moved_) move_base(first, 0), move_base(second, 1);
#pragma unroll
    for (int i = 0; i < tile_n / 2; ++i) {
      scores[i] = exp2_of(fmaf(scores[i], scale_, -base[i / 2 % 2]));
      sum[i / 2 % 2] += scores[i];
    }
    if constexpr (overlap) settle(scores);
  }

  template <bool Early>
  WSMODEL_DEVICE void rescale(Output& output) const {
    if (Early != (overlap && (x & 2) == 0)) return;
    if (moved_) {
      if (Early) wait_for_mmas<0>(), settle(output);
#pragma unroll
      for (int i = 0; i < outputs; ++i) at(output, i) *= factor_[i / 2 % 2];
      settle(output);
    }
  }

 private:
  // The exponent of a row's largest weight when its base has just moved, and the most that any may have.
  // FP8 has little range, and so uses the top of it.
  static constexpr float fresh = fp8 ? 6 : 0, ceiling = fp8 ? 8.75f : 8;

  WSMODEL_DEVICE bool outgrows(float score, int half) const { return fmaf(score, scale_, -base[half]) > ceiling; }

  WSMODEL_DEVICE void move_base(float most, int half) {
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 1));
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 2));
    const float next = outgrows(most, half) ? fmaf(most, scale_, -fresh) : base[half];
    factor_[half] = exp2_of(base[half] - next);
    sum[half] *= factor_[half];
    base[half] = next;
  }

  WSMODEL_DEVICE void mask(Scores& scores, int first_key) const {
    const int lane_key = first_key + threadIdx.x % 4 * 2;
    const int left[2] = {seen_[0] - lane_key, seen_[1] - lane_key};
#pragma unroll
    for (int i = 0; i < tile_n / 2; ++i)
      scores[i] = i / 4 * 8 + i % 2 < left[i / 2 % 2] ? scores[i] : __int_as_float(0xFF800000);
  }

  float scale_;
  int open_keys_;  // That every row of the band sees.
  int seen_[2];
  bool moved_ = false;
  float factor_[2] = {1, 1};
};
