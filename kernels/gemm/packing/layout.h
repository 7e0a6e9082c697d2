#pragma once

#include "codegen/device/tensor_map.h"

// Where packed weights keep their parts, in version 1 of the layout (docs/packed-weights.md).

namespace wsmodel::gemm {

/// A header, then each band's codes, then each band's scales. A band is 64 rows. All lengths are in bytes.
template <class Number>
struct LayoutOf {
  static constexpr long long header_bytes = 128;
  static constexpr long long band_rows = 64;
  static constexpr long long k_multiple = 256;

  Number bands, padded_k, groups;
  Number band_code_bytes, band_scale_bytes;

  /// A `group_size` of 0 gives each row one scale.
  static LayoutOf of(const Number& n, const Number& k, int bits, int group_size, bool zero_points) {
    const auto parts = [](const Number& whole, long long unit) { return (whole + (unit - 1)) / unit; };
    const Number padded_k = parts(k, k_multiple) * k_multiple;
    const Number groups = group_size == 0 ? 1 : parts(padded_k, group_size);
    return {parts(n, band_rows), padded_k, groups, padded_k * (band_rows * bits / 8),
            groups * (band_rows * (zero_points ? 4 : 2))};
  }
  [[nodiscard]] Number scales_offset() const { return header_bytes + bands * band_code_bytes; }
  [[nodiscard]] Number total_bytes() const { return scales_offset() + bands * band_scale_bytes; }
};
using PackedLayout = LayoutOf<long long>;

}  // namespace wsmodel::gemm
