#include "codegen/runtime/loaded_kernel.h"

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
  int (*pop)(void**) = driver::function<void**>("cuCtxPopCurrent_v2");
  int (*launch)(const abi::LaunchConfig*, void*, void**, void**) =
      driver::function<const abi::LaunchConfig*, void*, void**, void**>("cuLaunchKernelEx");
};

const LaunchFunctions& functions() {
  static const LaunchFunctions found;
  return found;
}

}  // namespace

std::string name_of_device(int device) { return driver::name_of_hopper(handle_of(device)); }

LoadedKernel::Current::Current(const LoadedKernel& kernel) {
  void* context = nullptr;
  functions().current(&context);
  if (context == kernel.context_) return;
  driver::call("cuCtxPushCurrent_v2", kernel.context_);
  pushed_ = true;
}

LoadedKernel::Current::~Current() {
  void* context = nullptr;
  if (pushed_) functions().pop(&context);
}

LoadedKernel::LoadedKernel(int device, const std::string& cubin, const std::string& symbol,
                           const LaunchShape& shape)
    : shape_(shape) {
  const int handle = handle_of(device);
  driver::name_of_hopper(handle);
  driver::call("cuDeviceGetAttribute", &sms_, abi::device_sms, handle);
  driver::call("cuDevicePrimaryCtxRetain", &context_, handle);
  const Current current(*this);
  const CaptureAllowed allowed;
  void* module = nullptr;
  driver::call("cuModuleLoadData", &module, cubin.data());
  driver::call("cuModuleGetFunction", &function_, module, symbol.c_str());
  driver::call("cuFuncGetAttribute", &registers_, abi::function_registers, function_);
  driver::call("cuFuncSetAttribute", function_, abi::function_max_dynamic_smem,
               static_cast<int>(shape.smem_bytes));
}

int LoadedKernel::resident_clusters(int sm_limit, int ctas_per_sm) const {
  const Current current(*this);
  return driver::resident_clusters(function_, shape_, sms_, sm_limit, ctas_per_sm);
}

EncodeTensorMap LoadedKernel::tensor_map_encoder() {
  return reinterpret_cast<EncodeTensorMap>(driver::library().address("cuTensorMapEncodeTiled"));
}

void LoadedKernel::launch(const Current& /*current*/, unsigned clusters, void* parameter, void* stream,
                          bool programmatic) const {
  LaunchShape shape = shape_;
  shape.ctas = clusters * shape.cluster;
  const driver::Launch launch(shape, stream, programmatic);
  driver::check(functions().launch(&launch.config, function_, &parameter, nullptr), "cuLaunchKernelEx");
}

}  // namespace wsmodel
