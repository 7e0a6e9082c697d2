#pragma once

#include <functional>

#include "compiler/program/program.h"

namespace wsmodel::compiler {

/// The form of packed weights, whose layout docs/packed-weights.md has.
struct Packing {
  int bits = 0;
  /// Zero for an integer.
  int exponent_bits = 0;
  bool is_signed = false, zero_points = false;
  /// Zero for one scale in each row.
  int group_size = 0;

  /// Of an `Unpack`.
  static Packing of(const Operation& unpack);
  /// Those of one band that so many columns take.
  [[nodiscard]] Expr code_words(const Expr& columns) const { return columns * 2 * bits; }
  [[nodiscard]] Expr scale_words(const Expr& columns) const {
    return (group_size == 0 ? 1 : max(1, columns / group_size)) * (zero_points ? 64 : 32);
  }

  using Words = std::function<std::uint64_t(Int index)>;
  /// One element of a band.
  [[nodiscard]] Number weight(Type type, const Words& codes, const Words& scales, Int row, Int column) const;
};

}  // namespace wsmodel::compiler
