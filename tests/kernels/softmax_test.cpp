// The device's softmax, compiled for the host. Four threads stand for the quad of lanes that shares two rows.

#include <barrier>
#include <bit>
#include <cmath>
#include <random>
#include <thread>

#include "kernels/attention/device/params.h"
#include "tests/support.h"

namespace wsmodel::test::on_host {
namespace {

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays): CUDA's
// own.
thread_local struct { int x; } threadIdx;

/// What each lane passed.
std::array<float, 4> exchange(float own) {
  static std::barrier<> quad(4);
  static std::array<float, 4> passed;
  passed.at(threadIdx.x) = own;
  quad.arrive_and_wait();
  const std::array<float, 4> all = passed;
  quad.arrive_and_wait();
  return all;
}

float __shfl_xor_sync(unsigned /*lanes*/, float own, int mask) {
  return exchange(own).at(threadIdx.x ^ mask);
}
bool __any_sync(unsigned /*lanes*/, bool own) { return exchange(own ? 1 : 0) != std::array<float, 4>{}; }
float __int_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
float __log2f(float x) { return std::log2(x); }
float __fdividef(float a, float b) { return a / b; }

struct uint4 {
  unsigned x, y, z, w;
};

constexpr int fp8 = 0, dtype = 0, input_bytes = 2, causal = 0, causal_align = 0, packed_heads = 1;
constexpr int band_tokens = 64, block_keys = 32, head_dim = 128, pingpong = 0, output_width = 8,
              accumulators = 4;
using Scores = float[block_keys / 2];
using Weights = uint4[block_keys / 16];
using Output = std::array<float, accumulators>;
using attention::Params, attention::Tile;

float& accumulator(Output& output, int i) { return output.at(i); }
template <class Registers>
void settle(Registers& /*registers*/) {}
template <int InFlight>
void wait_for_mmas() {}
int thread_index() { return threadIdx.x; }
float exp2_of(float x) { return std::exp2(x); }
template <bool Bf16>
float widen(unsigned short bits) {
  return __int_as_float(static_cast<unsigned>(bits) << 16);
}

uint4 round_slice(const float (&w)[8]) {
  const auto bf16 = [&](int i) { return (std::bit_cast<unsigned>(w[i]) + 0x8000) >> 16; };
  const auto pair = [&](int i) { return bf16(i) | bf16(i + 1) << 16; };
  return {pair(0), pair(2), pair(4), pair(6)};
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,modernize-avoid-c-arrays)

#define WSMODEL_DEVICE inline
namespace plain {
constexpr int lse = 0, overlap = 0;
#include "kernels/attention/device/softmax.cuh"
}  // namespace plain

namespace with_lse {
constexpr int lse = 1, overlap = 1;
#include "kernels/attention/device/softmax.cuh"
}  // namespace with_lse

using plain::sum_over_quad;

struct Attended {
  double output, output_of_a_part, lse;
};

/// Of the quad's second row, with one column of values. The first has scores of zero.
template <class Softmax>
Attended attend(const std::vector<float>& scores, const std::vector<float>& values) {
  const int keys = static_cast<int>(scores.size());
  Attended result{};
  const auto lane = [&](int index) {
    threadIdx.x = index;
    Params params{};
    params.group = 1, params.scale = 1;
    Softmax softmax(params, {0, 0, 0, 0, band_tokens, keys}, 0);
    Output output{};
    for (int first = 0; first < keys; first += block_keys) {
      const auto key = [&](int i) { return std::min(keys - 1, first + i / 4 * 8 + index * 2 + i % 2); };
      Scores block;
      Weights weights;
      for (int i = 0; i < block_keys / 2; ++i) block[i] = i / 2 % 2 == 1 ? scores[key(i)] : 0;
      softmax.mask(block, first);
      if (first == 0) {
        softmax.weigh_first(weights, block);
      } else if (first / block_keys % 2 == 0) {
        softmax.weigh(weights, block, output);
      } else {
        softmax.weigh(weights, block);
        softmax.amend(weights, block, output);
      }
      const auto rounded = std::bit_cast<std::array<unsigned short, block_keys / 2>>(weights);
      for (int i = 0; i < block_keys / 2; ++i)
        output.at(i % 4) += widen<true>(rounded.at(i)) * values[key(i)];
    }
    const float total = sum_over_quad(output[2] + output[3]);
    const Attended own = {total / softmax.divisor(1),
                          total * softmax.sum_over_divisor(1) / sum_over_quad(softmax.sum[1]),
                          softmax.log_sum_exp(1)};
    if (index == 0) result = own;
  };
  std::vector<std::jthread> lanes;
  lanes.reserve(4);
  for (int index = 0; index < 4; ++index) lanes.emplace_back(lane, index);
  lanes.clear();
  return result;
}

void expect_exact(const std::vector<float>& scores, const std::vector<float>& values, double tolerance) {
  const double most = *std::max_element(scores.begin(), scores.end());
  double sum = 0;
  double output = 0;
  for (std::size_t i = 0; i < scores.size(); ++i)
    sum += std::exp2(scores[i] - most), output += std::exp2(scores[i] - most) * values[i];
  const Attended logged = attend<with_lse::Softmax>(scores, values);
  for (const Attended& own : {attend<plain::Softmax>(scores, values), logged}) {
    EXPECT_NEAR(own.output, output / sum, tolerance);
    EXPECT_NEAR(own.output_of_a_part, output / sum, tolerance);
  }
  EXPECT_NEAR(logged.lse, (most + std::log2(sum)) * std::log(2.0), 1e-5);
}

std::vector<float> normals(std::size_t count, float deviation, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> drawn(count);
  for (float& each : drawn) each = normal(random);
  return drawn;
}

TEST(DeviceSoftmax, RandomRowsWithAMaskedEdgeAreWithinTheWeightsRounding) {
  for (unsigned seed = 0; seed < 12; ++seed)
    expect_exact(normals(300 + seed, 1 + static_cast<float>(seed), seed), normals(312, 1, 99), 0x1p-8);
}

TEST(DeviceSoftmax, TheRoundingOfALateDominantWeightStaysOutOfTheOutput) {
  // BF16 rounds this multiple of the first block's largest weight by nearly 2^-8.
  const float awkward = std::log2(4096 * (1 + 0x0.Fp-8F));
  for (const int key : {33, 70, 92, 127}) {
    std::vector<float> scores(160, -20);
    std::vector<float> values(160, 0);
    scores[0] = 0, scores[key] = awkward, values[key] = 1;
    expect_exact(scores, values, 1e-5);
    // A still later one moves the base, and with it what rounding has added.
    scores[150] = 15, values[150] = 1;
    expect_exact(scores, values, 1e-5);
  }
}

}  // namespace
}  // namespace wsmodel::test::on_host
