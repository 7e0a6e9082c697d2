#include "calibrate/measure/timer.h"

#include <optional>
#include <thread>

#include "base/text.h"
#include "calibrate/measure/activity.h"
#include "calibrate/measure/statistics.h"
#include "codegen/runtime/compiler.h"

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

constexpr std::chrono::milliseconds heating_time(2000);
constexpr std::chrono::milliseconds sustained_time(200);
constexpr std::chrono::milliseconds cooling_time(500);

std::shared_ptr<void> new_event() {
  Gpu& gpu = Gpu::get();
  void* handle = nullptr;
  gpu.call("cuEventCreate", &handle, 0U);
  return {handle, [&gpu](void* created) { gpu.release("cuEventDestroy_v2", created); }};
}

Timing timing_of(const std::vector<double>& us, double sm_mhz, bool late) {
  const double median = quantile(us, 0.5);
  return {median, (quantile(us, 0.75) - quantile(us, 0.25)) / median, sm_mhz, late};
}

/// Enough calls to outlast a hiccup of the host, and few enough that the driver's queue holds all batches.
std::size_t calls_in_a_batch(const Job& job) {
  constexpr std::chrono::nanoseconds batch_time = std::chrono::milliseconds(4);
  constexpr std::int64_t most_calls = 64;
  // The first traced launch of a kernel is slow.
  job();
  Gpu::get().finish();
  const auto began = HostClock::now();
  job();
  Gpu::get().finish();
  const auto call_time =
      std::max<std::chrono::nanoseconds>(HostClock::now() - began, std::chrono::microseconds(1));
  return std::clamp<std::int64_t>(batch_time / call_time, 1, most_calls);
}

}  // namespace

Timer::Timer()
    : evict_(compile_cuda(std::string(embedded_file("calibrate/device/timing.cuh"))), "wsmodel_evict"),
      gate_(evict_.sibling("wsmodel_gate")),
      close_(evict_.sibling("wsmodel_close")),
      junk_(5 * Gpu::get().l2_bytes()),
      stamp_(sizeof(Stamp)) {
  junk_.fill(0);
  std::generate(events_.begin(), events_.end(), new_event);
  std::generate(batch_ends_.begin(), batch_ends_.end(), new_event);
}

void Timer::record(const std::shared_ptr<void>& event) {
  Gpu::get().call("cuEventRecord", event.get(), Gpu::get().stream());
}

double Timer::us_between_events() {
  float ms = 0;
  Gpu::get().call("cuEventElapsedTime", &ms, events_[0].get(), events_[1].get());
  return ms * 1e3;
}

Timer::Sample Timer::run_once(const Job& job, bool warm_l2, bool with_events) {
  Gpu& gpu = Gpu::get();
  const auto sms = static_cast<unsigned>(gpu.sms());
  std::this_thread::sleep_until(rested_at_);
  const auto began = HostClock::now();
  if (warm_l2) {
    job();
  } else {
    evict_.launch({8 * sms, 256}, junk_.data(), junk_.size() / 16);
  }
  const auto gated = HostClock::now();
  gate_.launch({}, stamp_.data(), gate_time.count());
  if (with_events) record(events_[0]);
  job();
  if (with_events) record(events_[1]);
  const bool queued_in_time = HostClock::now() - gated < gate_time;
  close_.launch({2 * sms, 1}, stamp_.data());
  const auto queued = HostClock::now();
  gpu.finish();

  // The gate is one idle thread, so it counts as rest, and so does a wait for a host that is late.
  const auto busy = HostClock::now() - std::max<HostClock::time_point>(began + gate_time, queued);
  rested_at_ = began + 10 * busy;
  return {0, with_events ? us_between_events() : 0, stamp_.read<Stamp>().mhz, queued_in_time};
}

