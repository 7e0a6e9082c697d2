#include "kernels/gemm/packing/code_book.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace wsmodel::packing {
namespace {

float magnitude_of(const gemm::WeightType& type, int code) {
  if (type.name == "e5m2" && code == 0x7c) return std::numeric_limits<float>::infinity();
  if ((type.name == "e5m2" && code > 0x7c) || (type.name == "e4m3" && code == 0x7f))
    return std::numeric_limits<float>::quiet_NaN();
  const int mantissa_bits = type.bits - 1 - type.exponent_bits;
  const int bias = (1 << (type.exponent_bits - 1)) - 1;
  const int exponent = code >> mantissa_bits;
  const int significand = code % (1 << mantissa_bits) + (exponent == 0 ? 0 : 1 << mantissa_bits);
  return std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissa_bits);
}

float value_of(const gemm::WeightType& type, int code) {
  const int half = 1 << (type.bits - 1);
  if (type.exponent_bits == 0) return static_cast<float>(type.is_signed ? code - half : code);
  return code < half ? magnitude_of(type, code) : -magnitude_of(type, code - half);
}

}  // namespace

void CodeBook::add(int code, float number) {
  numbers_[code] = number;
  if (std::isfinite(number))
    codes_[std::bit_cast<std::uint32_t>(number) >> 16] = static_cast<std::int16_t>(code);
}

CodeBook CodeBook::of_values(const gemm::WeightType& type) {
  CodeBook book;
  const int count = 1 << type.bits;
  // Rounding a small negative weight to an integer leaves a negative zero.
  if (type.exponent_bits == 0) book.add(type.is_signed ? count / 2 : 0, -0.0F);
  for (int code = 0; code < count; ++code) book.add(code, value_of(type, code));
  book.description_ = type.exponent_bits == 0 ? fmt::format("a value of {}, a whole number from {} to {}",
                                                            type.name, book.number(0), book.number(count - 1))
                                              : "exactly a finite value of " + type.name;
  return book;
}

CodeBook CodeBook::of_codes(const gemm::WeightType& type) {
  CodeBook book;
  const int count = 1 << type.bits;
  book.add(0, -0.0F);
  for (int code = 0; code < count; ++code) {
    if (std::isfinite(value_of(type, code))) book.add(code, static_cast<float>(code));
  }
  book.description_ = fmt::format("the code of a finite value of {}, from 0 to {}", type.name, count - 1);
  return book;
}

}  // namespace wsmodel::packing
