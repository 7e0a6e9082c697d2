#pragma once

#include <cmath>

#include "model/physics.h"

namespace wsmodel::sim {

/// The SM clock, which relaxes toward a level set by the recent load.
class Clock {
 public:
  explicit Clock(const Machine& machine)
      : machine_(machine), unloaded_ns_(1e3 / machine.rates.clock_mhz), cycle_ns_(unloaded_ns_) {}

  [[nodiscard]] double ns(double cycles) const { return cycles * cycle_ns_; }
  [[nodiscard]] double cycles_until(double now) const { return cycles_ + (now - updated_) / cycle_ns_; }
  [[nodiscard]] double mhz() const { return 1e3 / cycle_ns_; }
  Activity& activity() { return recent_; }

  void advance(double now) {
    constexpr double epoch_ns = 500;
    const double span = now - updated_;
    if (span < epoch_ns) return;
    const double level = unloaded_ns_ * (1 + sag_cycles(machine_, recent_) / (span / cycle_ns_));
    cycles_ = cycles_until(now);
    cycle_ns_ -= (level - cycle_ns_) * std::expm1(-span / (machine_.rates.clock_settle_us * 1e3));
    updated_ = now;
    recent_ = {};
  }

 private:
  const Machine& machine_;
  double unloaded_ns_;
  double cycle_ns_;
  double updated_ = 0;
  double cycles_ = 0;
  Activity recent_;
};

}  // namespace wsmodel::sim
