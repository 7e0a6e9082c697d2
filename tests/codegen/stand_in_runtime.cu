// Runs the launch function `k` of the generated file KERNEL with no GPU, and keeps what it would launch.

#include <cstring>
#include <string>

#include "stand_in_encode.h"

namespace {

int resident_sms = 0;
void keep(const cudaLaunchConfig_t& config, const void* params);

[[maybe_unused]] cudaError_t launch_detour(const void*, ...) { return cudaErrorUnknown; }

cudaError_t entry_point(const char* name, void** function, ...) {
  *function = std::string(name) == "cuTensorMapEncodeTiled" ? reinterpret_cast<void*>(stand_in_encode<void>)
                                                            : reinterpret_cast<void*>(+[] { return 1; });
  return cudaSuccess;
}

}  // namespace

#undef cudaGetDriverEntryPoint
#undef cudaGetDriverEntryPointByVersion
#define cudaGetDriverEntryPoint entry_point
#define cudaGetDriverEntryPointByVersion entry_point
#define cudaGetDevice(device) (*(device) = resident_sms, cudaSuccess)
#define cudaSetDevice(...) cudaSuccess
#define cudaFuncGetAttributes(found, ...) ((found)->maxThreadsPerBlock = (found)->numRegs = 1024, cudaSuccess)
#define cudaFuncSetAttribute(kernel, attribute, bytes) (static_cast<void>(attribute), cudaSuccess)
#define cudaDeviceGetAttribute(sms, attribute, device) (*(sms) = (device), cudaSuccess)
#define cudaOccupancyMaxActiveClusters(fitting, kernel, config) \
  (*(fitting) = (config)->gridDim.x, cudaSuccess)
#define cudaLaunchKernelExC(config, kernel, arguments) \
  (static_cast<void>(kernel), keep(*(config), (arguments)[0]), cudaSuccess)
#define cudaLaunchKernel launch_detour
#define cudaMemset2DAsync launch_detour

#include KERNEL

namespace {

void* kept = nullptr;
int ctas = 0;

// Only a kernel that shares tiles has arrivals.
template <class Params>
auto clear_mark(Params& params, int /*preferred*/) -> decltype(void(params.arrivals)) {
  params.arrivals.mark = 0;
}
template <class Params>
void clear_mark(Params& /*params*/, long /*otherwise*/) {}

void keep(const cudaLaunchConfig_t& config, const void* params) {
  k_detail::Params copy;
  std::memcpy(&copy, params, sizeof copy);
  clear_mark(copy, 0);
  std::memcpy(kept, &copy, sizeof copy);
  ctas = static_cast<int>(config.gridDim.x);
}

}  // namespace

/// On a device with so many SMs.
extern "C" int launch_on(int sms, const k_args* arguments, void* params, int* grid, size_t* workspace_bytes) {
  resident_sms = sms, kept = params, ctas = 0;
  const int status = k(arguments, nullptr);
  *grid = ctas, *workspace_bytes = k_workspace_bytes(arguments);
  return status;
}
