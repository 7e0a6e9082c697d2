#include "kernels/gemm/packing/block.h"

#include <cstring>

namespace wsmodel::packing {
namespace {

constexpr std::size_t threads = 128;
constexpr int pairs = 16;

/// One 32-bit word of each thread, as its two halves, so that a loop over them is vectorized.
using Halves = std::array<std::uint16_t, 2 * threads>;
/// With a spare word for what the last code does not spill.
using Words = std::array<Halves, 8 + 1>;
/// One pair of codes of each thread.
using Pairs = std::array<std::uint8_t, 2 * threads>;

/// A quad of threads has 8 adjacent codes, which `copy` gets with their place among the `Pairs`.
template <class Codes, class Copy>
void for_each_quad(Codes& codes, int pair, const Copy& copy) {
  const int row = 8 * (pair % 2);
  const int column = 8 * (pair / 2);
  for (std::size_t quad = 0; quad < threads / 4; ++quad)
    copy(&codes[16 * (quad / 8) + quad % 8 + row][column], 8 * quad);
}

/// `copy` gets each word of each thread, and its offset in the stored block.
template <class Copy>
void for_each_word(Words& words, std::size_t bits, const Copy& copy) {
  std::size_t first = 0;
  for (const std::size_t piece : {4, 4, 2, 1}) {
    if (first + piece > bits) continue;
    for (std::size_t word = 0; word < piece; ++word) {
      for (std::size_t thread = 0; thread < threads; ++thread)
        copy(&words[first + word][2 * thread], 4 * (threads * first + piece * thread + word));
    }
    first += piece;
  }
}

}  // namespace

void store_block(const Block& codes, int bits, std::uint8_t* stored) {
  Words words{};
  for (int pair = 0; pair < pairs; ++pair) {
    Pairs own;
    for_each_quad(codes, pair,
                  [&](const std::uint8_t* quad, std::size_t at) { std::memcpy(&own[at], quad, 8); });
    const int word = pair * bits / 16;
    const int shift = pair * bits % 16;
    for (std::size_t i = 0; i < own.size(); ++i) words[word][i] |= own[i] << shift;
    if (shift + bits <= 16) continue;
    for (std::size_t i = 0; i < own.size(); ++i) words[word + 1][i] = own[i] >> (16 - shift);
  }
  for_each_word(words, bits,
                [&](const std::uint16_t* word, std::size_t at) { std::memcpy(stored + at, word, 4); });
}

Block load_block(const std::uint8_t* stored, int bits) {
  Words words{};
  for_each_word(words, bits, [&](std::uint16_t* word, std::size_t at) { std::memcpy(word, stored + at, 4); });
  Block codes;
  for (int pair = 0; pair < pairs; ++pair) {
    const int word = pair * bits / 16;
    const int shift = pair * bits % 16;
    Pairs own;
    for (std::size_t i = 0; i < own.size(); ++i)
      own[i] = ((words[word][i] | std::uint32_t{words[word + 1][i]} << 16) >> shift) & ((1U << bits) - 1);
    for_each_quad(codes, pair, [&](std::uint8_t* quad, std::size_t at) { std::memcpy(quad, &own[at], 8); });
  }
  return codes;
}

}  // namespace wsmodel::packing
