#pragma once

#include "kernels/gemm/device/params.h"
#include "kernels/launching.h"

namespace wsmodel::gemm {

inline Variant variant_of(const Pipeline& pipeline, const Values& values) {
  return read_variant<Variant>("kernels/gemm/device/params.h", pipeline, values);
}

}  // namespace wsmodel::gemm
