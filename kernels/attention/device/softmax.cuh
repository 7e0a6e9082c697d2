// The running softmax of a lane's two rows, in powers of two. Nothing here synchronizes beyond a warp.

WSMODEL_DEVICE float exp2_of(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The same on the FMA units, to 1e-4: a cubic for the fraction, and the whole part added to its exponent.
WSMODEL_DEVICE float exp2_by_fma(float x) {
  constexpr float rounder = 12582912;
  x = fmaxf(x, -126);
  const float whole = x + rounder, f = x - (whole - rounder);
  const float p = fmaf(fmaf(fmaf(0.0551716f, f, 0.2426111f), f, 0.6932610f), f, 0.9999281f);
  return __int_as_float(__float_as_int(p) + (__float_as_int(whole) << 23));
}

// A lane's first or second row.
struct Row {
  bool exists;
  int head, token;  // Within the group and the sequence.
};

WSMODEL_DEVICE Row row_of(const Params& params, const Tile& tile, int band, int half) {
  const int row = threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4 + 8 * half;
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
  // What the totals that FP8 is promoted to were relative to.
  float totals_base[2] = {no_base, no_base};

  WSMODEL_DEVICE Softmax(const Params& params, const Tile& tile, int band) : scale_(params.scale) {
    if (fp8 && params.scale_q != nullptr) scale_ *= __ldg(params.scale_q);
    if (fp8 && params.scale_k != nullptr) scale_ *= __ldg(params.scale_k);
    // A scale of zero would turn a masked score into NaN.
    if (fp8) scale_ = fmaxf(scale_, 1e-30f);
    const auto keys_of = [&](int token) { return causal ? tile.keys_seen(token + 1, causal_align) : tile.keys; };
    open_keys_ = keys_of(tile.first_token + band * band_tokens);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Row row = row_of(params, tile, band, half);
      seen_[half] = row.exists ? keys_of(row.token) : 0;
    }
  }

  template <bool Early = false>
  WSMODEL_DEVICE void mask(Scores& scores, int step) const {
    if (Early && !(x & 4)) return;
    if ((step + 1) * tile_n <= open_keys_) return;
    const int lane_key = step * tile_n + threadIdx.x % 4 * 2;
    const int left[2] = {seen_[0] - lane_key, seen_[1] - lane_key};
#pragma unroll
    for (int i = 0; i < tile_n / 2; ++i)
      scores[i] = i / 4 * 8 + i % 2 < left[i / 2 % 2] ? scores[i] : __int_as_float(0xFF800000);
  }

  WSMODEL_DEVICE void look(const Scores& scores) {
    if (!(x & 4)) return;
    find_maxima(scores);
    moved_ = __any_sync(~0u, fmaf(most_[0], scale_, -base[0]) > 8 || fmaf(most_[1], scale_, -base[1]) > 8);
    if (moved_) move_bases();
  }

  WSMODEL_DEVICE void weigh_first(Weights& weights, Scores& scores) {
    find_maxima(scores);
    move_bases();
    exponentiate(weights, scores, sum);
  }

  // It tries the bases that the rows have, and moves them only if a weight comes out too large. So most steps
  // need neither a maximum nor a rescaled output. The result is the same, as the sum has the same base.
  WSMODEL_DEVICE void weigh(Weights& weights, Scores& scores, Output& output) {
    float added[2];
    exponentiate(weights, scores, added);
    if (x & 4) {
      if (moved_) rescale(output);
    } else if (__any_sync(~0u, overflows(weights, added, 0) | overflows(weights, added, 1))) {
      find_maxima(scores);
      move_bases();
      rescale(output);
      exponentiate(weights, scores, added);
    }
    sum[0] += added[0], sum[1] += added[1];
  }

 private:
  // The exponent of a row's largest weight when its base has just moved. FP8 has little range below that.
  static constexpr float fresh = fp8 ? 5 : 0;

  // Rows that do not exist may hold anything, and must not change how the others are rounded.
  WSMODEL_DEVICE bool overflows(const Weights& weights, const float (&added)[2], int half) const {
    if (!fp8) return (added[half] > 0x1p14f) & (seen_[half] > 0);
    // A byte of 256 or more carries into its sign.
    unsigned carries = 0;
#pragma unroll
    for (int slice = 0; slice < tile_n / 32; ++slice) {
      const uint4& w = weights[slice];
      carries |= ((half == 0 ? w.x : w.y) + 0x08080808) | ((half == 0 ? w.z : w.w) + 0x08080808);
    }
    return ((carries & 0x80808080) != 0) & (seen_[half] > 0);
  }

  WSMODEL_DEVICE void find_maxima(const Scores& scores) {
    float most[4] = {scores[0], scores[1], scores[2], scores[3]};
#pragma unroll
    for (int i = 4; i < tile_n / 2; ++i) most[i % 4] = fmaxf(most[i % 4], scores[i]);
    most_[0] = fmaxf(most[0], most[1]), most_[1] = fmaxf(most[2], most[3]);
  }

  WSMODEL_DEVICE void move_bases() {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float most = fmaxf(most_[half], __shfl_xor_sync(~0u, most_[half], 1));
      most = fmaxf(most, __shfl_xor_sync(~0u, most, 2));
      const float next = fmaxf(base[half], fmaf(most, scale_, -fresh));
      factor_[half] = exp2_of(base[half] - next);
      sum[half] *= factor_[half];
      base[half] = next;
    }
  }

  WSMODEL_DEVICE void rescale(Output& output) const {
#pragma unroll
    for (int i = 0; i < outputs; ++i) at(output, i) *= factor_[i / 2 % 2];
    settle(output);
  }

  // In FP8 a lane's four keys are not the neighbours that wgmma takes them for. `transpose` orders V to match.
  WSMODEL_DEVICE void exponentiate(Weights& weights, const Scores& scores, float (&added)[2]) const {
    constexpr int each = 16 / input_bytes;
#pragma unroll
    for (int slice = 0; slice < tile_n / 2 / each; ++slice) {
      float w[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        const int half = i / 2 % 2;
        const float e = fmaf(scores[slice * each + i], scale_, -base[half]);
        w[i] = (x & 16) && i % 8 == 7 ? exp2_by_fma(fminf(e, 126)) : exp2_of(e);
        added[half] = slice == 0 && i == 2 * half ? w[i] : added[half] + w[i];
      }
      weights[slice] = round_slice(w);
      settle(weights[slice]);
    }
  }

  float scale_;
  int open_keys_;  // That every row of the band sees.
  int seen_[2];
  bool moved_ = false;
  float most_[2], factor_[2] = {1, 1};
};
