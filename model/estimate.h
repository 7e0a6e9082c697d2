#pragma once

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

/// An engine's answer.
struct Estimate {
  double time_us = 0;
  Bound bound = Bound::Tensor;
  /// The mean SM clock, or 0 from an engine without one.
  double clock_mhz = 0;
};

}  // namespace wsmodel
