#pragma once

#include <span>

#include "codegen/runtime/gpu.h"
#include "kernels/device/elements.h"
#include "kernels/family.h"

// What the families' workloads have in common.

namespace wsmodel {

/// The cubin of a family's `reference.h` and `reference.cuh`.
std::string compile_reference(const std::string& family);

/// Waits for a reference result, and gives the kernels that are checked against it as long.
void await_reference(double flop);

/// Of an output of this shape.
Verdict verdict_of(const Findings& found, Int rows, Int columns);

/// Each throws `CheckFailed` unless the status is 0.
void check_tensor_maps(int status);
void check_foreign_launch(int status);

template <class Arguments>
Job foreign_job(ForeignLaunch launch, const Arguments& arguments) {
  return [launch, arguments] { check_foreign_launch(launch(&arguments, Gpu::get().stream())); };
}

}  // namespace wsmodel
