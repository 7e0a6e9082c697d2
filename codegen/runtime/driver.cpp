#include "codegen/runtime/driver.h"

#include <fmt/format.h>

#include <algorithm>

namespace wsmodel::driver {

const SharedLibrary& library() {
  static const SharedLibrary driver(
      "this needs a GPU, and the NVIDIA driver", {"libcuda.so.1"},
      "run it on a computer with a Hopper GPU and a driver for CUDA 12.4 or later");
  return driver;
}

std::vector<std::string> usable_files(const std::string& stem) {
  int version = 0;
  try {
    if (library().call("cuDriverGetVersion", &version) == 0 && version < 13000) return {stem + ".so.12"};
  } catch (const MissingResource&) {
    // Without a driver, any release compiles.
  }
  return {stem + ".so.13", stem + ".so.12"};
}

void check(int status, const char* function) {
  if (status == 0) return;
  const char* text = nullptr;
  library().call("cuGetErrorString", status, &text);
  const std::string reason =
      fmt::format("{} ({} returned {})", text != nullptr ? text : "unknown error", function, status);
  if (status == abi::error_out_of_memory)
    throw MissingResource("the GPU is " + reason + "; take a smaller problem, or stop what else runs on it");
  if (status == abi::error_no_device)
    throw MissingResource("cannot use the GPU: " + reason + "; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  if (status == abi::error_invalid_image || status == abi::error_unsupported_ptx ||
      status == abi::error_driver_mismatch)
    throw MissingResource("cannot use the GPU: " + reason +
                          "; update the driver, so that its parts match and it supports the toolkit");
  if (std::ranges::count(abi::fatal_errors, status) > 0) throw GpuLost("a kernel failed: " + reason);
  throw MissingResource("cannot use the GPU: " + reason);
}

std::string name_of_hopper(int device) {
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
  call("cuDeviceGetAttribute", &major, abi::device_major, device);
  call("cuDeviceGetAttribute", &minor, abi::device_minor, device);
  if (major == 9 && minor == 0) return name.data();
  throw MissingResource(
      fmt::format("{} has compute capability {}.{}, and the kernels need 9.0; pick an H100 or H200 with "
                  "CUDA_VISIBLE_DEVICES",
                  name.data(), major, minor));
}

Launch::Launch(const LaunchShape& shape, void* stream, bool programmatic)
    : config{{shape.ctas, 1, 1}, {shape.threads, 1, 1}, shape.smem_bytes, stream, attributes.data(), 0} {
  if (shape.cluster > 1)
    attributes[config.attribute_count++] = {abi::launch_cluster_dimension, {shape.cluster, 1, 1}};
  if (programmatic) attributes[config.attribute_count++] = {abi::launch_programmatic_serialization, {1}};
}

int resident_clusters(void* function, LaunchShape shape, int sms, int sm_limit, void* stream) {
  const int ctas = (sm_limit > 0 ? std::min(sm_limit, sms) : sms) * static_cast<int>(shape.ctas_per_sm);
  const int by_sms = ctas / static_cast<int>(shape.cluster);
  if (shape.cluster == 1 || by_sms == 0) return by_sms;
  shape.ctas = by_sms * shape.cluster;
  const Launch launch(shape, stream);
  int fitting = 0;
  call("cuOccupancyMaxActiveClusters", &fitting, function, &launch.config);
  return std::min(by_sms, fitting);
}

}  // namespace wsmodel::driver
