#include "wsmodel/packing.h"

#include <cmath>
#include <random>

#include "kernels/gemm/weight_types.h"
#include "tests/support.h"
#include "wsmodel/c_api.h"

namespace wsmodel::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;
using wsmodel::gemm::WeightType;

/// By the documented rules, with NaN where FP8 has no finite value.
float value_of(const WeightType& type, int code) {
  const int half = 1 << (type.bits - 1);
  if (type.exponent_bits == 0) return static_cast<float>(code - (type.is_signed ? half : 0));
  const int steps = half >> type.exponent_bits;
  const int exponent = code % half / steps;
  if ((type.name == "e4m3" && code % half == 127) || (type.name == "e5m2" && exponent == 31)) return NAN;
  const double fraction = static_cast<double>(code % steps) / steps;
  const double bias = std::pow(2, type.exponent_bits - 1) - 1;
  const double size =
      exponent == 0 ? fraction * std::pow(2, 1 - bias) : (1 + fraction) * std::pow(2, exponent - bias);
  return static_cast<float>(code < half ? size : -size);
}

/// Ragged in rows, columns and groups, with every finite code, and with scales that are exact in bf16.
struct Sample {
  static constexpr int n = 70, k = 300, group_size = 64, groups = 5;
  std::vector<int> codes;
  Floats values, scales, zeros;

  explicit Sample(const WeightType& type) {
    for (int code = 0; codes.size() < std::size_t{n} * k; code = (code + 1) % (1 << type.bits)) {
      if (!std::isnan(value_of(type, code))) codes.push_back(code);
    }
    std::mt19937 random(1);
    std::shuffle(codes.begin(), codes.end(), random);
    for (const int code : codes) values.push_back(value_of(type, code));
    for (int i = 0; i < n * groups; ++i) {
      scales.push_back(static_cast<float>(1 + random() % 255) / 64);
      if (type.exponent_bits == 0) zeros.push_back(value_of(type, i % ((1 << type.bits) + 1)));
    }
  }

  template <class T>
  [[nodiscard]] Bytes packed(const std::vector<T>& numbers, const std::string& dtype) const {
    const auto own_zeros = zeros.empty() ? std::nullopt : std::optional(host_matrix(zeros.data(), n, groups));
    return pack_weights(host_matrix(numbers.data(), n, k), host_matrix(scales.data(), n, groups), own_zeros,
                        {dtype, group_size, "bf16", std::is_integral_v<T>});
  }
};

void append(Bytes& bytes, std::uint64_t number, int size) {
  for (int i = 0; i < size; ++i) bytes.push_back(number >> (8 * i));
}

void append(Bytes& bytes, std::string text, std::size_t size) {
  text.resize(size);
  bytes.insert(bytes.end(), text.begin(), text.end());
}

/// The word of docs/packed-weights.md, a bit at a time.
std::uint32_t documented_word(const Sample& sample, int bits, int band, int slab, int thread, int index) {
  std::uint32_t word = 0;
  for (int bit = 0; bit < 32; ++bit) {
    const int in_stream = 16 * index + bit % 16;
    const int s = in_stream / bits / 4;
    const int r = in_stream / bits % 4;
    const int row = 64 * band + 16 * (thread / 32) + thread % 32 / 4 + 8 * (r % 2);
    const int column = 64 * slab + 16 * s + 8 * (r / 2) + 2 * (thread % 4) + bit / 16;
    if (row < Sample::n && column < Sample::k)
      word |= (sample.codes[row * Sample::k + column] >> (in_stream % bits) & 1U) << bit;
  }
  return word;
}

void append_block(Bytes& blob, const Sample& sample, int bits, int band, int slab) {
  for (int first = 0, piece = 4; first < bits; first += piece) {
    while (first + piece > bits) piece /= 2;
    for (int thread = 0; thread < 128; ++thread) {
      for (int i = first; i < first + piece; ++i)
        append(blob, documented_word(sample, bits, band, slab, thread, i), 4);
    }
  }
}

