#pragma once

#include "wsmodel/packing.h"

namespace wsmodel::packing {

/// The zero points of a GPTQ layer of `n` rows, by group and then by row. Throws `InputError` where they
/// depend on the program that wrote them, and the options do not name it.
std::vector<std::uint8_t> gptq_zeros(const HostMatrix& qzeros, std::int64_t n, int bits,
                                     const CheckpointOptions& options);

}  // namespace wsmodel::packing