std::vector<Timer::Sample> Timer::run_all(const std::vector<Job>& jobs, int repetitions, bool warm_l2,
                                          bool with_events) {
  std::vector<Sample> samples;
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      // If the gate opened before the call was queued, the time may include the host's.
      for (int attempt = 1; attempt <= most_attempts; ++attempt) {
        Sample& sample = samples.emplace_back(run_once(jobs[job], warm_l2, with_events));
        sample.job = job;
        if (sample.queued_in_time) break;
      }
    }
  }
  return samples;
}

std::vector<Timing> Timer::time_bursts(const std::vector<Job>& jobs, int repetitions, bool warm_l2,
                                       bool with_events) {
  std::optional<ActivityTrace> trace;
  if (!with_events) trace.emplace().take();
  std::vector<Sample> samples = run_all(jobs, repetitions, warm_l2, with_events);
  if (trace) {
    const std::vector<double> durations = call_durations_us(trace->take(), samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) samples[i].us = durations[i];
  }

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
    timings.push_back(timing_of(us, quantile(mhz, 0.5), !any_in_time));
  }
  return timings;
}

/// Returns how many calls ran between the gate kernel and the closing one.
std::size_t Timer::run_back_to_back(const Job& job, bool with_events) {
  Gpu& gpu = Gpu::get();
  const std::size_t batch = calls_in_a_batch(job);
  std::size_t batches = 0;
  const auto feed = [&](std::chrono::milliseconds time, std::size_t least_calls) {
    std::size_t calls = 0;
    for (const auto until = HostClock::now() + time; calls < least_calls || HostClock::now() < until;
         calls += batch) {
      const std::shared_ptr<void>& end = batch_ends_[batches % batch_ends_.size()];
      if (batches++ >= batch_ends_.size()) gpu.wait_for(end.get());
      for (std::size_t call = 0; call < batch; ++call) job();
      record(end);
    }
    return calls;
  };

  feed(heating_time, 1);
  // Here the gate holds nothing up, and only reads the clock.
  gate_.launch({}, stamp_.data(), std::int64_t{0});
  if (with_events) record(events_[0]);
  constexpr std::size_t least_timed_calls = 5;
  const std::size_t calls = feed(sustained_time, least_timed_calls);
  if (with_events) record(events_[1]);
  close_.launch({2 * static_cast<unsigned>(gpu.sms()), 1}, stamp_.data());
  gpu.finish();
  rested_at_ = HostClock::now() + cooling_time;
  return calls;
}

Timing Timer::time_sustained(const Job& job, bool with_events) {
  // The trace starts ahead of the heating, since starting it may drain the queue. For the same reason the
  // kernels around the timed stretch are loaded now.
  std::optional<ActivityTrace> trace;
  if (!with_events) trace.emplace();
  gate_.launch({}, stamp_.data(), std::int64_t{0});
  close_.launch({}, stamp_.data());
  Gpu::get().finish();
  if (trace) trace->take();

  const std::size_t calls = run_back_to_back(job, with_events);
  const std::vector<double> us = trace ? back_to_back_durations_us(trace->take(), calls)
                                       : std::vector{us_between_events() / static_cast<double>(calls)};
  return timing_of(us, stamp_.read<Stamp>().mhz, false);
}

std::vector<Timing> Timer::time(const std::vector<Job>& jobs, int repetitions, Conditions conditions,
                                bool have_run) {
  if (!have_run && !conditions.sustained) {
    for (const Job& job : jobs) run_once(job, false, false);  // Libraries load their kernels on first use.
  }
  const auto time_all = [&](bool with_events) {
    if (!conditions.sustained) return time_bursts(jobs, repetitions, conditions.warm_l2, with_events);
    std::vector<Timing> timings;
    timings.reserve(jobs.size());
    for (const Job& job : jobs) timings.push_back(time_sustained(job, with_events));
    return timings;
  };
  cupti_failure_.clear();
  try {
    return time_all(false);
  } catch (const TraceFailed& failure) {
    cupti_failure_ = failure.what();
  }
  return time_all(true);
}

}  // namespace wsmodel
