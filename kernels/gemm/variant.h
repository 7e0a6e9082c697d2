#pragma once

#include <string>
#include <vector>

#include "kernels/gemm/device/params.h"
#include "model/pipeline.h"

namespace wsmodel::gemm {

/// The names of `Variant`'s fields, in order. Each is a symbol or a definition of the pipeline.
const std::vector<std::string>& variant_fields();

Variant variant_of(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::gemm
