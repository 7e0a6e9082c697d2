#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calibrate/measure/compile_queue.h"
#include "calibrate/measure/timer.h"

namespace wsmodel {

struct TrialResult {
  Verdict verdict;
  /// Only a correct kernel is timed.
  std::optional<Timing> timing;
};

/// The fastest of several trials, timed again beside the baseline.
struct Rematch {
  std::size_t trial;
  Timing timing;
  std::optional<Timing> baseline;
  /// By trial: the winner, and those that were asked to run beside it.
  std::map<std::size_t, Timing> timings{};
};

struct BenchResult {
  std::vector<TrialResult> trials;
  /// The fastest of the vendor's ways.
  std::optional<Timing> baseline;
  std::string baseline_name;
  /// A warning, if there is none or a way was left out.
  std::string baseline_gap;
  std::optional<Rematch> rematch;
};

struct BenchOptions {
  int repetitions = 1;
  Conditions conditions{};
  /// Without the vendor's baseline there is no rematch either.
  bool baseline = true;
};

/// Compiles, checks and times kernels on the GPU.
class Bench {
 public:
  /// Compiles, in parallel, each distinct kernel that has not been yet. `on_progress` gets (done, total).
  void compile(const std::vector<Trial>& trials,
               const std::function<void(std::size_t, std::size_t)>& on_progress = {});
  /// The same in the background and in order, while other trials run.
  void compile_ahead(const std::vector<Trial>& trials) { compiler_.add(trials); }
  /// The same, ahead of all that wait.
  void compile_next(const std::vector<Trial>& trials) { compiler_.hurry(trials); }

  /// Runs trials of one problem, interleaved with its baselines.
  BenchResult run(const std::vector<Trial>& trials, const BenchOptions& options);
  BenchResult run(const std::vector<Trial>& trials, int repetitions) {
    return run(trials, BenchOptions{repetitions});
  }

  [[nodiscard]] const Timer& timer() const { return timer_; }

 private:
  friend class Contest;

  // First, so that a missing GPU is reported ahead of a missing NVRTC.
  [[maybe_unused]] Gpu& gpu_ = Gpu::get();
  Timer timer_;
  CompileQueue compiler_;
};

/// The trials of one problem, which may come in several heats.
class Contest {
 public:
  /// `problem` may have any config.
  Contest(Bench& bench, const Trial& problem, const BenchOptions& options);

  /// Checks the trials and times them, the first heat's beside the baselines. They join `result().trials`.
  void run_heat(const std::vector<Trial>& trials);
  /// Times the fastest trial again, beside the baselines and the trials in `also`, where a rematch is due.
  void run_rematch(const std::vector<std::size_t>& also = {});
  /// Checks and times a kernel that was compiled elsewhere. It does not join `result()`, and its last call is
  /// a timed one. Throws `CheckFailed` if it cannot be launched.
  TrialResult run_aside(const DeviceFunction& kernel, const Values& values);

  [[nodiscard]] const BenchResult& result() const { return result_; }
  /// After `GpuLost`: the trial whose kernel was running, if no other was.
  [[nodiscard]] std::optional<std::size_t> running() const { return running_; }

 private:
  void enter(const Trial& trial);
  void enter_baselines();
  [[nodiscard]] std::vector<Timing> time(const std::vector<std::size_t>& trials, bool with_baselines,
                                         int repetitions);

  Bench& bench_;
  BenchOptions options_;
  std::unique_ptr<Workload> workload_;
  /// By trial; empty for one that failed.
  std::vector<Job> jobs_;
  std::vector<Baseline> baselines_;
  BenchResult result_;
  std::optional<std::size_t> running_;
};

/// `limits`, with what the GPU has room for in clusters.
Limits with_cluster_limits(Limits limits);

}  // namespace wsmodel