void append_entry(Bytes& blob, const Floats& numbers, int first_row, int group) {
  for (const int row : {first_row, first_row + 8}) {
    const bool is_padding = row >= Sample::n || group >= Sample::groups;
    append(blob, is_padding ? 0 : std::bit_cast<std::uint32_t>(numbers[row * Sample::groups + group]) >> 16,
           2);
  }
}

/// Front to back, sharing nothing with the packer.
Bytes documented_blob(const WeightType& type, const Sample& sample) {
  Bytes blob;
  append(blob, "WSMPACK", 8), append(blob, 1, 4), append(blob, type.name, 12);
  append(blob, Sample::n, 8), append(blob, Sample::k, 8), append(blob, Sample::group_size, 4);
  append(blob, sample.zeros.empty() ? 0 : 1, 4), append(blob, "bf16", 80);
  for (int band = 0; band < 2; ++band) {
    for (int slab = 0; slab < 8; ++slab) append_block(blob, sample, type.bits, band, slab);
  }
  for (int band = 0; band < 2; ++band) {
    for (int group = 0; group < 8; ++group) {
      for (int entry = 0; entry < 32; ++entry) {
        const int row = 64 * band + 16 * (entry / 8) + entry % 8;
        append_entry(blob, sample.scales, row, group);
        if (!sample.zeros.empty()) append_entry(blob, sample.zeros, row, group);
      }
    }
  }
  return blob;
}

TEST(Packing, EveryCodeOfEveryTypeHasTheDocumentedBytesAndComesBack) {
  for (const WeightType& type : wsmodel::gemm::weight_types()) {
    SCOPED_TRACE(type.name);
    const Sample sample(type);
    const Bytes blob = sample.packed(sample.values, type.name);
    EXPECT_TRUE(blob == documented_blob(type, sample));
    EXPECT_TRUE(blob == sample.packed(sample.codes, type.name));
    EXPECT_EQ(packed_format(blob), (PackedFormat{70, 300, type.name, 64, type.exponent_bits == 0, "bf16"}));
    const UnpackedWeights parts = unpack_weights(blob);
    EXPECT_TRUE(parts.values == sample.values && parts.scales == sample.scales &&
                parts.zeros == sample.zeros);
  }
}

template <class T>
Bytes packed_row(const std::vector<T>& values, float scale, const PackOptions& options,
                 std::optional<float> zero = {}) {
  return pack_weights(host_matrix(values.data(), 1, std::ssize(values)), host_matrix(&scale, 1, 1),
                      zero ? std::optional(host_matrix(&*zero, 1, 1)) : std::nullopt, options);
}

TEST(Packing, FloatCodesHaveTheirUsualValues) {
  const auto values = [](const std::string& dtype, const std::vector<int>& codes) {
    return dequantize(packed_row(codes, 1, {.dtype = dtype, .codes = true}));
  };
  EXPECT_EQ(values("e2m1", {0, 1, 2, 3, 4, 5, 6, 7, 15}), (Floats{0, 0.5, 1, 1.5, 2, 3, 4, 6, -6}));
  EXPECT_EQ(values("e3m2", {1, 31}), (Floats{0.0625, 28}));
  EXPECT_EQ(values("e2m3", {1, 31}), (Floats{0.125, 7.5}));
  EXPECT_EQ(values("e4m3", {1, 126}), (Floats{0x1p-9, 448}));
  EXPECT_EQ(values("e5m2", {1, 123}), (Floats{0x1p-16, 57344}));
}

