#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "kernels/gemm/weight_types.h"

namespace wsmodel::packing {

/// The number that each code stands for, and back.
class CodeBook {
 public:
  static CodeBook of_values(const gemm::WeightType& type);
  /// Each code of a finite value stands for itself.
  static CodeBook of_codes(const gemm::WeightType& type);

  [[nodiscard]] float number(std::uint8_t code) const { return numbers_[code]; }

  /// Negative if no code has this number, or it is not finite.
  [[nodiscard]] int code(float number) const {
    const auto bits = std::bit_cast<std::uint32_t>(number);
    return (bits & 0xffff) == 0 ? codes_[bits >> 16] : -1;
  }
  [[nodiscard]] int code(double number) const {
    return static_cast<float>(number) == number ? code(static_cast<float>(number)) : -1;
  }

  /// Which numbers have codes, for an error.
  [[nodiscard]] const std::string& description() const { return description_; }

 private:
  void add(int code, float number);

  std::array<float, 256> numbers_{};
  /// By a number's bits as a bf16, which holds every value of every type.
  std::vector<std::int16_t> codes_ = std::vector<std::int16_t>(1 << 16, -1);
  std::string description_;
};

}  // namespace wsmodel::packing
