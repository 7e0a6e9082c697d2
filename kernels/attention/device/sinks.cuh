// Keys that tower over the rest of their block, in FP8. Nothing here synchronizes beyond a warp.
//
// Beside such a key's weight the others would underflow, and beside its product the tensor core would drop
// theirs. So it is taken out of the scores and listed, and joins the output in fp32 after the last step.

// Of each row's scores in one block.
struct Peaks {
  float top[2];
  // In FP8, the lowest top of eight groups of keys. A few sinks, or a run of them, leave it where it was.
  float bulk[2];
};

WSMODEL_DEVICE Peaks peaks_of(const Scores& scores) {
  constexpr int each = block_keys / 4;
  Peaks peaks;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float early[2] = {scores[2 * half], scores[2 * half + 1]}, late = scores[each + 2 * half];
#pragma unroll
    for (int i = 1; i < each / 2; ++i) {
      const int index = i / 2 * 4 + 2 * half + i % 2;
      if (i > 1) early[i % 2] = fmaxf(early[i % 2], scores[index]);
      late = fmaxf(late, scores[each + index]);
    }
    const float all_early = fmaxf(early[0], early[1]);
    peaks.top[half] = max_over_quad(fmaxf(all_early, late));
    // Where the mask leaves no late keys, the even and the odd ones are the groups.
    const auto if_seen = [](float top) { return top == masked() ? -masked() : top; };
    const float lowest =
        late == masked() ? fminf(if_seen(early[0]), if_seen(early[1])) : fminf(if_seen(all_early), late);
    peaks.bulk[half] = fp8 ? min_over_quad(lowest) : 0;
  }
  return peaks;
}

class Sinks {
 public:
  struct Sink {
    float score;  // `masked` if the row has none at this place in the list.
    int key;
  };

  // The rows of a warp share the places in the list, so this is the same in all its lanes.
  int count = 0;

  // Of the `keys` that it sees in the block, which rows have a top that is more than `gap` above the bulk?
  // Scores that are just widely spread have no sink: their bulk reaches as far down as their top does up.
  WSMODEL_DEVICE bool find(const Scores& scores, const Peaks& peaks, float gap, const int (&keys)[2],
                           bool (&is_found)[2]) const {
    const auto height = [&](int half) { return peaks.top[half] - peaks.bulk[half]; };
#pragma unroll
    for (int half = 0; half < 2; ++half) is_found[half] = keys[half] > 0 && height(half) > gap;
    if (count == 4 * Stash::cells || !__any_sync(~0u, is_found[0] | is_found[1])) return false;
    const float floor[2] = {peaks.bulk[0] - 0.75f * height(0), peaks.bulk[1] - 0.75f * height(1)};
    float below[2] = {0, 0};
#pragma unroll
    for (int i = 0; i < block_keys / 2; ++i)
      below[i / 2 % 2] += scores[i] < floor[i / 2 % 2] && scores[i] != masked() ? 1 : 0;
#pragma unroll
    for (int half = 0; half < 2; ++half)
      is_found[half] &= 16 * sum_over_quad(below[half]) <= least(keys[half], block_keys);
    return __any_sync(~0u, is_found[0] | is_found[1]);
  }

  // Masks the row's first key that has this score, and lists it at place `count`.
  WSMODEL_DEVICE void take(const Stash& stash, int half, bool has_keys, Scores& scores, float score,
                           int first_key) const {
    const auto index = [&](int i) { return i / 2 * 4 + 2 * half + i % 2; };
    const auto offset = [](int i) { return i / 2 * 8 + i % 2; };
    const int lane = threadIdx.x % 4;
    int own = block_keys;
#pragma unroll
    for (int i = block_keys / 4 - 1; i >= 0; --i) own = scores[index(i)] == score ? offset(i) : own;
    const int key = static_cast<int>(min_over_quad(own + 2 * lane));
#pragma unroll
    for (int i = 0; i < block_keys / 4; ++i)
      scores[index(i)] = offset(i) == key - 2 * lane ? masked() : scores[index(i)];
    stash.store(count / 4, has_keys && count % 4 == lane,
                {__float_as_uint(score), static_cast<unsigned>(first_key + key)});
  }

  WSMODEL_DEVICE static Sink listed(const Stash& stash, int place, bool has_keys) {
    const uint2 own = stash.load(place / 4, has_keys && place % 4 == threadIdx.x % 4);
    const unsigned score = __shfl_sync(~0u, own.x, place % 4, 4), key = __shfl_sync(~0u, own.y, place % 4, 4);
    return {has_keys ? __uint_as_float(score) : masked(), static_cast<int>(key)};
  }

  // The row's output becomes `kept` times itself, plus `weight` times the sink's row of V.
  WSMODEL_DEVICE static void add(const Params& params, const Tile& tile, const Sink& sink, int half,
                                 float kept, float weight, Output& output) {
    const bool exists = sink.score != masked();
    const char* values = params.v + offset_of_key(params, params.v_strides, tile, exists ? sink.key : 0) +
                         threadIdx.x % 4 / 2 * 8;
#pragma unroll
    for (int i = 0; i < outputs; i += 8) {
      const uint2 eight = load_if(exists, values + 2 * i);
      const unsigned four = threadIdx.x % 2 == 0 ? eight.x : eight.y;
#pragma unroll
      for (int column = 0; column < 4; ++column) {
        // The order of columns is that which `transpose` leaves.
        float& own = at(output, i + 2 * half + column % 2 * 4 + column / 2);
        own = fmaf(widen_e4m3(four >> 8 * column), weight, own * kept);
      }
    }
  }
};
