// What a 16-bit kernel has summed of a long row. Nothing here synchronizes beyond a warp.
//
// The tensor core cuts each product off 25 bits below the output that it adds to. Over many keys that shows,
// above all after a sink. So now and then the output so far is divided by its sum, and stashed as BF16. Only
// what that rounding leaves over stays with the tensor core, and nothing is lost.
class Totals {
 public:
  // Together they lose at most a quarter of the output's last place.
  static constexpr int keys_between = dtype == 0 ? 32768 : 4096;

  // The lane's share of the sum of the weights that were set aside.
  WSMODEL_DEVICE float share(int half) const { return thread_index() % 4 == half ? sum_ : 0; }

  WSMODEL_DEVICE void rescale(const float (&factor)[2]) {
    sum_ *= thread_index() % 2 == 0 ? factor[0] : factor[1];
  }

  WSMODEL_DEVICE bool are_empty() const { return !__any_sync(~0u, sum_ > 0); }

  // Takes over the row's `sum` too, to which small weights would add as badly.
  WSMODEL_DEVICE void take(const Stash& stash, int half, bool has_keys, Output& output, float& sum) {
    const float before = sum_over_quad(share(half)), whole = before + sum_over_quad(sum);
    const bool is_taken = has_keys && whole > 0;
    const float reciprocal = __fdividef(1, whole);
#pragma unroll
    for (int first = 0; first < Stash::cells; first += at_once) {
      // The branch also keeps the compiler from starting more cells than it has registers for.
      if (!__any_sync(~0u, is_taken)) break;
      fetch(stash, half, first, before, output);
#pragma unroll
      for (int cell = first; cell < first + at_once; ++cell) {
        const auto mean = [&](int i) { return element(output, half, cell, i) * reciprocal; };
        const uint2 means = {round_pair<true>(mean(0), mean(1)), round_pair<true>(mean(2), mean(3))};
        stash.store(cell, is_taken, means);
        if (is_taken) add(output, half, cell, means, -whole);
      }
    }
    if (is_taken) sum = 0;
    if (is_taken && thread_index() % 4 == half) sum_ = whole;
  }

  WSMODEL_DEVICE void give_back(const Stash& stash, int half, Output& output, float& sum) {
    const float whole = sum_over_quad(share(half));
#pragma unroll
    for (int first = 0; first < Stash::cells; first += at_once) fetch(stash, half, first, whole, output);
    sum += share(half);
    if (thread_index() % 4 == half) sum_ = 0;
  }

 private:
  static constexpr int at_once = least(Stash::cells, 4);

  WSMODEL_DEVICE static void fetch(const Stash& stash, int half, int first, float sum, Output& output) {
#pragma unroll
    for (int cell = first; cell < first + at_once; ++cell)
      add(output, half, cell, stash.load(cell, sum > 0), sum);
  }

  WSMODEL_DEVICE static float& element(Output& output, int half, int cell, int i) {
    return at(output, 8 * cell + i / 2 * 4 + 2 * half + i % 2);
  }

  WSMODEL_DEVICE static void add(Output& output, int half, int cell, uint2 means, float times) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      float& own = element(output, half, cell, i);
      own = fmaf(widen<true>((i < 2 ? means.x : means.y) >> i % 2 * 16), times, own);
    }
  }

  // To save a register, a quad's first lane has it for the first row, and its second for the second.
  float sum_ = 0;
};
