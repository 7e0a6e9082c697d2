#include "kernels/gemm/packing/packer.h"

#include <fmt/format.h>

#include "base/parallel.h"
#include "kernels/gemm/packing/code_book.h"
#include "kernels/gemm/packing/elements.h"

namespace wsmodel::packing {
namespace {

template <class Scale>
Scale checked_scale(const Packer& packer, std::int64_t row, std::int64_t group) {
  const double given = number_at(packer.scales, row, group);
  const Scale scale(static_cast<float>(given));
  if (!std::isfinite(static_cast<float>(scale)))
    throw InputError("scales", fmt::format("{} for row {}, group {} is not finite in {}", given, row, group,
                                           packer.format.scale_dtype));
  return scale;
}

float checked_zero(const Packer& packer, std::int64_t row, std::int64_t group) {
  const gemm::WeightType& type = packer.format.type();
  const int least = type.is_signed ? -(1 << (type.bits - 1)) : 0;
  const int most = least + (1 << type.bits);
  const double zero = packer.zero_at(row, group);
  if (zero < least || zero > most || zero != std::floor(zero))
    throw InputError(
        "zeros", fmt::format("{} at [{}, {}] is not a zero point of {}, a whole number from {} to {}", zero,
                             row, group, type.name, least, most));
  // Through an integer, so that a negative zero gives the same blob.
  return static_cast<float>(static_cast<int>(zero));
}

template <class Scale>
void write_scales(const Packer& packer, std::int64_t first_row, std::uint8_t* blob) {
  const Format& format = packer.format;
  const auto store = [&](std::int64_t offset, Scale value) {
    std::memcpy(blob + offset, &value, sizeof value);
  };
  std::memset(blob + format.scale_offset(first_row, 0), 0, format.layout().band_scale_bytes);
  for (std::int64_t group = 0; group < format.groups(); ++group) {
    for (std::int64_t row = first_row; row < std::min(first_row + block_side, format.n); ++row) {
      store(format.scale_offset(row, group), checked_scale<Scale>(packer, row, group));
      if (format.zero_points) store(format.zero_offset(row, group), Scale(checked_zero(packer, row, group)));
    }
  }
}

void write_codes(const Packer& packer, std::int64_t row, std::uint8_t* blob) {
  const Format& format = packer.format;
  for (std::int64_t column = 0; column < format.layout().padded_k; column += block_side) {
    Block codes{};
    if (column < format.k) packer.read_codes(extent_at(format, row, column), codes);
    store_block(codes, format.type().bits, blob + format.block_offset(row, column));
  }
}

[[noreturn]] void refuse_value(const HostMatrix& values, std::int64_t row, std::int64_t column,
                               const CodeBook& book) {
  throw InputError("values", fmt::format("{} at [{}, {}] is not {}", number_at(values, row, column), row,
                                         column, book.description()));
}

/// The matrix and the extent are copies, which a store of a code cannot alias.
template <class T>
void encode(const HostMatrix values, const CodeBook& book, const Extent extent, Block& codes) {
  for (int i = 0; i < extent.rows; ++i) {
    for (int j = 0; j < extent.columns; ++j) {
      const int code = book.code(widened(element_at<T>(values, extent.row + i, extent.column + j)));
      if (code < 0) refuse_value(values, extent.row + i, extent.column + j, book);
      codes[i][j] = code;
    }
  }
}

}  // namespace

void Packer::write(std::uint8_t* blob) const {
  // The header comes last, so that what a refusal leaves is not taken for weights.
  std::memset(blob, 0, gemm::PackedLayout::header_bytes);
  parallel_for(format.layout().bands, [&](std::size_t band) {
    const std::int64_t row = static_cast<std::int64_t>(band) * block_side;
    write_codes(*this, row, blob);
    with_scale_type(format, [&]<class Scale>(Scale) { write_scales<Scale>(*this, row, blob); });
  });
  format.write_header(blob);
}

std::vector<std::uint8_t> Packer::blob() const {
  std::vector<std::uint8_t> bytes(format.bytes());
  write(bytes.data());
  return bytes;
}

Packer plain_packer(const HostMatrix& values, const HostMatrix& scales,
                    const std::optional<HostMatrix>& zeros, const PackOptions& options) {
  check_matrix("values", values);
  const Format format({values.rows, values.columns, options.dtype, options.group_size, zeros.has_value(),
                       options.scale_dtype});
  const std::string shape =
      format.group_size == 0 ? "one for each row" : fmt::format("[n, ceil(k / {})]", format.group_size);
  check_shape("scales", scales, format.n, format.groups(), shape);
  if (zeros) check_shape("zeros", *zeros, format.n, format.groups(), shape);
  const CodeBook book =
      options.codes ? CodeBook::of_codes(format.type()) : CodeBook::of_values(format.type());
  return {format,
          [values, book](const Extent& extent, Block& codes) {
            with_element_type(values, [&]<class T>(T) { encode<T>(values, book, extent, codes); });
          },
          scales,
          [matrix = zeros.value_or(HostMatrix{})](std::int64_t row, std::int64_t group) {
            return number_at(matrix, row, group);
          }};
}

}  // namespace wsmodel::packing

namespace wsmodel {

std::vector<std::uint8_t> pack_weights(const HostMatrix& values, const HostMatrix& scales,
                                       const std::optional<HostMatrix>& zeros, const PackOptions& options) {
  return packing::plain_packer(values, scales, zeros, options).blob();
}

}  // namespace wsmodel
