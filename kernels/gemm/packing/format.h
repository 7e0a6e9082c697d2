#pragma once

// A blob's header, and the sizes that follow from it.

#include "kernels/gemm/packing/layout.h"
#include "kernels/gemm/weight_types.h"
#include "wsmodel/packing.h"

namespace wsmodel::packing {

/// A format that the kernels can read.
class Format : public PackedFormat {
 public:
  /// Throws `InputError` for the field at fault. Types may have other names, such as `torch.float16`.
  explicit Format(const PackedFormat& wanted);

  static Format of_blob(std::span<const std::uint8_t> blob);
  void write_header(std::uint8_t* blob) const;

  [[nodiscard]] const gemm::WeightType& type() const { return *type_; }
  [[nodiscard]] const gemm::PackedLayout& layout() const { return layout_; }
  [[nodiscard]] std::size_t bytes() const { return layout_.total_bytes(); }

  /// Those of a row, without the padding.
  [[nodiscard]] std::int64_t groups() const { return group_size == 0 ? 1 : (k - 1) / group_size + 1; }
  [[nodiscard]] std::int64_t group_of(std::int64_t column) const {
    return group_size == 0 ? 0 : column / group_size;
  }

  /// Of the block of codes that holds this weight.
  [[nodiscard]] std::int64_t block_offset(std::int64_t row, std::int64_t column) const;
  [[nodiscard]] std::int64_t scale_offset(std::int64_t row, std::int64_t group) const;
  [[nodiscard]] std::int64_t zero_offset(std::int64_t row, std::int64_t group) const {
    return scale_offset(row, group) + 4;
  }

 private:
  const gemm::WeightType* type_;
  gemm::PackedLayout layout_{};
};

}  // namespace wsmodel::packing
