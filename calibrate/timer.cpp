#include "calibrate/timer.h"

#include <thread>

#include "calibrate/activity.h"
#include "calibrate/statistics.h"
#include "codegen/runtime/compiler.h"
#include "model/text.h"

namespace wsmodel {
namespace {

using HostClock = std::chrono::steady_clock;

/// As in timing.cuh.
struct Stamp {
  std::uint64_t cycles, ns;
  std::uint32_t sm;
  float mhz;
};

constexpr std::chrono::nanoseconds gate_time = std::chrono::microseconds(440);
constexpr int most_attempts = 3;

}  // namespace

Timer::Timer()
    : evict_(compile_cuda(std::string(embedded_file("calibrate/device/timing.cuh"))), "wsmodel_evict"),
      gate_(evict_.sibling("wsmodel_gate")),
      close_(evict_.sibling("wsmodel_close")),
      junk_(5 * Gpu::get().l2_bytes()),
      stamp_(sizeof(Stamp)) {
  junk_.fill(0);
  Gpu& gpu = Gpu::get();
  for (std::shared_ptr<void>& event : events_) {
    void* handle = nullptr;
    gpu.call("cuEventCreate", &handle, 0U);
    event.reset(handle, [&gpu](void* created) { gpu.release("cuEventDestroy_v2", created); });
  }
}

Timer::Sample Timer::run_once(const Job& job, bool with_events) {
  Gpu& gpu = Gpu::get();
  const auto sms = static_cast<unsigned>(gpu.sms());
  const auto began = HostClock::now();
  evict_.launch({8 * sms, 256}, junk_.data(), junk_.size() / 16);
  gate_.launch({}, stamp_.data(), gate_time.count());
  if (with_events) gpu.call("cuEventRecord", events_[0].get(), gpu.stream());
  job();
  if (with_events) gpu.call("cuEventRecord", events_[1].get(), gpu.stream());
  const bool queued_in_time = HostClock::now() - began < gate_time;
  close_.launch({2 * sms, 1}, stamp_.data());
  gpu.finish();

  // The gate is one idle thread, so it counts as rest.
  const auto busy = HostClock::now() - began - gate_time;
  const auto stamp = stamp_.read<Stamp>();
  float ms = 0;
  if (with_events) gpu.call("cuEventElapsedTime", &ms, events_[0].get(), events_[1].get());
  std::this_thread::sleep_until(began + 10 * busy);
  return {0, ms * 1e3, stamp.mhz, queued_in_time};
}

std::vector<Timer::Sample> Timer::run_all(const std::vector<Job>& jobs, int repetitions, bool with_events) {
  std::vector<Sample> samples;
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      // If the gate opened before the call was queued, the time may include the host's.
      for (int attempt = 1; attempt <= most_attempts; ++attempt) {
        Sample& sample = samples.emplace_back(run_once(jobs[job], with_events));
        sample.job = job;
        if (sample.queued_in_time) break;
      }
    }
  }
  return samples;
}

std::vector<Timing> Timer::time(const std::vector<Job>& jobs, int repetitions) {
  for (const Job& job : jobs) run_once(job, false);  // Libraries load their kernels on first use.

  std::vector<Sample> samples;
  cupti_failure_.clear();
  try {
    ActivityTrace trace;
    trace.take();
    samples = run_all(jobs, repetitions, false);
    const std::vector<double> durations = call_durations_us(trace.take(), samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) samples[i].us = durations[i];
  } catch (const TraceFailed& failure) {
    cupti_failure_ = failure.what();
  }
  if (!cupti_failure_.empty()) samples = run_all(jobs, repetitions, true);

  std::vector<Timing> timings;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const bool any_in_time = std::any_of(samples.begin(), samples.end(),
                                         [&](const Sample& s) { return s.job == job && s.queued_in_time; });
    std::vector<double> us;
    std::vector<double> mhz;
    for (const Sample& sample : samples) {
      if (sample.job != job || (any_in_time && !sample.queued_in_time)) continue;
      us.push_back(sample.us);
      if (sample.sm_mhz > 0) mhz.push_back(sample.sm_mhz);
    }
    const double median = quantile(us, 0.5);
    timings.push_back(
        {median, (quantile(us, 0.75) - quantile(us, 0.25)) / median, quantile(mhz, 0.5), !any_in_time});
  }
  return timings;
}

}  // namespace wsmodel
