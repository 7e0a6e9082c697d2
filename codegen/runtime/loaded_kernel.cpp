#include "codegen/runtime/loaded_kernel.h"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/device/green_context.h"
#include "codegen/runtime/driver.h"

namespace wsmodel {
namespace {

int handle_of(int device) {
  int handle = 0;
  driver::call("cuInit", 0U);
  driver::call("cuDeviceGet", &handle, device);
  return handle;
}

/// Loading queues no work, so it is safe while a stream is being captured.
class CaptureAllowed {
 public:
  CaptureAllowed() { driver::call("cuThreadExchangeStreamCaptureMode", &mode_); }
  ~CaptureAllowed() { exchange_(&mode_); }
  CaptureAllowed(const CaptureAllowed&) = delete;
  CaptureAllowed& operator=(const CaptureAllowed&) = delete;

 private:
  int (*exchange_)(int*) = driver::function<int*>("cuThreadExchangeStreamCaptureMode");
  int mode_ = abi::capture_relaxed;
};

/// Looked up once, as every launch calls them.
struct LaunchFunctions {
  int (*current)(void**) = driver::function<void**>("cuCtxGetCurrent");
  int (*current_device)(int*) = driver::function<int*>("cuCtxGetDevice");
  int (*pop)(void**) = driver::function<void**>("cuCtxPopCurrent_v2");
  int (*launch)(const abi::LaunchConfig*, void*, void**, void**) =
      driver::function<const abi::LaunchConfig*, void*, void**, void**>("cuLaunchKernelEx");
  int (*green_context)(void*, void**) = driver::function<void*, void**>("cuStreamGetGreenCtx");
  int (*resource)(void*, SmResource*,
                  int) = driver::function<void*, SmResource*, int>("cuGreenCtxGetDevResource");
};

const LaunchFunctions& functions() {
  static const LaunchFunctions found;
  return found;
}

}  // namespace

std::string name_of_device(int device) { return driver::name_of_hopper(handle_of(device)); }

int green_sms(void* stream) {
  return green_context_of(stream, functions().green_context, functions().resource).second;
}

LoadedKernel::Current::Current(const LoadedKernel& kernel, bool must_be_primary) {
  void* context = nullptr;
  functions().current(&context);
  if (context == kernel.primary_) return;
  // The default stream is the current context's, and is not ordered with another's.
  int device = 0;
  if (!must_be_primary && functions().current_device(&device) == 0 && device == kernel.device_) return;
  driver::call("cuCtxPushCurrent_v2", kernel.primary_);
  pushed_ = true;
}

LoadedKernel::Current::~Current() {
  void* context = nullptr;
  if (pushed_) functions().pop(&context);
}

LoadedKernel::LoadedKernel(int device, const std::string& cubin, const std::string& symbol,
                           const LaunchShape& shape)
    : shape_(shape), device_(handle_of(device)) {
  driver::name_of_hopper(device_);
  driver::call("cuDeviceGetAttribute", &sms_, abi::device_sms, device_);
  driver::call("cuDevicePrimaryCtxRetain", &primary_, device_);
  const Current current(*this, true);
  const CaptureAllowed allowed;
  void* library = nullptr;
  driver::call("cuLibraryLoadData", &library, cubin.data(), nullptr, nullptr, 0U, nullptr, nullptr, 0U);
  driver::call("cuLibraryGetKernel", &kernel_, library, symbol.c_str());
  driver::call("cuKernelSetAttribute", abi::function_max_dynamic_smem, static_cast<int>(shape.smem_bytes),
               kernel_, device_);
  // This loads the code, which the driver would leave to the first launch.
  void* function = nullptr;
  driver::call("cuKernelGetFunction", &function, kernel_);
  driver::call("cuFuncGetAttribute", &registers_, abi::function_registers, function);
}

int LoadedKernel::resident_clusters(int sm_limit) const {
  const Current current(*this, true);
  return driver::resident_clusters(kernel_, shape_, sms_, sm_limit);
}

int LoadedKernel::resident_clusters_on(const Current& /*current*/, void* stream, int clusters) const {
  const int sms = green_sms(stream);
  if (sms == 0) return clusters;
  const int resident = driver::resident_clusters(kernel_, shape_, sms, 0, stream);
  if (resident == 0) {
    throw MissingResource(
        fmt::format("the stream's green context has {} SMs and no room for a cluster of {} CTAs; pin sms, or "
                    "a smaller cluster",
                    sms, shape_.cluster));
  }
  return std::min(clusters, resident);
}

EncodeTensorMap LoadedKernel::tensor_map_encoder() {
  return reinterpret_cast<EncodeTensorMap>(driver::library().address("cuTensorMapEncodeTiled"));
}

void LoadedKernel::launch(const Current& /*current*/, unsigned clusters, void* parameter, void* stream,
                          bool programmatic) const {
  LaunchShape shape = shape_;
  shape.ctas = clusters * shape.cluster;
  const driver::Launch launch(shape, stream, programmatic);
  driver::check(functions().launch(&launch.config, kernel_, &parameter, nullptr), "cuLaunchKernelEx");
}

}  // namespace wsmodel