TEST(Packing, AWeightIsRoundedOnceToNearestEven) {
  // Times 1 + 2^-7, 3 and 192 are halfway between two bf16s, and 129 is not.
  EXPECT_EQ(dequantize(packed_row<int>({13, 202, 139, 0}, 1 + 0x1p-7F, {"uint8"}, 10)),
            (Floats{3.03125, 194, 130, -10.0625}));
  // The least fp16 times a half and one and a half.
  EXPECT_EQ(dequantize(packed_row<float>({0.5, 1.5}, 0x1p-24F, {"e2m1", 128, "fp16"})), (Floats{0, 0x1p-23}));
  EXPECT_EQ(dequantize(packed_row<float>({0.5, 1.5}, 0x1p-133F, {"e2m1"})), (Floats{0, 0x1p-132}));
}

TEST(Packing, EachIntegerTypeIsReadAsItself) {
  const auto comes_back = []<class T>(T value, const std::string& dtype) {
    return dequantize(packed_row<T>({1, value}, 1, {dtype})) == Floats{1, static_cast<float>(value)};
  };
  EXPECT_TRUE(comes_back(std::int8_t{-100}, "int8") && comes_back(std::uint8_t{200}, "uint8"));
  EXPECT_TRUE(comes_back(std::int16_t{-100}, "int8") && comes_back(std::uint16_t{32768}, "e5m2"));
  EXPECT_TRUE(comes_back(std::int32_t{-100}, "int8") && comes_back(std::uint32_t{1} << 31, "e7m0"));
  EXPECT_TRUE(comes_back(std::int64_t{-100}, "int8") && comes_back(std::uint64_t{1} << 63, "e7m0"));
}

