#pragma once

#include "kernels/attention/device/params.h"
#include "kernels/launching.h"

namespace wsmodel::attention {

inline Variant variant_of(const Pipeline& pipeline, const Values& values) {
  return read_variant<Variant>("kernels/attention/device/params.h", pipeline, values);
}

}  // namespace wsmodel::attention
