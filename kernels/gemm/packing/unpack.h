#pragma once

// Reading a blob into the caller's arrays, which are dense and row-major.

#include "kernels/gemm/packing/format.h"

namespace wsmodel::packing {

/// Any of the three may be null. `zeros` is left alone if there are none.
void unpack_into(const Format& format, const std::uint8_t* blob, float* values, float* scales, float* zeros);
void dequantize_into(const Format& format, const std::uint8_t* blob, float* weights);

}  // namespace wsmodel::packing