TEST(Packing, OneWordOfEachCheckpoint) {
  const Floats scales(8, 1);
  const std::uint32_t counting = 0x76543210;
  const std::uint32_t ones = 0x11111111;
  const HostMatrix scale_row = host_matrix(scales.data(), 1, 8);
  EXPECT_EQ(dequantize(pack_awq(host_matrix(&counting, 1, 1), scale_row, host_matrix(&ones, 1, 1))),
            (Floats{-1, 3, 0, 4, 1, 5, 2, 6}));

  const std::vector<std::uint32_t> words(8, counting);
  const auto second_row = [&](const std::string& format) {
    const Floats all =
        dequantize(pack_gptq(host_matrix(words.data(), 1, 8), scale_row, host_matrix(&counting, 1, 1), {},
                             {.checkpoint_format = format, .bits = 4}));
    return Floats(all.begin() + 8, all.begin() + 16);
  };
  EXPECT_EQ(second_row("gptq"), (Floats{-2, -1, 0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(second_row("gptq_v2"), (Floats{-1, 0, 1, 2, 3, 4, 5, 6}));
}

TEST(Packing, NumbersThatWouldChangeAreRefused) {
  const auto refusal = [](double value, const PackOptions& options, float scale = 1,
                          std::optional<float> zero = {}) {
    return message_of<InputError>([&] { packed_row<double>({0, value}, scale, options, zero); });
  };
  EXPECT_EQ(refusal(8, {"int4"}), "values: 8 at [0, 1] is not a value of int4, a whole number from -8 to 7");
  EXPECT_THAT(refusal(1 + 1e-12, {"int4"}), HasSubstr("1.000000000001 at [0, 1]"));
  EXPECT_THAT(refusal(5, {"e2m1"}), HasSubstr("not exactly a finite value of e2m1"));
  EXPECT_THAT(refusal(480, {"e4m3"}), HasSubstr("480 at"));
  EXPECT_THAT(refusal(INFINITY, {"e5m2"}), HasSubstr("inf at"));
  EXPECT_THAT(refusal(NAN, {"e4m3"}), HasSubstr("nan at"));
  EXPECT_THAT(refusal(0xff, {.dtype = "e4m3", .codes = true}), HasSubstr("not the code of a finite value"));
  EXPECT_THAT(refusal(0x7c, {.dtype = "e5m2", .codes = true}), HasSubstr("not the code of a finite value"));
  EXPECT_THAT(refusal(1, {"int4", 128, "fp16"}, 1e5), HasSubstr("is not finite in fp16"));
  for (const float zero : {-9.0F, 9.0F, 0.5F, NAN})
    EXPECT_THAT(refusal(1, {"int4"}, 1, zero), HasSubstr("a whole number from -8 to 8"));
}

TEST(Packing, EveryChangeToAHeaderIsRefusedOrIsAnotherFormat) {
  const Bytes blob = packed_row<int>({1, 2}, 1, {});
  const PackedFormat format = packed_format(blob);
  for (std::size_t bit = 0; bit < std::size_t{128} * 8; ++bit) {
    Bytes changed = blob;
    changed[bit / 8] ^= 1 << (bit % 8);
    try {
      EXPECT_NE(packed_format(changed), format) << bit;
      EXPECT_EQ(std::ssize(dequantize(changed)), packed_format(changed).n * packed_format(changed).k);
    } catch (const InputError& error) {
      EXPECT_EQ(error.key(), "blob");
    }
  }
}

class PackingFromC : public testing::Test {
 protected:
  wsmodel_status pack(const wsmodel_matrix* values, void* blob, std::size_t capacity) {
    char* text = nullptr;
    const wsmodel_status status =
        wsmodel_pack_weights("{}", values, &scales_, nullptr, blob, capacity, &text);
    result_ = text == nullptr ? wsmodel_last_error() : text;
    wsmodel_free(text);
    return status;
  }

  std::vector<int> numbers_ = {-8, 7};
  float scale_ = 2;
  wsmodel_matrix values_ = host_matrix(numbers_.data(), 1, 2), scales_ = host_matrix(&scale_, 1, 1);
  Bytes blob_ = Bytes(8576, 0xff);
  std::string result_;
};

TEST_F(PackingFromC, GivesTheSizeAndThenFillsEveryByte) {
  ASSERT_EQ(pack(&values_, nullptr, 0), WSMODEL_OK);
  EXPECT_THAT(result_, HasSubstr("\"bytes\":8576"));
  ASSERT_EQ(pack(&values_, blob_.data(), blob_.size()), WSMODEL_OK);
  EXPECT_TRUE(blob_ == pack_weights(values_, scales_));

  Floats read(2);
  ASSERT_EQ(wsmodel_unpack_weights(blob_.data(), blob_.size(), read.data(), nullptr, nullptr), WSMODEL_OK);
  EXPECT_EQ(read, (Floats{-8, 7}));
  ASSERT_EQ(wsmodel_dequantize(blob_.data(), blob_.size(), read.data()), WSMODEL_OK);
  EXPECT_EQ(read, (Floats{-16, 14}));
}

TEST_F(PackingFromC, RefusesBadArguments) {
  EXPECT_EQ(pack(&values_, blob_.data(), 8575), WSMODEL_BAD_INPUT);
  EXPECT_EQ(result_, "capacity: is 8575 bytes, but the blob has 8576");
  EXPECT_EQ(pack(nullptr, nullptr, 0), WSMODEL_BAD_INPUT);
  EXPECT_EQ(result_, "values: is null");
  values_.element = 0;
  EXPECT_EQ(pack(&values_, nullptr, 0), WSMODEL_BAD_INPUT);
  EXPECT_THAT(result_, HasSubstr("not a wsmodel_element"));
  EXPECT_EQ(wsmodel_dequantize(nullptr, 8576, &scale_), WSMODEL_BAD_INPUT);
}

TEST_F(PackingFromC, ARefusalLeavesNoValidBlob) {
  ASSERT_EQ(pack(&values_, blob_.data(), blob_.size()), WSMODEL_OK);
  numbers_[1] = 8;
  EXPECT_EQ(pack(&values_, blob_.data(), blob_.size()), WSMODEL_BAD_INPUT);
  EXPECT_THROW(packed_format(blob_), InputError);
}

}  // namespace
}  // namespace wsmodel::test
