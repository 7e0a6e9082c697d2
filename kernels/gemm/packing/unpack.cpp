#include "kernels/gemm/packing/unpack.h"

#include "base/parallel.h"
#include "kernels/gemm/packing/code_book.h"
#include "kernels/gemm/packing/elements.h"
#include "kernels/gemm/packing/packer.h"

namespace wsmodel::packing {
namespace {

/// `after_band` gets each band's first row and its end, while its values are in the cache.
void read_values(const Format& format, const std::uint8_t* blob, float* values,
                 const std::function<void(std::int64_t, std::int64_t)>& after_band = {}) {
  const CodeBook book = CodeBook::of_values(format.type());
  parallel_for(format.layout().bands, [&](std::size_t band) {
    const std::int64_t row = static_cast<std::int64_t>(band) * block_side;
    for (std::int64_t column = 0; column < format.k; column += block_side) {
      const Extent extent = extent_at(format, row, column);
      const Block codes = load_block(blob + format.block_offset(row, column), format.type().bits);
      for (int i = 0; i < extent.rows; ++i) {
        for (int j = 0; j < extent.columns; ++j)
          values[(row + i) * format.k + column + j] = book.number(codes[i][j]);
      }
    }
    if (after_band) after_band(row, std::min(row + block_side, format.n));
  });
}

/// The product is exact in a float, or else too small or too large for the scales' type, so it is rounded
/// once.
template <class Scale>
void scale_row(const Format& format, const std::uint8_t* blob, std::int64_t row, float* values) {
  const std::int64_t size = format.group_size == 0 ? format.k : format.group_size;
  for (std::int64_t group = 0; group < format.groups(); ++group) {
    const float scale = widened(load<Scale>(blob, format.scale_offset(row, group)));
    const float zero = format.zero_points ? widened(load<Scale>(blob, format.zero_offset(row, group))) : 0;
    for (std::int64_t column = group * size; column < std::min((group + 1) * size, format.k); ++column)
      values[column] = widened(Scale((values[column] - zero) * scale));
  }
}

}  // namespace

void unpack_into(const Format& format, const std::uint8_t* blob, float* values, float* scales, float* zeros) {
  if (values != nullptr) read_values(format, blob, values);
  with_scale_type(format, [&]<class Scale>(Scale) {
    for (std::int64_t row = 0; row < format.n; ++row) {
      for (std::int64_t group = 0; group < format.groups(); ++group) {
        const std::int64_t at = row * format.groups() + group;
        if (scales != nullptr) scales[at] = widened(load<Scale>(blob, format.scale_offset(row, group)));
        if (zeros != nullptr && format.zero_points)
          zeros[at] = widened(load<Scale>(blob, format.zero_offset(row, group)));
      }
    }
  });
}

void dequantize_into(const Format& format, const std::uint8_t* blob, float* weights) {
  with_scale_type(format, [&]<class Scale>(Scale) {
    read_values(format, blob, weights, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t row = first; row < end; ++row)
        scale_row<Scale>(format, blob, row, weights + row * format.k);
    });
  });
}

}  // namespace wsmodel::packing

namespace wsmodel {

UnpackedWeights unpack_weights(std::span<const std::uint8_t> blob) {
  const auto format = packing::Format::of_blob(blob);
  const std::size_t scales = format.n * format.groups();
  UnpackedWeights parts = {std::vector<float>(format.n * format.k), std::vector<float>(scales),
                           std::vector<float>(format.zero_points ? scales : 0)};
  packing::unpack_into(format, blob.data(), parts.values.data(), parts.scales.data(), parts.zeros.data());
  return parts;
}

std::vector<float> dequantize(std::span<const std::uint8_t> blob) {
  const auto format = packing::Format::of_blob(blob);
  std::vector<float> weights(format.n * format.k);
  packing::dequantize_into(format, blob.data(), weights.data());
  return weights;
}

}  // namespace wsmodel
