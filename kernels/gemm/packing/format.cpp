#include "kernels/gemm/packing/format.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/spelling.h"
#include "base/text.h"
#include "kernels/gemm/packing/block.h"

namespace wsmodel::packing {
namespace {

static_assert(std::endian::native == std::endian::little, "blobs are copied to and from native integers");

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::array<char, 12> dtype;
  std::int64_t n, k;
  std::int32_t group_size;
  std::uint32_t zero_points;
  std::array<char, 8> scale_dtype;
  std::array<char, 72> unused;
};
static_assert(sizeof(Header) == gemm::PackedLayout::header_bytes);

constexpr std::array<char, 8> magic = {'W', 'S', 'M', 'P', 'A', 'C', 'K', '\0'};

template <std::size_t Size>
std::string text_of(const std::array<char, Size>& field) {
  return {field.begin(), std::find(field.begin(), field.end(), '\0')};
}

const gemm::WeightType& type_named(const std::string& name) {
  std::vector<std::string> names;
  for (const gemm::WeightType& type : gemm::weight_types()) names.push_back(type.name);
  if (const std::optional<std::size_t> found = find_label(name, names)) return gemm::weight_types()[*found];
  throw InputError(
      "dtype",
      "expected int1 to int8, uint1 to uint8, or a float of 3 to 8 bits such as e2m1, not " + quote(name));
}

Format format_in(const Header& header) {
  try {
    return Format({header.n, header.k, text_of(header.dtype), header.group_size, header.zero_points != 0,
                   text_of(header.scale_dtype)});
  } catch (const InputError& error) {
    throw InputError("blob", std::string("its header is damaged: ") + error.what());
  }
}

}  // namespace

Format::Format(const PackedFormat& wanted) : PackedFormat(wanted), type_(&type_named(dtype)) {
  static const std::vector<std::string> scale_dtypes = {"bf16", "fp16"};
  dtype = type_->name;
  scale_dtype = scale_dtypes[parse_label("scale_dtype", scale_dtype, scale_dtypes)];
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  if (n < 1 || k < 1 || n > most || k > most)
    throw InputError(fmt::format("n and k must be from 1 to {}, not {} and {}", most, n, k));
  if (group_size < 0 || (group_size != 16 && group_size != 32 && group_size % 64 != 0))
    throw InputError("group_size",
                     fmt::format("expected 16, 32, a multiple of 64, or 0 for one scale in each "
                                 "row, not {}",
                                 group_size));
  if (zero_points && type_->exponent_bits != 0)
    throw InputError("zeros", "only integer types have zero points, and " + dtype + " is a float");
  if (scale_dtype == "fp16" && type_->exponent_bits > 4 && dtype != "e5m2")
    throw InputError("scale_dtype", "fp16 cannot hold every value of " + dtype + "; use bf16");
  layout_ = gemm::PackedLayout::of(n, k, type_->bits, group_size, zero_points);
}

void Format::write_header(std::uint8_t* blob) const {
  Header header = {magic, packed_version, {}, n, k, group_size, zero_points ? 1U : 0U, {}, {}};
  dtype.copy(header.dtype.data(), header.dtype.size());
  scale_dtype.copy(header.scale_dtype.data(), header.scale_dtype.size());
  std::memcpy(blob, &header, sizeof header);
}

Format Format::of_blob(std::span<const std::uint8_t> blob) {
  Header header{};
  if (blob.size() < sizeof header)
    throw InputError("blob", fmt::format("has {} bytes, and the header of packed weights alone has {}",
                                         blob.size(), sizeof header));
  std::memcpy(&header, blob.data(), sizeof header);
  if (header.magic != magic)
    throw InputError("blob", "does not start with WSMPACK, so it is not wsmodel's packed weights");
  if (header.version > packed_version)
    throw InputError("blob",
                     fmt::format("has version {} of the layout, and this wsmodel reads up to version {}; "
                                 "upgrade it, or pack the weights again",
                                 header.version, packed_version));
  Format format = format_in(header);
  std::array<std::uint8_t, sizeof header> sound{};
  format.write_header(sound.data());
  if (const auto at = std::mismatch(sound.begin(), sound.end(), blob.begin()).first; at != sound.end())
    throw InputError("blob", fmt::format("its header is damaged at byte {}", at - sound.begin()));
  if (blob.size() != format.bytes())
    throw InputError("blob", fmt::format("has {} bytes, but its header describes {} x {} weights of {} in {}",
                                         blob.size(), format.n, format.k, format.dtype, format.bytes()));
  return format;
}

std::int64_t Format::block_offset(std::int64_t row, std::int64_t column) const {
  return gemm::PackedLayout::header_bytes + row / block_side * layout_.band_code_bytes +
         column / block_side * (block_side * block_side / 8) * type_->bits;
}

std::int64_t Format::scale_offset(std::int64_t row, std::int64_t group) const {
  const std::int64_t within = row % block_side;
  const std::int64_t entry = 32 * group + 8 * (within / 16) + within % 8;
  return layout_.scales_offset() + row / block_side * layout_.band_scale_bytes +
         entry * (zero_points ? 8 : 4) + 2 * (within / 8 % 2);
}

}  // namespace wsmodel::packing

namespace wsmodel {

PackedFormat packed_format(std::span<const std::uint8_t> blob) { return packing::Format::of_blob(blob); }

}  // namespace wsmodel
