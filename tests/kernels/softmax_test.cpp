// The device's softmax, compiled for the host, beside a model of the tensor core's sums.

#include <numbers>
#include <random>

#include "kernels/attention/terms.h"
#include "tests/kernels/quad_on_host.h"
#include "tests/support.h"

namespace wsmodel::test::on_host {
namespace {

constexpr int causal = 0, causal_align = 0, packed_heads = 1, pingpong = 0, in_workspace = 0, page_size = 0,
              window = 0;
constexpr int band_tokens = 64, block_keys = 128, head_dim = 32, output_width = head_dim,
              outputs = head_dim / 2;
using LaneBlock = std::array<float, block_keys / 2>;
using attention::Strides, attention::Tile;

// NOLINTBEGIN(modernize-avoid-c-arrays,readability-duplicate-include): the device's types, once for each
// kernel.
using Scores = float[block_keys / 2];
#define WSMODEL_DEVICE inline
namespace bf16 {
constexpr int dtype = 0, overlap = 0;
#include "tests/kernels/softmax_on_host.inc"
}  // namespace bf16

namespace bf16_overlapped {
constexpr int dtype = 0, overlap = 1;
#include "tests/kernels/softmax_on_host.inc"
}  // namespace bf16_overlapped

namespace fp16 {
constexpr int dtype = 1, overlap = 0;
#include "tests/kernels/softmax_on_host.inc"
}  // namespace fp16

namespace e4m3 {
constexpr int dtype = 2, overlap = 0;
#include "tests/kernels/softmax_on_host.inc"
}  // namespace e4m3
// NOLINTEND(modernize-avoid-c-arrays,readability-duplicate-include)

using Columns = std::array<float, head_dim>;

/// The keys of the quad's second row. The first row has scores of zero.
struct Keys {
  std::vector<float> scores;
  std::vector<Columns> values;
  /// Times log2(e).
  float scale = std::numbers::log2e_v<float>;
};

struct Attended {
  Columns output;
  double lse;
};

/// One MMA's products and the sum so far are each cut off `bits` below the largest, and so is the result. The
/// widths are those of Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores".
float add_as_the_tensor_core(float sum, const std::vector<float>& products, int bits) {
  float largest = std::abs(sum);
  for (const float product : products) largest = std::max(largest, std::abs(product));
  if (largest == 0) return 0;
  double place = std::ldexp(1, std::ilogb(largest) - bits);
  double places = std::trunc(sum / place);
  for (const float product : products) places += std::trunc(product / place);
  const double whole = places * place;
  if (whole == 0) return 0;
  place = std::ldexp(1, std::ilogb(whole) - std::min(bits, 23));
  return static_cast<float>(std::trunc(whole / place) * place);
}

/// Of V, for a lane's element of O.
int column_of(int i, bool is_fp8) {
  return is_fp8 ? i / 8 * 16 + 4 * threadIdx.x + i % 2 * 2 + i / 4 % 2 : i / 4 * 8 + 2 * threadIdx.x + i % 2;
}

/// For the second row. What follows the outputs is FP8's column of ones.
template <class Kernel>
void multiply_values(typename Kernel::Sums& output, const LaneBlock& own, const Keys& keys, int first) {
  constexpr bool is_fp8 = Kernel::type == attention::E4m3;
  const std::array<LaneBlock, 4> weights = exchange(own);
  std::vector<float> products(is_fp8 ? 32 : 16);
  for (int i = 0; i < std::ssize(output); ++i) {
    for (int key = 0; key < block_keys && i / 2 % 2 == 1;) {
      for (float& product : products) {
        const Columns& values = keys.values[std::min<std::size_t>(first + key, keys.values.size() - 1)];
        product = weights.at(key / 2 % 4).at(key / 8 * 4 + 2 + key % 2) *
                  (i < outputs ? values.at(column_of(i, is_fp8)) : 1);
        ++key;
      }
      output.at(i) = add_as_the_tensor_core(output.at(i), products, is_fp8 ? 13 : 25);
    }
  }
}

/// The steps of the MATH role, in one lane.
template <class Kernel>
void run_lane(const Params& params, const Keys& keys, Attended& result) {
  constexpr bool is_fp8 = Kernel::type == attention::E4m3;
  const int count = static_cast<int>(keys.scores.size());
  const Tile tile = {0, 0, 0, 0, band_tokens, count, {}, 0, 0};
  typename Kernel::Running softmax(params, tile, 0);
  typename Kernel::Sums output{};
  typename Kernel::Sums totals{};
  const auto add_totals = [&] {
    for (int i = 0; i < outputs; ++i)
      output.at(i) += totals.at(i) * softmax.ratio(softmax.totals_base[1], softmax.base[1]);
  };
  for (int first = 0; first < count; first += block_keys) {
    Scores block;
    typename Kernel::Packed weights;
    for (int i = 0; i < block_keys / 2; ++i) {
      const int key = std::min(count - 1, first + i / 4 * 8 + threadIdx.x * 2 + i % 2);
      block[i] = i / 2 % 2 == 1 ? keys.scores[key] : 0;
    }
    softmax.mask(block, first);
    if (first == 0) {
      softmax.weigh_first(weights, block);
    } else {
      softmax.weigh(weights, block);
      softmax.amend(weights, block, output);
    }
    multiply_values<Kernel>(output, Kernel::unpack(weights), keys, first);
    if (is_fp8) softmax.collect_sums(output);
    if (is_fp8 && (first + block_keys) % attention::promotion_keys == 0) {
      add_totals();
      totals = std::exchange(output, {}), softmax.totals_base[1] = softmax.base[1];
    }
  }
  add_totals();
  softmax.finish(output);
  const float divisor = softmax.divisor(1);
  for (int i = 0; i < outputs; ++i) {
    if (i / 2 % 2 == 0) continue;
    result.output.at(column_of(i, is_fp8)) = output.at(i) / divisor;
  }
  const float lse = softmax.log_sum_exp(softmax.base[1], divisor);
  if (threadIdx.x == 0) result.lse = lse;
}

template <class Kernel>
Attended attend(const Keys& keys) {
  std::vector<char> o(std::size_t{band_tokens} * head_dim * 2, -1);
  std::vector<char> v;
  for (const Columns& values : keys.values) {
    for (const float value : values) v.push_back(static_cast<char>(formats[attention::E4m3].encode(value)));
  }
  Params params{};
  params.group = 1, params.scale = keys.scale;
  params.o = o.data(), params.o_strides.token = 2LL * head_dim;
  params.v = v.data(), params.v_strides.token = head_dim;
  Attended result{};
  run_quad([&] { run_lane<Kernel>(params, keys, result); });
  return result;
}

/// O, before it is rounded, must be within `share` of its norm.
template <class Kernel>
void expect_near(Keys keys, double share, double lse_error) {
  const Format& format = formats.at(Kernel::type);
  const double most = *std::max_element(keys.scores.begin(), keys.scores.end());
  double sum = 0;
  std::array<double, head_dim> exact{};
  for (std::size_t key = 0; key < keys.scores.size(); ++key) {
    const double weight = std::exp2((keys.scores[key] - most) * keys.scale);
    sum += weight;
    for (int column = 0; column < head_dim; ++column) {
      float& value = keys.values[key].at(column);
      value = format.decode(format.encode(value));
      exact.at(column) += weight * value;
    }
  }
  const Attended own = attend<Kernel>(keys);
  double error = 0;
  double norm = 0;
  for (int column = 0; column < head_dim; ++column) {
    error = std::hypot(error, own.output.at(column) - exact.at(column) / sum);
    norm = std::hypot(norm, exact.at(column) / sum);
  }
  // Only FP16's own O can be subnormal.
  const double least_place = Kernel::type == attention::Fp16 ? 0x1p-24 : 0;
  EXPECT_LE(error, share * norm + least_place) << "dtype " << Kernel::type;
  const double lse = (most * keys.scale + std::log2(sum)) * std::numbers::ln2;
  EXPECT_NEAR(own.lse, lse, lse_error + 0x1p-22 * std::abs(lse)) << "dtype " << Kernel::type;
}

/// In 16 bits, the error may be as large as that of rounding O.
void expect_tolerances(const Keys& keys) {
  expect_near<bf16::Kernel>(keys, 0x1p-8, 0x1p-8);
  expect_near<bf16_overlapped::Kernel>(keys, 0x1p-8, 1e-4);
  expect_near<fp16::Kernel>(keys, 0x1p-11, 1e-4);
  expect_near<e4m3::Kernel>(keys, 0.04, 0.08);
}

Keys normal_keys(std::size_t count, float score_deviation, float value_mean) {
  std::mt19937 random(count);
  std::normal_distribution<float> normal;
  Keys keys = {std::vector<float>(count), std::vector<Columns>(count)};
  for (float& score : keys.scores) score = score_deviation * normal(random);
  for (Columns& values : keys.values) {
    for (float& value : values) value = value_mean + normal(random) * (value_mean == 0 ? 1 : 0.1F);
  }
  return keys;
}

/// Zero values leave O to the other keys, however light those are.
void expect_tolerances_with_sinks(Keys keys, const std::vector<int>& places, float height) {
  SCOPED_TRACE(testing::PrintToString(places) + " at " + std::to_string(height));
  for (const int place : places) keys.scores.at(place) = height;
  expect_tolerances(keys);
  for (const int place : places) keys.values.at(place) = {};
  expect_near<bf16::Kernel>(keys, 0x1p-8, 0x1p-8);
  expect_near<e4m3::Kernel>(keys, 0.04, 0.08);
  expect_near<fp16::Kernel>(keys, 0x1p-11, 1e-4);
}

TEST(DeviceSoftmax, RandomRowsWithAMaskedEdgeAreWithinTheWeightsRounding) {
  for (int seed = 0; seed < 12; ++seed)
    expect_tolerances(normal_keys(700 + seed, 1 + static_cast<float>(seed), 0));
}

TEST(DeviceSoftmax, ASecondSinkWithNoValuesLeavesTheDivisorExact) {
  for (const int key : {130, 262, 511}) {
    Keys keys = {std::vector<float>(640, -60), std::vector<Columns>(640), 1};
    keys.scores[0] = 0, keys.scores[key] = std::log2(4 * (1 + 0x0.Fp-8F));
    keys.scores[600] = keys.scores[key] - 10, keys.values[600].fill(1);
    expect_near<bf16::Kernel>(keys, 1e-5, 0x1p-8);
  }
}

TEST(DeviceSoftmax, AThirdSinkThatHoldsUnderHalfOfItsRowLeavesTheDivisorExact) {
  // Each is in another lane of the quad, and BF16 rounds the third by nearly 2^-8.
  Keys keys = {std::vector<float>(640, -60), std::vector<Columns>(640), 1};
  keys.scores[0] = 0, keys.scores[130] = std::log2(1.5F), keys.scores[260] = std::log2(2 * (1 + 0x0.Fp-8F));
  keys.scores[600] = keys.scores[260] - 10, keys.values[600].fill(1);
  expect_near<bf16::Kernel>(keys, 1e-5, 0x1p-8);
}

TEST(DeviceSoftmax, TheRoundingOfALateDominantWeightStaysOutOfTheOutput) {
  // BF16 rounds these multiples of the first block's largest weight by nearly 2^-8.
  for (const float multiple : {8 * (1 + 0x0.Fp-8F), 4096 * (1 + 0x0.Fp-8F)}) {
    for (const int key : {129, 262, 348, 511}) {
      Keys keys = {std::vector<float>(640, -30), std::vector<Columns>(640), 1};
      keys.scores[0] = 0, keys.scores[key] = std::log2(multiple), keys.values[key].fill(1);
      expect_near<bf16::Kernel>(keys, 1e-5, 0x1p-8);
      expect_near<bf16_overlapped::Kernel>(keys, 1e-5, 1e-5);
      // A still later one moves the base again.
      keys.scores[600] = 19, keys.values[600].fill(1);
      expect_near<bf16::Kernel>(keys, 1e-5, 0x1p-8);
      expect_near<bf16_overlapped::Kernel>(keys, 1e-5, 1e-5);
    }
  }
}

TEST(DeviceSoftmax, ASecondSinkThatHoldsAboutHalfOfItsRowIsExactInAnyLane) {
  for (const float weight : {1 + 0x0.Fp-8F, 1 - 0x0.Fp-9F}) {
    for (const int key : {128, 130, 260}) {
      Keys keys = {std::vector<float>(640, -60), std::vector<Columns>(640), 1};
      keys.scores[0] = 0, keys.scores[key] = std::log2(weight), keys.values[key].fill(1);
      expect_near<bf16::Kernel>(keys, 1e-5, 0x1p-8);
      expect_near<bf16_overlapped::Kernel>(keys, 1e-5, 1e-5);
    }
  }
}

TEST(DeviceSoftmax, OneKeyWithAHugeScoreGivesItsValues) {
  for (const float score : {64 * 20096.0F * 20096, 64 * 133120.0F * 133120, -1.234e12F, 3e38F, -3.3e38F}) {
    Keys keys = normal_keys(1, 0, 0);
    keys.scores = {score}, keys.scale /= 8;
    expect_near<bf16::Kernel>(keys, 1e-7, 0);
    expect_near<fp16::Kernel>(keys, 1e-7, 0);
    expect_near<e4m3::Kernel>(keys, 1e-7, 0);
  }
}

TEST(DeviceSoftmax, HugeScoresKeepTheirDifferences) {
  for (const float size : {300.0F, 1e4F, 3e6F, 1e9F, 1e20F, 1e37F}) {
    SCOPED_TRACE(size);
    expect_tolerances(normal_keys(600, size, 0));
    for (const float shift : {size, -size}) {
      Keys keys = normal_keys(600, 1, 0);
      for (float& score : keys.scores) score += shift;
      expect_tolerances(keys);
      for (float& score : std::span(keys.scores).subspan(300)) score -= shift;
      expect_tolerances(keys);
    }
  }
}

TEST(DeviceSoftmax, SinksOfAnyHeightAndPlaceLeaveTheOtherKeysTheirWeight) {
  for (const float mean : {0.0F, 1.0F}) {
    const Keys keys = normal_keys(1500, 1, mean);
    for (const float height : {5.0F, 7.0F, 9.0F, 12.0F, 17.0F, 20.0F, 60.0F}) {
      for (const std::vector<int>& places : {std::vector{0}, {0, 1, 2, 3}, {701}, {1499}, {5, 640, 1203}})
        expect_tolerances_with_sinks(keys, places, height);
    }
  }
}

TEST(DeviceSoftmax, ASinkAmongFewKeysLeavesThemTheirWeight) {
  for (const int count : {2, 3, 5, 8, 18, 29, 68}) {
    std::vector<int> places;
    for (int place = 0; place < count; place += 2 + count / 3) places.push_back(place);
    expect_tolerances_with_sinks(normal_keys(count, 1, 0), places, 17);
  }
}

TEST(DeviceSoftmax, ALongTailAfterASinkIsKept) {
  expect_tolerances_with_sinks(normal_keys(32768, 1, 0), {0}, 12);
  expect_tolerances_with_sinks(normal_keys(32768, 1, 1), {0}, 17);
  expect_tolerances_with_sinks(normal_keys(140000, 1, 1), {0}, 18);
}

TEST(DeviceSoftmax, TheBaseFollowsScoresDownFromAPlateau) {
  for (const float height : {6.0F, 10.0F, 20.0F, 40.0F}) {
    SCOPED_TRACE(height);
    Keys keys = normal_keys(5000, 1, 0);
    for (int key = 0; key < block_keys; ++key) keys.scores[key] += height, keys.values[key] = {};
    expect_tolerances(keys);
  }
}

TEST(DeviceSoftmax, ScoresMayRiseOrFallWithoutEnd) {
  for (const float slope : {0.002F, 0.02F, 0.3F, 40.0F, -0.002F, -0.02F, -0.3F, -40.0F}) {
    SCOPED_TRACE(slope);
    Keys keys = normal_keys(4500, 1, 1);
    for (std::size_t key = 0; key < keys.scores.size(); ++key)
      keys.scores[key] += slope * static_cast<float>(key);
    expect_tolerances(keys);
  }
}

}  // namespace
}  // namespace wsmodel::test::on_host
