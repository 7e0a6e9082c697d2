#include "codegen/runtime/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <utility>

#include "codegen/runtime/cuda_abi.h"

namespace wsmodel {
namespace {

/// The kernel module's version, which only NVML reports.
std::string nvml_driver_version() {
  try {
    const SharedLibrary nvml("NVML", {"libnvidia-ml.so.1"});
    std::array<char, 96> text{};
    if (nvml.call("nvmlInit_v2") != 0) return {};
    nvml.call("nvmlSystemGetDriverVersion", text.data(), static_cast<unsigned>(text.size()));
    nvml.call("nvmlShutdown");
    return text.data();
  } catch (const MissingResource&) {
    return {};
  }
}

/// What this thread's context was when the GPU last took its place.
thread_local std::optional<void*> displaced_context;

}  // namespace

ContextKeeper::~ContextKeeper() {
  if (const std::optional<void*> context = std::exchange(displaced_context, std::nullopt))
    driver::library().call("cuCtxSetCurrent", *context);
}

Gpu& Gpu::get() {
  static Gpu gpu;
  gpu.make_current();
  return gpu;
}

Gpu::Gpu() {
  call("cuInit", 0U);
  call("cuDeviceGet", &device_, 0);
  name_ = driver::name_of_hopper(device_);
  call("cuDevicePrimaryCtxRetain", &context_, device_);
  make_current();
  call("cuStreamCreate", &stream_, 0U);
}

void Gpu::make_current() {
  static const auto get_current = driver::function<void**>("cuCtxGetCurrent");
  void* current = nullptr;
  get_current(&current);
  if (current == context_) return;
  call("cuCtxSetCurrent", context_);
  displaced_context = current;
}

void Gpu::check(int status, const char* function) {
  try {
    driver::check(status, function);
  } catch (const GpuLost&) {
    lost_ = true;
    throw;
  }
}

int Gpu::attribute(int id) const {
  int value = 0;
  driver_.call("cuDeviceGetAttribute", &value, id, device_);
  return value;
}

int Gpu::sms() const { return attribute(abi::device_sms); }
std::size_t Gpu::l2_bytes() const { return attribute(abi::device_l2_bytes); }

std::string Gpu::driver_version() const {
  int cuda = 0;
  driver_.call("cuDriverGetVersion", &cuda);
  const std::string module = nvml_driver_version();
  return fmt::format("{}CUDA {}.{}", module.empty() ? "" : module + " ", cuda / 1000, cuda % 1000 / 10);
}

std::string Gpu::uuid() const {
  std::array<unsigned char, 16> bytes{};
  if (driver_.call("cuDeviceGetUuid", bytes.data(), device_) != 0) return {};
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", bytes[i]);
  }
  return text;
}

std::string Gpu::pci_bus_id() const {
  std::array<char, 32> text{};
  const int status = driver_.call("cuDeviceGetPCIBusId", text.data(), static_cast<int>(text.size()), device_);
  return status == 0 ? text.data() : "";
}

Limits Gpu::limits(Limits known) const {
  known.sms = sms();
  known.warp_size = attribute(abi::device_warp_size);
  known.max_threads_per_cta = attribute(abi::device_max_threads_per_block);
  known.registers_per_sm = attribute(abi::device_registers_per_sm);
  known.max_smem_bytes = attribute(abi::device_max_smem_opt_in);
  return known;
}

EncodeTensorMap Gpu::tensor_map_encoder() const {
  return reinterpret_cast<EncodeTensorMap>(driver_.address("cuTensorMapEncodeTiled"));
}

void Gpu::finish() { poll("cuStreamQuery", stream_); }
void Gpu::wait_for(void* event) { poll("cuEventQuery", event); }

void Gpu::poll(const char* query, void* handle) {
  const auto began = std::chrono::steady_clock::now();
  int status = 0;
  while ((status = driver_.call(query, handle)) == abi::error_not_ready) {
    const auto waited = std::chrono::steady_clock::now() - began;
    if (waited > patience_) {
      lost_ = true;
      throw GpuLost(fmt::format("a kernel hangs: it is still running after {:.0f} s", patience_.count()));
    }
    if (waited > std::chrono::milliseconds(2)) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  check(status, query);
}

DeviceBuffer::DeviceBuffer(std::size_t bytes) : size_(bytes) {
  char* memory = nullptr;
  Gpu& gpu = Gpu::get();
  gpu.call("cuMemAlloc_v2", &memory, std::max<std::size_t>(bytes, 1));
  data_.reset(memory, [&gpu](char* freed) { gpu.release("cuMemFree_v2", freed); });
}

void DeviceBuffer::fill(unsigned char byte) const {
  Gpu::get().call("cuMemsetD8Async", data(), byte, size_, Gpu::get().stream());
}

DeviceFunction::DeviceFunction(const std::string& cubin, const std::string& symbol) {
  void* module = nullptr;
  Gpu& gpu = Gpu::get();
  gpu.call("cuModuleLoadData", &module, cubin.data());
  module_.reset(module, [&gpu](void* unloaded) { gpu.release("cuModuleUnload", unloaded); });
  gpu.call("cuModuleGetFunction", &function_, module, symbol.c_str());
}

DeviceFunction DeviceFunction::sibling(const std::string& symbol) const {
  DeviceFunction other = *this;
  Gpu::get().call("cuModuleGetFunction", &other.function_, module_.get(), symbol.c_str());
  return other;
}

int DeviceFunction::registers() const {
  int count = 0;
  Gpu::get().call("cuFuncGetAttribute", &count, abi::function_registers, function_);
  return count;
}

void DeviceFunction::allow_smem(unsigned bytes) const {
  Gpu::get().call("cuFuncSetAttribute", function_, abi::function_max_dynamic_smem, static_cast<int>(bytes));
}

int DeviceFunction::resident_clusters(LaunchShape shape, int sm_limit) const {
  return driver::resident_clusters(function_, shape, Gpu::get().sms(), sm_limit);
}

void DeviceFunction::launch_packed(const LaunchShape& shape, void** arguments) const {
  const driver::Launch launch(shape, Gpu::get().stream());
  Gpu::get().call("cuLaunchKernelEx", &launch.config, function_, arguments, nullptr);
}

}  // namespace wsmodel
