#pragma once

// The order of the bits in a block of 64 x 64 codes: each thread of a warpgroup finds its own WGMMA operands.

#include <array>
#include <cstdint>

namespace wsmodel::packing {

constexpr std::int64_t block_side = 64;

/// A code in each byte, by row and then column.
using Block = std::array<std::array<std::uint8_t, block_side>, block_side>;

/// The stored form has 512 * `bits` bytes.
void store_block(const Block& codes, int bits, std::uint8_t* stored);
Block load_block(const std::uint8_t* stored, int bits);

}  // namespace wsmodel::packing
