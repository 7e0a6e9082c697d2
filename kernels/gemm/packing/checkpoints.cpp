// GPTQ's and AWQ's tensors. Both are transposed, with K or the groups down their rows.

#include <fmt/format.h>

#include <set>

#include "kernels/gemm/packing/elements.h"
#include "kernels/gemm/packing/gptq_zeros.h"
#include "kernels/gemm/packing/packer.h"

namespace wsmodel::packing {
namespace {

void check_tensors(const HostMatrix& qweight, const HostMatrix& scales, const HostMatrix& qzeros) {
  for (const auto& [name, matrix] : {std::pair("qweight", qweight), std::pair("qzeros", qzeros)}) {
    check_matrix(name, matrix);
    if (matrix.element != WSMODEL_INT32 && matrix.element != WSMODEL_UINT32)
      throw InputError(name, "expected 32-bit integers, as a checkpoint packs them");
  }
  check_matrix("scales", scales);
  if (scales.element < WSMODEL_BF16)
    throw InputError("scales", "expected floats; the order is qweight, scales, qzeros");
}

/// A last group may be short, so that 2 groups in 384 are of 192 or of 256. Nothing is guessed then.
std::int64_t group_size_of(std::int64_t k, std::int64_t groups, std::optional<int> given) {
  if (given) return *given;
  if (groups == 1) return 0;
  std::set<std::int64_t> likely;
  if (k % groups == 0) likely.insert(k / groups);
  for (std::int64_t size = 1; size < k; size *= 2) {
    if (cover(k, size) == groups) likely.insert(size);
  }
  if (likely.size() != 1)
    throw InputError(
        "group_size",
        fmt::format("does not follow from k = {} and {} groups; give the checkpoint's", k, groups));
  return *likely.begin();
}

Format checkpoint_format(std::int64_t k, int bits, bool zero_points, std::int64_t group_size,
                         const HostMatrix& scales, const CheckpointOptions& options) {
  const std::string own_scale_dtype = scales.element == WSMODEL_FP16 ? "fp16" : "bf16";
  Format format({scales.columns, k, fmt::format("{}int{}", zero_points ? "u" : "", bits),
                 static_cast<int>(group_size), zero_points,
                 options.scale_dtype.empty() ? own_scale_dtype : options.scale_dtype});
  check_shape("scales", scales, format.groups(), format.n,
              fmt::format("[groups, n] for k = {} and a group_size of {}", k, group_size));
  return format;
}

/// GPTQ's codes run on from word to word down a column, least significant bit first. Eight fill `bits` bytes,
/// so a block's share of a column starts on a word.
void read_gptq_codes(const HostMatrix qweight, int bits, const Extent extent, Block& codes) {
  constexpr int most_words = block_side * 8 / 32;
  std::array<std::array<std::uint32_t, most_words + 1>, block_side> streams{};
  const std::int64_t first = extent.column * bits / 32;
  for (int word = 0; word < cover(std::int64_t{extent.columns} * bits, 32); ++word) {
    for (int i = 0; i < extent.rows; ++i)
      streams[i][word] = element_at<std::uint32_t>(qweight, first + word, extent.row + i);
  }
  for (int i = 0; i < extent.rows; ++i) {
    for (int j = 0; j < extent.columns; j += 8) {
      auto eight = load<std::uint64_t>(streams[i].data(), std::int64_t{j} / 8 * bits);
      for (int each = 0; each < 8; ++each, eight >>= bits) codes[i][j + each] = eight & ((1U << bits) - 1);
    }
  }
}

int gptq_bits(const HostMatrix& qzeros, std::int64_t n, std::optional<int> given) {
  std::vector<int> fitting = {2, 3, 4, 8};
  if (given) {
    if (std::ranges::count(fitting, *given) == 0)
      throw InputError("bits", fmt::format("expected 2, 3, 4 or 8, not {}", *given));
    return *given;
  }
  std::erase_if(fitting, [&](int bits) { return cover(n * bits, 32) != qzeros.columns; });
  if (fitting.empty())
    throw InputError("qzeros", fmt::format("its {} columns do not hold n = {} zeros of 2, 3, 4 or 8 bits",
                                           qzeros.columns, n));
  if (fitting.size() > 1) throw InputError("bits", "does not follow from so few rows; give the checkpoint's");
  return fitting[0];
}

/// The length of the first run, which is the group size unless the columns were reordered.
std::int64_t first_run(const HostMatrix& g_idx) {
  std::int64_t length = 1;
  while (length < g_idx.rows && number_at(g_idx, length, 0) == number_at(g_idx, 0, 0)) ++length;
  return length;
}

std::int64_t group_size_in(const HostMatrix& g_idx, std::int64_t k, std::int64_t groups,
                           std::optional<int> given) {
  check_shape("g_idx", g_idx, k, 1, "one for each of K");
  const std::int64_t size = first_run(g_idx);
  for (std::int64_t i = 0; i < k; ++i) {
    if (const std::int64_t expected = i / size; number_at(g_idx, i, 0) != static_cast<double>(expected))
      throw InputError(
          "g_idx",
          "act-order (desc_act) is not supported: each group must be a run of K, with g_idx[i] = "
          "i / group_size");
  }
  if (cover(k, size) != groups)
    throw InputError("g_idx", fmt::format("has {} groups, but scales has {}", cover(k, size), groups));
  if (groups == 1) return given.value_or(0);
  if (given && *given != size)
    throw InputError("group_size", fmt::format("is {}, but g_idx has groups of {}", *given, size));
  return size;
}

/// AWQ's word has eight adjacent rows: the even ones in its low half, and the odd ones in its high half.
constexpr int awq_code(std::uint32_t word, std::int64_t row) {
  return static_cast<int>(word >> (4 * (row % 8 / 2) + 16 * (row % 2)) & 15);
}

void read_awq_codes(const HostMatrix qweight, const Extent extent, Block& codes) {
  // The rows of `qweight` lie far apart, so all are fetched before any is used.
  std::array<std::array<std::uint32_t, block_side>, block_side / 8> words{};
  for (int j = 0; j < extent.columns; ++j) {
    for (int word = 0; word < extent.rows / 8; ++word)
      words[word][j] = element_at<std::uint32_t>(qweight, extent.column + j, extent.row / 8 + word);
  }
  for (int i = 0; i < extent.rows; ++i) {
    for (int j = 0; j < block_side; ++j) codes[i][j] = awq_code(words[i / 8][j], i);
  }
}

}  // namespace

Packer gptq_packer(const HostMatrix& qweight, const HostMatrix& scales, const HostMatrix& qzeros,
                   const std::optional<HostMatrix>& g_idx, const CheckpointOptions& options) {
  check_tensors(qweight, scales, qzeros);
  const std::int64_t n = scales.columns;
  const std::int64_t groups = scales.rows;
  if (qweight.columns != n)
    throw InputError("qweight",
                     fmt::format("has {} columns, but GPTQ's has n, and scales has n = {}{}", qweight.columns,
                                 n, 8 * qweight.columns == n ? "; is it AWQ's?" : ""));
  const int bits = gptq_bits(qzeros, n, options.bits);
  check_shape("qzeros", qzeros, groups, cover(n * bits, 32), "[groups, n * bits / 32]");
  if (qweight.rows * 32 % bits != 0)
    throw InputError(
        "qweight", fmt::format("its {} rows do not hold a whole number of {}-bit codes", qweight.rows, bits));
  const std::int64_t k = qweight.rows * 32 / bits;

  const std::int64_t group_size = g_idx ? group_size_in(*g_idx, k, groups, options.group_size)
                                        : group_size_of(k, groups, options.group_size);

  std::vector<std::uint8_t> zeros = gptq_zeros(qzeros, n, bits, options);
  const bool is_symmetric = std::ranges::count(zeros, 1 << (bits - 1)) == n * groups;
  const Format format =
      checkpoint_format(k, bits, options.keep_zeros || !is_symmetric, group_size, scales, options);
  return {
      format, [=](const Extent& extent, Block& codes) { read_gptq_codes(qweight, bits, extent, codes); },
      transposed(scales),
      [n, zeros = std::move(zeros)](std::int64_t row, std::int64_t group) { return zeros[group * n + row]; }};
}

Packer awq_packer(const HostMatrix& qweight, const HostMatrix& scales, const HostMatrix& qzeros,
                  const CheckpointOptions& options) {
  check_tensors(qweight, scales, qzeros);
  if (8 * qweight.columns != scales.columns)
    throw InputError(
        "qweight",
        fmt::format("has {} columns, but that of AWQ's GEMM version has n / 8, and scales has n = {}; "
                    "is it {}?",
                    qweight.columns, scales.columns,
                    qweight.rows == scales.rows ? "the GEMV version" : "GPTQ's"));
  check_shape("qzeros", qzeros, scales.rows, qweight.columns, "[groups, n / 8]");
  const std::int64_t k = qweight.rows;
  const std::int64_t group_size = group_size_of(k, scales.rows, options.group_size);
  return {checkpoint_format(k, 4, true, group_size, scales, options),
          [=](const Extent& extent, Block& codes) { read_awq_codes(qweight, extent, codes); },
          transposed(scales),
          [=](std::int64_t row, std::int64_t group) {
            return awq_code(element_at<std::uint32_t>(qzeros, group, row / 8), row);
          }};
}

}  // namespace wsmodel::packing

namespace wsmodel {

std::vector<std::uint8_t> pack_gptq(const HostMatrix& qweight, const HostMatrix& scales,
                                    const HostMatrix& qzeros, const std::optional<HostMatrix>& g_idx,
                                    const CheckpointOptions& options) {
  return packing::gptq_packer(qweight, scales, qzeros, g_idx, options).blob();
}

std::vector<std::uint8_t> pack_awq(const HostMatrix& qweight, const HostMatrix& scales,
                                   const HostMatrix& qzeros, const CheckpointOptions& options) {
  return packing::awq_packer(qweight, scales, qzeros, options).blob();
}

}  // namespace wsmodel
