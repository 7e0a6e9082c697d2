#pragma once

#include <array>
#include <vector>

#include "calibrate/device/probe_plans.h"
#include "calibrate/measure/timer.h"

namespace wsmodel {

constexpr std::array<int, 9> probed_widths = {8, 16, 32, 48, 64, 96, 128, 192, 256};

/// The microbenchmarks' CUDA.
std::string probe_source();

/// Runs the microbenchmarks' kernels. Each call returns every CTA's lap, from the run of median length.
class ProbeKernels {
 public:
  using Laps = std::vector<Lap>;
  enum class Cache : std::uint8_t { Warm, Cold };
  enum class Mover : std::uint8_t { TmaLoad, Copy, TmaStore };

  ProbeKernels();

  /// A kernel that does nothing.
  [[nodiscard]] Job launch(unsigned ctas, unsigned cluster) const;
  Laps prologue(unsigned ctas);
  /// The same as `mma`, to be timed by others.
  [[nodiscard]] Job mma_job(unsigned ctas, unsigned warpgroups, int width, int in_flight,
                            const MmaPlan& plan) const;
  Laps mma(unsigned ctas, unsigned warpgroups, int width, int in_flight, const MmaPlan& plan);
  /// One warpgroup's exponentials, 64 in each of the plan's groups.
  Laps sfu(bool beside_mmas, const MmaPlan& plan);
  Laps signal(const SignalPlan& plan);
  /// `skew_bytes` is added to the matrix's pitch.
  Laps stream(Mover mover, unsigned ctas, const StreamPlan& plan, Cache cache, int skew_bytes = 0);
  Laps threads(unsigned ctas, unsigned warpgroups, const ThreadPlan& plan, Cache cache = Cache::Warm);

 private:
  [[nodiscard]] DeviceFunction kernel(const std::string& name) const;
  Laps run(unsigned ctas, const Job& job, Cache cache);

  DeviceFunction fill_;
  DeviceBuffer data_;
  DeviceBuffer laps_;
  Job evict_;
};

}  // namespace wsmodel
