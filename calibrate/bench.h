#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calibrate/timer.h"

namespace wsmodel {

/// One problem with one config.
struct Trial {
  const Family* family;
  Values values;
};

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
};

struct BenchResult {
  std::vector<TrialResult> trials;
  /// The fastest of the vendor's ways, or why there is none.
  std::optional<Timing> baseline;
  std::string baseline_name;
  std::string baseline_absence;
  std::optional<Rematch> rematch;
};

/// Compiles, checks and times kernels on the GPU.
class Bench {
 public:
  /// Compiles, in parallel, each distinct kernel that has not been yet. `on_progress` gets (done, total).
  void compile(const std::vector<Trial>& trials,
               const std::function<void(std::size_t, std::size_t)>& on_progress = {});

  /// Runs trials of one problem, interleaved with its baselines.
  BenchResult run(const std::vector<Trial>& trials, int repetitions);

  [[nodiscard]] const Timer& timer() const { return timer_; }

 private:
  struct Compiled {
    std::string cubin;
    std::string failure;
  };
  using Key = std::pair<const Family*, std::string>;
  static Key key_of(const Trial& trial);
  Rematch retime(const std::vector<Job>& jobs, const std::vector<Timing>& timings, std::size_t kernels);

  // First, so that a missing GPU is reported ahead of a missing NVRTC.
  [[maybe_unused]] Gpu& gpu_ = Gpu::get();
  Timer timer_;
  std::map<Key, Compiled> kernels_;
};

/// `limits`, with what the GPU has room for in clusters.
Limits with_cluster_limits(Limits limits);

}  // namespace wsmodel
