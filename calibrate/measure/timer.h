#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "codegen/runtime/gpu.h"
#include "kernels/family.h"

namespace wsmodel {

struct Timing {
  double median_us = 0;
  /// The interquartile range over the median.
  double spread = 0;
  /// The mean over the call and the launch gaps around it, or 0 if it is unknown.
  double sm_mhz = 0;
  /// Whether the host never queued the call before the gate opened, so that its own time may be included.
  bool late = false;
};

/// Times calls in bursts, each queued whole behind a blocking kernel, or back to back.
class Timer {
 public:
  Timer();

  /// Interleaves the jobs in bursts. Sustained, each runs alone for over two seconds whatever `repetitions`
  /// is, and L2 is cold only if the job itself rotates among operands. Unless the jobs `have_run`, a first
  /// run of each is not timed.
  std::vector<Timing> time(const std::vector<Job>& jobs, int repetitions, Conditions conditions = {},
                           bool have_run = false);

  /// Of the last `time`: "cupti", or "cuda_events" if CUPTI failed. Events add a few microseconds to every
  /// call.
  [[nodiscard]] std::string method() const { return cupti_failure_.empty() ? "cupti" : "cuda_events"; }
  [[nodiscard]] const std::string& cupti_failure() const { return cupti_failure_; }

 private:
  struct Sample {
    std::size_t job;
    double us;
    double sm_mhz;
    bool queued_in_time;
  };
  Sample run_once(const Job& job, bool warm_l2, bool with_events);
  std::vector<Sample> run_all(const std::vector<Job>& jobs, int repetitions, bool warm_l2, bool with_events);
  std::vector<Timing> time_bursts(const std::vector<Job>& jobs, int repetitions, bool warm_l2,
                                  bool with_events);
  std::size_t run_back_to_back(const Job& job, bool with_events);
  Timing time_sustained(const Job& job, bool with_events);
  void record(const std::shared_ptr<void>& event);
  double us_between_events();

  DeviceFunction evict_;
  DeviceFunction gate_;
  DeviceFunction close_;
  DeviceBuffer junk_;
  DeviceBuffer stamp_;
  std::array<std::shared_ptr<void>, 2> events_;
  /// One after each batch of back-to-back calls that is in the queue.
  std::array<std::shared_ptr<void>, 4> batch_ends_;
  /// No burst starts before this.
  std::chrono::steady_clock::time_point rested_at_;
  std::string cupti_failure_;
};

}  // namespace wsmodel
