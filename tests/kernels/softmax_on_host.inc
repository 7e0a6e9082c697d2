// The device's softmax for one `dtype` and `overlap`, which the including namespace defines.

constexpr int fp8 = dtype == 2 ? 1 : 0, input_bytes = 2 - fp8, accumulators = outputs + 4 * fp8;
using Weights = uint4[block_keys * input_bytes / 32];
using Output = std::array<float, accumulators>;

float& at(Output& output, int i) { return output.at(i); }
float& accumulator(Output& output, int i) { return output.at(i); }

/// Which of a slice's weights the device packs at this place.
constexpr int packed_at(int place) {
  return fp8 != 0 ? (place & 9) | (place & 2) * 2 | (place & 4) / 2 : place;
}

using Code = std::conditional_t<fp8 != 0, std::uint8_t, std::uint16_t>;

uint4 round_slice(const float (&w)[16 / input_bytes]) {
  std::array<Code, 16 / input_bytes> codes{};
  for (int place = 0; place < 16 / input_bytes; ++place)
    codes.at(place) = formats[dtype].encode(w[packed_at(place)]);
  return std::bit_cast<uint4>(codes);
}

/// The scores are exact here.
void rescore(const Params& /*params*/, const Tile& /*tile*/, int /*band*/, int /*first_key*/,
             Scores& /*scores*/) {}

// clang-format off
#include "kernels/attention/device/rows.cuh"
#include "kernels/attention/device/totals.cuh"
#include "kernels/attention/device/sinks.cuh"
#include "kernels/attention/device/softmax.cuh"
// clang-format on

struct Kernel {
  using Running = Softmax;
  using Packed = Weights;
  using Sums = Output;
  static constexpr int type = dtype;

  /// In the order of their scores.
  static LaneBlock unpack(const Weights& weights) {
    constexpr int each = 16 / input_bytes;
    LaneBlock all{};
    for (int i = 0; i < block_keys / 2; ++i) {
      const auto codes = std::bit_cast<std::array<Code, each>>(weights[i / each]);
      all.at(i / each * each + packed_at(i % each)) = formats[dtype].decode(codes.at(i % each));
    }
    return all;
  }
};
