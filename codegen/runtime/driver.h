#pragma once

#include <string>
#include <vector>

#include "codegen/runtime/cuda_abi.h"
#include "codegen/runtime/shared_library.h"
#include "wsmodel/error.h"

// The CUDA driver, with no state of its own.

namespace wsmodel {

/// A kernel hung or faulted. The process cannot use the GPU again.
class GpuLost : public CheckFailed {
 public:
  using CheckFailed::CheckFailed;
};

struct LaunchShape {
  unsigned ctas = 1;
  unsigned threads = 1;
  unsigned smem_bytes = 0;
  unsigned cluster = 1;
  unsigned ctas_per_sm = 1;
};

namespace driver {

/// Throws `MissingResource` without one.
const SharedLibrary& library();

/// The files of a toolkit's library that this driver can run, newest first: none of a later major release.
std::vector<std::string> usable_files(const std::string& stem);

/// Unless the status is 0, throws `GpuLost` for a kernel's fault, and otherwise `MissingResource`.
void check(int status, const char* function);

template <class... Arguments>
void call(const char* function, Arguments... arguments) {
  check(library().call(function, arguments...), function);
}

template <class... Parameters>
auto function(const char* name) {
  return reinterpret_cast<int (*)(Parameters...)>(library().address(name));
}

/// Throws `MissingResource` for any other device.
std::string name_of_hopper(int device);

/// What `cuLaunchKernelEx` takes.
struct Launch {
  Launch(const LaunchShape& shape, void* stream, bool programmatic = false);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  std::array<abi::LaunchAttribute, 2> attributes{};
  abi::LaunchConfig config;
};

/// How many clusters of this shape run at once in the stream's context, on at most `sm_limit` of its `sms`
/// unless that is 0.
int resident_clusters(void* function, LaunchShape shape, int sms, int sm_limit, void* stream = nullptr);

}  // namespace driver
}  // namespace wsmodel
