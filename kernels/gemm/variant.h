#pragma once

#include <string>
#include <vector>

#include "codegen/runtime/driver.h"
#include "kernels/gemm/device/params.h"
#include "model/pipeline.h"

namespace wsmodel::gemm {

/// The names of `Variant`'s fields, in order. Each is a symbol or a definition of the pipeline.
const std::vector<std::string>& variant_fields();

Variant variant_of(const Pipeline& pipeline, const Values& values);

/// Of a single cluster.
LaunchShape launch_shape_of(const Pipeline& pipeline, const Values& values);

/// The clusters that run at once, which `resident` gives for a limit on SMs and a count of CTAs on each.
/// Throws `CheckFailed` if the kernel, compiled with these registers, cannot run.
int room_for(const Pipeline& pipeline, const Values& values, int registers,
             const std::function<int(int, int)>& resident);

}  // namespace wsmodel::gemm
