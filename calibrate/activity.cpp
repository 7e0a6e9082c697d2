#include "calibrate/activity.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "codegen/runtime/cuda_abi.h"
#include "codegen/runtime/shared_library.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

const SharedLibrary& cupti() {
  static const SharedLibrary library("CUPTI", {"libcupti.so.13", "libcupti.so.12"});
  return library;
}

/// CUPTI's callbacks carry no pointer of ours, and may run on its own thread.
struct Inbox {
  std::mutex mutex;
  std::vector<GpuActivity> activities;
  std::size_t dropped = 0;
};

Inbox& inbox() {
  static Inbox instance;
  return instance;
}

template <class T>
T field(const char* record, std::size_t offset) {
  T value;
  std::memcpy(&value, record + offset, sizeof(T));
  return value;
}

void lend_buffer(char** buffer, std::size_t* size, std::size_t* most_records) {
  *size = std::size_t{1} << 20;
  *buffer = new char[*size];
  *most_records = 0;
}

void take_buffer(void* context, std::uint32_t stream, char* buffer, std::size_t /*size*/,
                 std::size_t filled) {
  const std::lock_guard lock(inbox().mutex);
  char* record = nullptr;
  while (cupti().call("cuptiActivityGetNextRecord", buffer, filled, &record) == 0) {
    const auto kind = field<int>(record, 0);
    const bool is_kernel = kind == abi::cupti_concurrent_kernel;
    if (!is_kernel && kind != abi::cupti_memset && kind != abi::cupti_memcpy) continue;
    const char* name = is_kernel ? field<const char*>(record, abi::kernel_name) : nullptr;
    inbox().activities.push_back(
        {field<std::uint32_t>(record, is_kernel ? abi::kernel_correlation : abi::copy_correlation),
         field<std::uint64_t>(record, abi::record_start), field<std::uint64_t>(record, abi::record_end),
         name != nullptr ? name : ""});
  }
  std::size_t dropped = 0;
  cupti().call("cuptiActivityGetNumDroppedRecords", context, stream, &dropped);
  inbox().dropped += dropped;
  delete[] buffer;
}

}  // namespace

void check_cupti(int status, const char* function) {
  if (status == 0) return;
  if (status == abi::cupti_insufficient_privileges)
    throw TraceFailed("this user may not profile the GPU (CUPTI error 35)");
  if (status == abi::cupti_multiple_subscribers) throw TraceFailed("another profiler holds CUPTI (error 39)");
  throw TraceFailed(fmt::format("{} returned CUPTI error {}", function, status));
}

ActivityTrace::ActivityTrace() {
  try {
    check_cupti(cupti().call("cuptiActivityRegisterCallbacks", &lend_buffer, &take_buffer),
                "cuptiActivityRegisterCallbacks");
  } catch (const MissingResource& error) {
    throw TraceFailed(error.what());
  }
  for (const int kind : {abi::cupti_concurrent_kernel, abi::cupti_memset, abi::cupti_memcpy}) {
    check_cupti(cupti().call("cuptiActivityEnable", kind), "cuptiActivityEnable");
    enabled_.push_back(kind);
  }
}

ActivityTrace::~ActivityTrace() {
  for (const int kind : enabled_) cupti().call("cuptiActivityDisable", kind);
}

std::vector<GpuActivity> ActivityTrace::take() {
  if (!enabled_.empty())
    check_cupti(cupti().call("cuptiActivityFlushAll", abi::cupti_flush_forced), "cuptiActivityFlushAll");
  const std::lock_guard lock(inbox().mutex);
  std::vector<GpuActivity> taken = std::exchange(inbox().activities, {});
  if (const std::size_t dropped = std::exchange(inbox().dropped, 0); dropped > 0) {
    throw TraceFailed(fmt::format("CUPTI dropped {} records", dropped));
  }
  return taken;
}

std::vector<double> call_durations_us(std::vector<GpuActivity> activities, std::size_t calls) {
  if (activities.empty()) throw TraceFailed("CUPTI delivered no records");
  // Correlation ids follow the order of the host's calls, which records need not.
  std::stable_sort(activities.begin(), activities.end(),
                   [](const GpuActivity& a, const GpuActivity& b) { return a.correlation < b.correlation; });
  std::vector<double> durations;
  bool in_call = false;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  for (const GpuActivity& activity : activities) {
    if (activity.name == "wsmodel_gate") {
      in_call = true;
      start = end = 0;
    } else if (in_call && activity.name == "wsmodel_close") {
      if (end == 0) throw TraceFailed("CUPTI has no record of a timed call");
      durations.push_back(static_cast<double>(end - start) / 1e3);
      in_call = false;
    } else if (in_call) {
      if (activity.start_ns == 0 || activity.end_ns <= activity.start_ns)
        throw TraceFailed("CUPTI gave a record without time stamps");
      start = end == 0 ? activity.start_ns : std::min(start, activity.start_ns);
      end = std::max(end, activity.end_ns);
    }
  }
  if (durations.size() != calls)
    throw TraceFailed(fmt::format("CUPTI recorded {} of {} calls", durations.size(), calls));
  return durations;
}

}  // namespace wsmodel
