// GPTQ's first format stores each zero point less one. Programs differ in how they subtract it:
// - AutoGPTQ does so before it packs them, so a zero of 0 sets its own bits and all higher ones of its word.
// - GPTQModel subtracts from the packed words, so a zero of 0 borrows from the next.
// - At 3 bits, GPTQModel subtracts from each zero, modulo 8. Until April 2026 it subtracted three words that
//   are not a run of ones, which moves nearly every zero by another amount.

#include "kernels/gemm/packing/gptq_zeros.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "base/text.h"
#include "kernels/gemm/packing/elements.h"

namespace wsmodel::packing {
namespace {

using Zeros = std::vector<std::uint8_t>;
/// What to add to each of three words in turn.
using Offsets = std::array<std::uint32_t, 3>;

enum class Writer : std::uint8_t { Unknown, V2, AutoGptq, GptqModel, OldGptqModel };

Writer writer_of(const std::string& format) {
  if (const auto index = find_label(format, {"gptq", "gptq_v2", "autogptq", "gptqmodel", "gptqmodel_old"}))
    return static_cast<Writer>(*index);
  throw InputError(
      "checkpoint_format",
      "expected gptq or gptq_v2, or a writer of gptq (autogptq, gptqmodel or gptqmodel_old), not " +
          quote(format));
}

Offsets gptqmodel_offsets(int bits) {
  if (bits == 3) return {0x24924924, 0x92492492, 0x49249249};
  const std::uint32_t ones = 0xFFFFFFFF / ((1U << bits) - 1);
  return {ones, ones, ones};
}

/// A group's codes run on from word to word, least significant bit first.
Zeros codes_in(const HostMatrix& qzeros, std::int64_t n, int bits, const Offsets& offsets = {}) {
  Zeros codes;
  codes.reserve(qzeros.rows * n);
  for (std::int64_t group = 0; group < qzeros.rows; ++group) {
    const auto word = [&](std::int64_t i) -> std::uint32_t {
      return element_at<std::uint32_t>(qzeros, group, i) + offsets[i % 3];
    };
    for (std::int64_t bit = 0; bit < n * bits; bit += bits) {
      std::uint32_t code = word(bit / 32) >> bit % 32;
      if (bit % 32 + bits > 32) code |= word(bit / 32 + 1) << (32 - bit % 32);
      codes.push_back(code & ((1U << bits) - 1));
    }
  }
  return codes;
}

double variance(const Zeros& zeros) {
  double sum = 0;
  double squares = 0;
  for (const double zero : zeros) sum += zero, squares += zero * zero;
  const auto count = static_cast<double>(zeros.size());
  return squares / count - sum / count * sum / count;
}

}  // namespace

Zeros gptq_zeros(const HostMatrix& qzeros, std::int64_t n, int bits, const CheckpointOptions& options) {
  const Writer writer = writer_of(options.checkpoint_format);
  if (writer == Writer::OldGptqModel || (writer == Writer::GptqModel && bits != 3))
    return codes_in(qzeros, n, bits, gptqmodel_offsets(bits));
  Zeros zeros = codes_in(qzeros, n, bits);
  if (writer == Writer::V2) return zeros;

  const int middle = 1 << (bits - 1);
  for (std::uint8_t& zero : zeros) zero = (zero + 1) % (2 * middle);
  const auto all_are = [&](int zero) { return std::ranges::count(zeros, zero) == std::ssize(zeros); };
  if (bits == 3 && writer != Writer::AutoGptq) {
    // A symmetric layer, with 4 taken from each zero. No quantizer makes them all 1.
    if (all_are(1)) std::ranges::fill(zeros, middle);
    // Real zeros lie close together, and the wrong reading scatters them by their place among 32.
    if (Zeros old = codes_in(qzeros, n, bits, gptqmodel_offsets(bits)); 2 * variance(old) < variance(zeros))
      return old;
  }
  if (writer == Writer::Unknown && all_are(middle + 1)) {
    throw InputError("qzeros",
                     fmt::format("all are stored as {}, as in a symmetric layer of the format gptq_v2; "
                                 "give the config's checkpoint_format",
                                 middle));
  }
  const std::ptrdiff_t wrapped = std::ranges::count(zeros, 0);
  if (wrapped == 0 || writer == Writer::GptqModel) return zeros;
  if (writer == Writer::Unknown) {
    throw InputError(
        "qzeros",
        fmt::format("{} are stored as {}, which programs mean differently; give as checkpoint_format "
                    "the one that wrote it (meta.quantizer in the config, if it is GPTQModel): "
                    "autogptq, gptqmodel, or gptqmodel_old for 3 bits before April 2026",
                    wrapped, 2 * middle - 1));
  }
  if (options.on_warning) {
    options.on_warning(
        fmt::format("qzeros: {} are read as 0, but AutoGPTQ overwrites up to {} zeros after a true "
                    "one, and those are lost",
                    wrapped, 31 / bits));
  }
  return zeros;
}

}  // namespace wsmodel::packing
