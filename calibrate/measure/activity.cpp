#include "calibrate/measure/activity.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>

#include "codegen/runtime/cuda_abi.h"
#include "codegen/runtime/driver.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

const SharedLibrary& cupti() {
  static const SharedLibrary library("CUPTI", driver::usable_files("libcupti"));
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

void ignore_callback(void* /*own*/, int /*domain*/, std::uint32_t /*id*/, const void* /*data*/) {}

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

using Stretch = std::span<const GpuActivity>;

/// Sorts the activities, and finds those between each gate kernel and its closing kernel.
std::vector<Stretch> gated_stretches(std::vector<GpuActivity>& activities) {
  if (activities.empty()) throw TraceFailed("CUPTI delivered no records");
  // Correlation ids follow the order of the host's calls, which records need not.
  std::stable_sort(activities.begin(), activities.end(),
                   [](const GpuActivity& a, const GpuActivity& b) { return a.correlation < b.correlation; });
  std::vector<Stretch> stretches;
  const GpuActivity* gate = nullptr;
  for (const GpuActivity& activity : activities) {
    if (activity.name == "wsmodel_gate") {
      gate = &activity;
    } else if (gate != nullptr && activity.name == "wsmodel_close") {
      stretches.emplace_back(gate + 1, &activity);
      gate = nullptr;
    }
  }
  return stretches;
}

double duration_us(Stretch call) {
  if (call.empty()) throw TraceFailed("CUPTI has no record of a timed call");
  std::uint64_t start = call.front().start_ns;
  std::uint64_t end = 0;
  for (const GpuActivity& activity : call) {
    if (activity.start_ns == 0 || activity.end_ns <= activity.start_ns)
      throw TraceFailed("CUPTI gave a record without time stamps");
    start = std::min(start, activity.start_ns);
    end = std::max(end, activity.end_ns);
  }
  return static_cast<double>(end - start) / 1e3;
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
    // Only the subscription shows that another profiler is at work, whose callbacks ours would replace.
    void* subscriber = nullptr;
    const int status = cupti().call("cuptiSubscribe", &subscriber, &ignore_callback, nullptr);
    if (status == abi::cupti_multiple_subscribers) check_cupti(status, "cuptiSubscribe");
    if (status == 0)
      subscription_.reset(subscriber, [](void* own) { cupti().call("cuptiUnsubscribe", own); });
    check_cupti(cupti().call("cuptiActivityRegisterCallbacks", &lend_buffer, &take_buffer),
                "cuptiActivityRegisterCallbacks");
  } catch (const MissingResource& error) {
    throw TraceFailed(error.what());
  }
  for (const int kind : {abi::cupti_concurrent_kernel, abi::cupti_memset, abi::cupti_memcpy}) {
    check_cupti(cupti().call("cuptiActivityEnable", kind), "cuptiActivityEnable");
    enabled_.emplace_back(nullptr, [kind](void* /*none*/) { cupti().call("cuptiActivityDisable", kind); });
  }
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
  std::vector<double> durations;
  for (const Stretch call : gated_stretches(activities)) durations.push_back(duration_us(call));
  if (durations.size() != calls)
    throw TraceFailed(fmt::format("CUPTI recorded {} of {} calls", durations.size(), calls));
  return durations;
}

std::vector<double> back_to_back_durations_us(std::vector<GpuActivity> activities, std::size_t calls) {
  const std::vector<Stretch> stretches = gated_stretches(activities);
  const Stretch timed = stretches.size() == 1 ? stretches.front() : Stretch();
  if (timed.empty() || timed.size() % calls != 0)
    throw TraceFailed(fmt::format("CUPTI recorded {} activities for {} calls", timed.size(), calls));
  const std::size_t each = timed.size() / calls;
  std::vector<double> durations;
  durations.reserve(calls);
  for (std::size_t call = 0; call < calls; ++call)
    durations.push_back(duration_us(timed.subspan(call * each, each)));
  return durations;
}

}  // namespace wsmodel
