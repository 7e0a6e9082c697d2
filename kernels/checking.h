#pragma once

#include <span>

#include "codegen/runtime/launcher.h"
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

/// Throws `CheckFailed` unless the status is 0.
void check_foreign_launch(int status);

/// What the jobs of one workload share.
struct Jobs {
  DeviceBuffer workspace{16};
  /// Each call of any job takes the next copy of the arguments.
  std::shared_ptr<std::size_t> calls = std::make_shared<std::size_t>(0);

  /// `Arguments` is the signature's struct, whose workspace this fills in.
  template <class Arguments>
  Job bind(const Pipeline& pipeline, const Values& values, Signature signature, const DeviceFunction& kernel,
           std::vector<Arguments> copies) {
    std::vector<std::pair<const void*, void**>> each;
    each.reserve(copies.size());
    for (Arguments& x : copies) each.emplace_back(&x, &x.workspace);
    return bind_each(pipeline, values, CompiledSignature(std::move(signature)), kernel, each);
  }
  /// The same for any struct: each copy's address, and that of its workspace's field.
  Job bind_each(const Pipeline& pipeline, const Values& values, const CompiledSignature& signature,
                const DeviceFunction& kernel, const std::vector<std::pair<const void*, void**>>& copies);
};

template <class Arguments>
Job foreign_job(ForeignLaunch launch, const Arguments& arguments) {
  return [launch, arguments] { check_foreign_launch(launch(&arguments, Gpu::get().stream())); };
}

}  // namespace wsmodel
