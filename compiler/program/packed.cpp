#include "compiler/program/packed.h"

#include <cmath>

namespace wsmodel::compiler {

Packing Packing::of(const Operation& unpack) {
  const std::vector<int>& x = unpack.numbers;
  return {x[0], x[1], x[2] != 0, x[3] != 0, x[4]};
}

Number Packing::weight(Type type, const Words& codes, const Words& scales, Int row, Int column) const {
  const Int thread = row / 16 * 32 + row % 8 * 4 + column % 8 / 2;
  const Int pair = column % 64 / 8 * 2 + row % 16 / 8;
  Int code = 0;
  for (Int bit = 0; bit < bits; ++bit) {
    const Int word = (pair * bits + bit) / 16;
    const Int piece = word < Int{bits} / 4 * 4 ? 4 : word < Int{bits} / 2 * 2 ? 2 : 1;
    const std::uint64_t found =
        codes(128 * (column / 64 * bits + word - word % piece) + piece * thread + word % piece);
    code |= static_cast<Int>(found >> ((pair * bits + bit) % 16 + column % 2 * 16) & 1) << bit;
  }
  const Int entry = ((group_size == 0 ? 0 : column / group_size) * 32 + thread / 4) * (zero_points ? 2 : 1);
  const auto factor = [&](Int index) {
    return from_bits(scales(index) >> (pair % 2 * 16) & 0xFFFF, type).real;
  };
  auto value =
      static_cast<double>(code - (is_signed ? 1 << (bits - 1) : 0)) - (zero_points ? factor(entry + 1) : 0);
  if (exponent_bits > 0) {
    const int mantissa_bits = bits - 1 - exponent_bits;
    const auto exponent = static_cast<int>(code % (1 << (bits - 1)) >> mantissa_bits);
    const Int mantissa = code % (1 << mantissa_bits) + (exponent > 0 ? 1 << mantissa_bits : 0);
    value = std::ldexp(code >> (bits - 1) != 0 ? -mantissa : mantissa,
                       std::max(1, exponent) - ((1 << (exponent_bits - 1)) - 1) - mantissa_bits);
  }
  return real_number(type, value * factor(entry));
}

}  // namespace wsmodel::compiler
