// Stands in for libcuda.so.1, and runs each launch's PTX on the host's memory. It finds a cubin's PTX in the
// kernel cache. tests/programs/conftest.py loads it.

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>

#include "codegen/runtime/cuda_abi.h"
#include "tests/emulator/cluster.h"

namespace wsmodel::emulator {
namespace {

constexpr int invalid_value = 1;
constexpr int launch_failed = 719;

struct State {
  std::map<Word, Word> allocations;
  std::deque<Module> modules;
  std::string error = "failed";
  std::mt19937 random;
  int sms = 2;
  int launches = 0;
} state;

std::string content_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string ptx_of(const char* image) {
  const char* const cache = std::getenv("WSMODEL_CACHE_DIR");
  for (const auto& entry : std::filesystem::directory_iterator(
           std::filesystem::path(cache != nullptr ? cache : "") / "kernels")) {
    // Two cubins of different lengths differ in their headers.
    const std::string cubin = content_of(entry.path() / "kernel.cubin");
    if (!cubin.empty() && std::ranges::mismatch(cubin, std::span(image, cubin.size())).in1 == cubin.end())
      return content_of(entry.path() / "kernel.ptx");
  }
  throw Fault("the cache has no PTX for this cubin");
}

template <class Action>
int guarded(const Action& action) {
  try {
    action();
    return 0;
  } catch (const std::exception& fault) {
    state.error = fault.what();
    return launch_failed;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names.
extern "C" {

// ---- For tests ----

/// Few SMs give each CTA several items. It holds for the kernels that are loaded from now on.
void emulator_set_sms(int sms) { state.sms = sms; }
void emulator_allow(Word start, Word bytes) {
  // Any that start inside it have been freed.
  state.allocations.erase(state.allocations.lower_bound(start), state.allocations.lower_bound(start + bytes));
  state.allocations[start] = start + bytes;
}
void emulator_forbid_all() { state.allocations.clear(); }
int emulator_launches() { return state.launches; }

// ---- The driver's ----

int cuInit() { return 0; }
int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuGetErrorString(int /*error*/, const char** text) { return *text = state.error.c_str(), 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDeviceGetName(char* name, int size) { return std::strncpy(name, "NVIDIA H100 80GB HBM3", size), 0; }
int cuDeviceGetAttribute(int* value, int which) {
  return *value = which == abi::device_major ? 9 : which == abi::device_sms ? state.sms : 0, 0;
}
int cuDevicePrimaryCtxRetain(void** context) { return *context = &state, 0; }
int cuCtxGetCurrent(void** context) { return *context = &state, 0; }
int cuCtxGetDevice(int* device) { return *device = 0, 0; }
int cuCtxPopCurrent_v2() { return 0; }
int cuStreamGetGreenCtx(void* /*stream*/, void** context) { return *context = nullptr, 0; }
int cuGreenCtxGetDevResource() { return invalid_value; }
int cuThreadExchangeStreamCaptureMode() { return 0; }
int cuKernelSetAttribute() { return 0; }
int cuKernelGetFunction(void** function, void* kernel) { return *function = kernel, 0; }
int cuFuncGetAttribute(int* registers) { return *registers = 255, 0; }
int cuOccupancyMaxActiveClusters(int* clusters) { return *clusters = 1 << 20, 0; }
int cuLibraryGetKernel(void** kernel, void* library) { return *kernel = library, 0; }

int cuLibraryLoadData(void** library, const char* image) {
  // Kernels are compiled and loaded on several threads.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return guarded([&] { *library = &state.modules.emplace_back(ptx_of(image)); });
}

/// It refuses what the driver's manual says that the driver does.
int cuTensorMapEncodeTiled(void* target, int type, unsigned rank, Word base, const Word* extents,
                           const Word* strides, const unsigned* box, const unsigned* /*element_strides*/,
                           int /*interleave*/, int swizzle) {
  constexpr std::array<Word, 10> sizes = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
  TensorMap map = {base,
                   {},
                   {sizes.at(type)},
                   {},
                   static_cast<std::uint8_t>(rank),
                   static_cast<std::uint8_t>(16 << swizzle),
                   type == 6   ? Type{'h', 16}
                   : type == 7 ? Type{'f', 32}
                   : type == 9 ? Type{'B', 16}
                               : Type{}};
  const Word row_bytes = box[0] * map.strides[0];
  bool is_valid = base % 16 == 0 && base < Word{1} << 57 && row_bytes % 16 == 0 &&
                  (swizzle == 0 || row_bytes <= map.swizzle_bytes);
  for (unsigned d = 0; d < rank; ++d) {
    map.extents.at(d) = extents[d], map.box.at(d) = box[d];
    if (d > 0) map.strides.at(d) = strides[d - 1];
    is_valid &= extents[d] - 1 < Word{1} << 32 && box[d] - 1 < 256 &&
                (d == 0 || (strides[d - 1] % 16 == 0 && strides[d - 1] < Word{1} << 40));
  }
  std::memcpy(target, &map, sizeof map);
  return is_valid && std::bit_cast<Word>(target) % 64 == 0 ? 0 : invalid_value;
}

int cuLaunchKernelEx(const abi::LaunchConfig* config, const Module* kernel, void** parameters) {
  unsigned cluster = 1;
  for (const abi::LaunchAttribute& attribute : std::span(config->attributes, config->attribute_count)) {
    if (attribute.id == abi::launch_cluster_dimension) cluster = attribute.value[0];
  }
  ++state.launches;
  const Launch launch = {*kernel,       config->grid[0],  config->block[0], cluster, config->smem_bytes,
                         parameters[0], state.allocations};
  return guarded([&] {
    for (unsigned index = 0; index < launch.ctas / cluster; ++index)
      Cluster(launch, index, state.random).run();
  });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace wsmodel::emulator
