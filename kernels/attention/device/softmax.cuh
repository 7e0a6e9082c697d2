// The running softmax of a lane's two rows, in powers of two. Nothing here synchronizes beyond a warp.

class Softmax {
 public:
  // No score is lower, and it is finite, so that a row which has seen no key gets zeros and not NaN.
  static constexpr float no_base = -0x1.fffffep127f;

  // A weight is 2^((score - base) * scale + fresh). A base is one of the row's scores, as a scaled one would
  // be rounded, and a huge one by more than the weights' whole range.
  float base[2];
  // Each lane of a row's quad sums its own weights.
  float sum[2] = {0, 0};
  // What the totals that FP8 is promoted to were relative to.
  float totals_base[2] = {no_base, no_base};

  WSMODEL_DEVICE Softmax(const Params& params, const Tile& tile, int band)
      : params_(params), tile_(tile), band_(band), scale_(params.scale) {
    if (fp8 && params.scale_q != nullptr) scale_ *= *params.scale_q;
    if (fp8 && params.scale_k != nullptr) scale_ *= *params.scale_k;
    // A scale of zero would turn a masked score into NaN.
    if (fp8) scale_ = fmaxf(scale_, 1e-30f);
    const auto keys_of = [&](int token) {
      // It gives the window's start too, so it may lie beyond the last key.
      if (window > 0) return tile.diagonal(token + 1, causal_align);
      return causal ? tile.keys_seen(token + 1, causal_align) : tile.keys;
    };
    open_keys_ = keys_of(tile.first_token + band * band_tokens);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Row row = row_of(params, tile, band, half);
      seen_[half] = row.exists ? keys_of(row.token) : 0;
      if (window > 0 && (tile.keys == 0 || seen_[half] - window >= tile.keys)) seen_[half] = 0;
      base[half] = has_keys(half) ? no_base : 0;
    }
  }

  // Its branch is also a line that the compiler moves no exponential across. See `interleaved`.
  WSMODEL_DEVICE void mask(Scores& scores, int first_key) {
    first_key_ = first_key = key_in_turn(tile_, first_key);
    if (window > 0 && first_key - open_keys_ < band_tokens - 1 - window) mask_before_window(scores);
    if (first_key + block_keys <= existing(open_keys_)) return;
    const int lane_key = first_key + threadIdx.x % 4 * 2;
    const int left[2] = {existing(seen_[0]) - lane_key, existing(seen_[1]) - lane_key};
#pragma unroll
    for (int i = 0; i < block_keys / 2; ++i)
      scores[i] = i / 4 * 8 + i % 2 < left[i / 2 % 2] ? scores[i] : masked();
  }

  // Of an item's first keys.
  WSMODEL_DEVICE void weigh_first(Weights& weights, Scores& scores) {
    const Peaks peaks = survey(scores);
    base[0] = fmaxf(base[0], peaks.top[0]), base[1] = fmaxf(base[1], peaks.top[1]);
    exponentiate_exactly(weights, scores);
    add_to_sums();
  }

  // It tries the bases that the rows have, and moves them only if the weights come out too large or too
  // small. So most steps need neither a maximum nor a rescaled output. The result is the same, as the sum has
  // the same base. `amend` must follow before these weights are multiplied.
  WSMODEL_DEVICE void weigh(Weights& weights, Scores& scores) {
    const float offsets[2] = {offset(0), offset(1)};
    exponentiate(weights, scores, [&](float score, int half) { return fmaf(score, scale_, offsets[half]); });
    const auto is_unusual = [&](int half) { return is_off(weights, half) | is_faint(weights, half); };
    is_unusual_ = __any_sync(~0u, is_unusual(0) | is_unusual(1) | totals_are_due());
    has_moved_ = false, factor_[0] = factor_[1] = 1;
    if (corrects_early && is_unusual_) correct(weights, scores, [&] { has_moved_ = true; });
  }

  // No MMA may be adding to the output. The wait for that is the caller's, as a warpgroup must wait as a
  // whole, and only some of its warps rescale. The next MMAs wait for this, so most steps pass just one
  // branch.
  WSMODEL_DEVICE void amend(Weights& weights, Scores& scores, Output& output) {
    if (is_unusual_) {
      if (!corrects_early) correct(weights, scores, [&] { rescale(output); });
      if (corrects_early && has_moved_) rescale(output);
      if (totals_are_due()) take_totals(output);
    }
    add_to_sums();
  }

  // Brings back what the steps have set aside. It goes ahead of any use of the output or the sums.
  WSMODEL_DEVICE void finish(Output& output) {
    if (!fp8 && !totals_.are_empty()) {
#pragma unroll
      for (int half = 0; half < 2; ++half) totals_.give_back(stash(half), half, output, sum[half]);
    }
#pragma unroll 1
    for (; fp8 && sinks_.count > 0; --sinks_.count) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Sinks::Sink sink = Sinks::listed(stash(half), sinks_.count - 1, has_keys(half));
        const float kept = move_base(half, fmaxf(base[half], sink.score));
        const float weight = unit * ratio(sink.score, base[half]);
        Sinks::add(params_, tile_, sink, half, kept, weight, output);
        sum[half] += weight / 4;
      }
    }
  }

  // What turns weights that are relative to one base into those of another.
  WSMODEL_DEVICE float ratio(float from, float to) const { return exp2_of((from - to) * scale_); }

  // What a row's output is to be divided by.
  WSMODEL_DEVICE float divisor(int half) const { return sum_over_quad(sum[half]); }

  WSMODEL_DEVICE float log_sum_exp(float row_base, float row_sum) const {
    constexpr float ln2 = 0.69314718f;
    return fmaf(row_base, scale_ * ln2, (__log2f(row_sum) - fresh) * ln2);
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
  // FP8 and FP16 have few exponents, so their bases follow the scores far down as well as up.
  static constexpr bool is_narrow = dtype != 0;
  // The exponent of a row's largest weight when its base has just moved, and that weight.
  static constexpr int fresh = fp8 ? 5 : is_narrow ? 7 : 0;
  static constexpr float unit = 1 << fresh;
  // How many powers of two below that a block's largest weight may be, before the rest lose their precision.
  static constexpr int reach = fp8 ? 8 : 16;
  // Beyond this, a scaled score's rounding shows in its weight: in FP8 that of wgmma, and else that of
  // `offset`.
  static constexpr float largest_plain = fp8 ? 32 : 1024;

  // A 16-bit weight that towers over its row must be exact, or its rounding would add to that of O. Sums show
  // one at no cost, if they are of runs so short that equal weights stay below `heavy`.
  static constexpr int longest_run = 16;
  static constexpr float heavy = (longest_run + 1) * unit;

  // Unless the exponentials are `interleaved` with the MMAs, ptxas would move the wait for those ahead of
  // them. A branch in between prevents that, and costs about 1%.
  static constexpr bool corrects_early = overlap && (pingpong || head_dim * input_bytes > 128);

  // Rows that do not exist may hold anything, and must not change how the others are rounded.
  WSMODEL_DEVICE bool has_keys(int half) const { return seen_[half] > 0; }

  WSMODEL_DEVICE int existing(int keys) const {
    return window > 0 && causal_align ? least(keys, tile_.keys) : keys;
  }

  WSMODEL_DEVICE void mask_before_window(Scores& scores) const {
    const int lane_key = first_key_ + threadIdx.x % 4 * 2;
    const auto hidden_of = [&](int half) {
      return has_keys(half) ? seen_[half] - window - lane_key : block_keys;
    };
    const int hidden[2] = {hidden_of(0), hidden_of(1)};
#pragma unroll
    for (int i = 0; i < block_keys / 2; ++i)
      scores[i] = i / 4 * 8 + i % 2 < hidden[i / 2 % 2] ? masked() : scores[i];
  }

  WSMODEL_DEVICE Stash stash(int half) const { return {params_, tile_, band_, half}; }

  // With this, an exponent takes one multiply-add.
  WSMODEL_DEVICE float offset(int half) const { return fmaf(base[half], -scale_, fresh); }

  template <class OnMove>
  WSMODEL_DEVICE void correct(Weights& weights, Scores& scores, const OnMove& on_move) {
    const auto must_move = [&](int half) {
      return is_off(weights, half) | (is_narrow && sum_over_quad(is_faint(weights, half)) == 4);
    };
    if (__any_sync(~0u, must_move(0) | must_move(1))) {
      move_bases(scores);
      on_move();
      exponentiate_exactly(weights, scores);
    }
  }

  WSMODEL_DEVICE bool totals_are_due() const {
    return !fp8 && (window == 0 || first_key_ >= block_keys) &&
           (first_key_ & (Totals::keys_between - 1)) < block_keys;
  }

  WSMODEL_DEVICE void take_totals(Output& output) {
#pragma unroll
    for (int half = 0; half < 2; ++half) totals_.take(stash(half), half, has_keys(half), output, sum[half]);
    settle(output);
  }

  WSMODEL_DEVICE void add_to_sums() {
    if (!fp8) sum[0] += added_[0], sum[1] += added_[1];
  }

  // Whether the base or the lane's new weights are too large. In FP8 they are when they saturate. In 16 bits
  // they are when a run is heavy, or when they could be about half of the row's sum.
  WSMODEL_DEVICE bool is_off(const Weights& weights, int half) const {
    const bool is_large = fp8 ? (bits_of(weights, half) & 0x80808080) != 0
                              : is_heavy_[half] | (added_[half] > 2.5f * sum[half] + unit / 4);
    return (is_large | (fabsf(offset(half)) > largest_plain)) & has_keys(half);
  }

  // Whether all the lane's new weights are out of `reach`.
  WSMODEL_DEVICE bool is_faint(const Weights& weights, int half) const {
    const bool is_small =
        fp8 ? (bits_of(weights, half) & 0xE0E0E0E0) == 0 : added_[half] < unit / (2 << reach);
    return is_narrow & is_small & (seen_[half] > first_key_) &
           (window == 0 || seen_[half] - window < first_key_ + block_keys);
  }

  // FP8 has no sums at hand. Here a byte that has saturated carries into its sign, and one within `reach`
  // sets one of the next two bits.
  WSMODEL_DEVICE static unsigned bits_of(const Weights& weights, int half) {
    unsigned bits = 0;
#pragma unroll
    for (const uint4& w : weights)
      bits |= ((half == 0 ? w.x : w.y) + 0x02020202) | ((half == 0 ? w.z : w.w) + 0x02020202);
    return bits;
  }

  WSMODEL_DEVICE void rescale(Output& output) const {
#pragma unroll
    for (int i = 0; i < accumulators; ++i) accumulator(output, i) *= factor_[i / 2 % 2];
    settle(output);
  }

  // In FP8 it first mends the scores: large ones are multiplied again, and sinks are taken out.
  WSMODEL_DEVICE Peaks survey(Scores& scores) {
    Peaks peaks;
    [[maybe_unused]] bool is_rescored = false;
    bool has_changed;
#pragma unroll 1
    do {
      peaks = peaks_of(scores);
      const auto is_large = [&](int half) {
        return (fabsf(peaks.top[half] * scale_) > largest_plain) & (seen_[half] > first_key_);
      };
      has_changed = fp8 && !is_rescored && __any_sync(~0u, is_large(0) | is_large(1));
      if (has_changed) {
        rescore(params_, tile_, band_, first_key_, scores);
        is_rescored = true;
      } else {
        has_changed = fp8 && take_sinks(scores, peaks);
      }
    } while (has_changed);
    return peaks;
  }

  // At most one from each row. Returns whether there was any.
  WSMODEL_DEVICE bool take_sinks(Scores& scores, const Peaks& peaks) {
    const int keys[2] = {seen_[0] - first_key_, seen_[1] - first_key_};
    bool is_found[2];
    if (!sinks_.find(scores, peaks, __fdividef(reach, scale_), keys, is_found)) return false;
#pragma unroll
    for (int half = 0; half < 2; ++half)
      sinks_.take(stash(half), half, has_keys(half), scores, is_found[half] ? peaks.top[half] : masked(),
                  first_key_);
    ++sinks_.count;
    return true;
  }

  WSMODEL_DEVICE void move_bases(Scores& scores) {
    const Peaks peaks = survey(scores);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float top = peaks.top[half];
      const bool falls = may_fall(half, (base[half] - top) * scale_);
      factor_[half] = move_base(half, falls ? top : fmaxf(base[half], top));
    }
    if (!fp8) totals_.rescale(factor_);
  }

  // The sums grow by as much as the base falls. Keys that would take them near overflow are too light to
  // count. In 16 bits it also falls to a weight that is a quarter of the sum, which is then exact.
  WSMODEL_DEVICE bool may_fall(int half, float drop) {
    // FP8's sum lags behind its output, and may still be zero. A trace in it shows how much that has grown.
    const float share = fp8 ? fmaxf(sum[half], 0x1p-12f) : sum[half] + totals_.share(half);
    const float grown = drop + __log2f(sum_over_quad(share));
    const bool falls = (is_narrow & (drop > reach) & (grown < 80)) | (!fp8 & (grown < fresh + 2));
    if (fp8 && falls) sum[half] = share;
    return falls;
  }

  // Returns what the output is to be multiplied by.
  WSMODEL_DEVICE float move_base(int half, float next) {
    const float factor = ratio(base[half], next);
    sum[half] *= factor;
    base[half] = next;
    return factor;
  }

  WSMODEL_DEVICE void exponentiate_exactly(Weights& weights, const Scores& scores) {
    exponentiate(weights, scores,
                 [&](float score, int half) { return fmaf(score - base[half], scale_, fresh); });
    // The quad shares these weights, so that each lane's sum stays near a quarter of the row's.
    if (!fp8) added_[0] = sum_over_quad(added_[0]) / 4, added_[1] = sum_over_quad(added_[1]) / 4;
  }

  // In FP8 a lane's four keys are not the neighbours that wgmma takes them for. `transpose` orders V to
  // match.
  template <class Exponent>
  WSMODEL_DEVICE void exponentiate(Weights& weights, const Scores& scores, const Exponent& exponent) {
    constexpr int each = 16 / input_bytes, slices = block_keys / 2 / each;
    constexpr int runs = (block_keys / 4 - 1) / longest_run + 1, run_slices = (slices - 1) / runs + 1;
    float run[2];
    is_heavy_[0] = is_heavy_[1] = false;
#pragma unroll
    for (int slice = 0; slice < slices; ++slice) {
      float w[each];
#pragma unroll
      for (int i = 0; i < each; ++i) {
        const int half = i / 2 % 2;
        w[i] = exp2_of(exponent(scores[slice * each + i], half));
        run[half] = slice % run_slices == 0 && i == 2 * half ? w[i] : run[half] + w[i];
      }
      weights[slice] = round_slice(w);
      settle(weights[slice]);
      if ((slice + 1) % run_slices != 0 && slice + 1 < slices) continue;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        added_[half] = slice < run_slices ? run[half] : added_[half] + run[half];
        is_heavy_[half] |= run[half] > heavy;
      }
    }
  }

  const Params& params_;
  const Tile& tile_;
  int band_;
  float scale_;
  int open_keys_;  // That every row of the band sees.
  int seen_[2];
  Totals totals_;
  Sinks sinks_;
  // From `mask` or `weigh` to `amend`.
  int first_key_ = 0x7FFFFFFF;  // Past every key, for pipeline files that do not mask.
  bool is_unusual_, has_moved_, is_heavy_[2];
  float added_[2], factor_[2];
};
