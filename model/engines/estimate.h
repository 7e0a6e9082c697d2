#pragma once

#include <array>
#include <cstdint>

namespace wsmodel {

/// What a kernel spends most of its time on.
enum class Bound : std::uint8_t {
  Tensor,
  NarrowMma,
  Alu,
  Issue,
  Tma,

  L2,
  Dram,
  Latency,
  Epilogue,
  Launch
};
constexpr int bound_count = 10;

const char* name_of(Bound bound);
const char* meaning_of(Bound bound);

/// Where an SM's time goes.
enum class Phase : std::uint8_t { Launch, Fill, Steady, Epilogue, Idle };
constexpr int phase_count = 5;

const char* name_of(Phase phase);

/// By phase.
struct Phases : std::array<double, phase_count> {
  double& of(Phase phase) { return (*this)[static_cast<int>(phase)]; }
  /// Scales them to sum to `total`.
  void spread_over(double total);
};

/// An engine's answer.
struct Estimate {
  double time_us = 0;
  Bound bound = Bound::Tensor;
  /// The mean SM clock, or 0 from an engine without one.
  double clock_mhz = 0;
  /// The mean over all SMs, which sums to `time_us`. All zero from the paper engine.
  Phases phases_us{};
};

}  // namespace wsmodel
