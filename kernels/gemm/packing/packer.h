#pragma once

#include "kernels/gemm/packing/block.h"
#include "kernels/gemm/packing/format.h"

namespace wsmodel::packing {

/// The part of a block that is not padding.
struct Extent {
  std::int64_t row, column;
  int rows, columns;
};

/// Weights whose shapes have been checked, and which may still be refused for a number. It refers to the
/// caller's matrices. Several threads call its functions at once.
struct Packer {
  Format format;
  std::function<void(const Extent&, Block&)> read_codes;
  /// n x groups.
  HostMatrix scales;
  std::function<double(std::int64_t row, std::int64_t group)> zero_at;

  /// Fills all `format.bytes()`, whatever they held.
  void write(std::uint8_t* blob) const;
  [[nodiscard]] std::vector<std::uint8_t> blob() const;
};

Packer plain_packer(const HostMatrix& values, const HostMatrix& scales,
                    const std::optional<HostMatrix>& zeros, const PackOptions& options);
Packer gptq_packer(const HostMatrix& qweight, const HostMatrix& scales, const HostMatrix& qzeros,
                   const std::optional<HostMatrix>& g_idx, const CheckpointOptions& options);
Packer awq_packer(const HostMatrix& qweight, const HostMatrix& scales, const HostMatrix& qzeros,
                  const CheckpointOptions& options);

inline Extent extent_at(const PackedFormat& format, std::int64_t row, std::int64_t column) {
  return {row, column, static_cast<int>(std::min(block_side, format.n - row)),
          static_cast<int>(std::min(block_side, format.k - column))};
}

}  // namespace wsmodel::packing
