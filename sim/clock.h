#pragma once

#include <optional>

#include "model/cost/clock.h"

namespace wsmodel::sim {

/// How the part of a kernel that runs stands to the whole.
struct Pacing {
  /// Of all the kernel's steps.
  double step_share = 1;
  /// Holds the clock, as the power limit does under sustained load.
  std::optional<double> stretch{};
};

/// The SM clock, which follows the recent load. Its transients shrink with the share of the kernel that runs.
class Clock {
 public:
  Clock(const Machine& machine, const Pacing& pacing)
      : machine_(machine),
        pacing_(pacing),
        unloaded_ns_(1e3 / machine.rates.clock_mhz),
        cycle_ns_(unloaded_ns_ * (1 + pacing.stretch.value_or(early_stretch(machine.rates, 0)))) {}

  template <class Cycles>
  [[nodiscard]] auto ns(Cycles cycles) const {
    return cycles * cycle_ns_;
  }
  [[nodiscard]] double cycles_until(double now) const { return cycles_ + (now - updated_) / cycle_ns_; }
  Activity& activity() { return recent_; }
  [[nodiscard]] Activity total_activity() const {
    Activity all = earlier_;
    all.add(recent_);
    return all;
  }

  /// Returns whether it has looked at the load again.
  bool advance(double now) {
    constexpr double epoch_ns = 500;
    const double span = now - updated_;
    if (span < epoch_ns) return false;
    const Rates& r = machine_.rates;
    const double level = sag_cycles(machine_, recent_) / (span / cycle_ns_);
    const double span_us = span / 1e3 / pacing_.step_share;
    const double us = now / 1e3 / pacing_.step_share;
    sag_ -= (level - sag_) * std::expm1(-span_us / r.clock_settle_us);
    mean_sag_ += (level - mean_sag_) * std::min(1.0, span_us / std::min(us, r.overload_delay_us));
    cycles_ = cycles_until(now);
    if (!pacing_.stretch) {
      const double burst = early_stretch(r, us) + sag_ + excess_sag(r, mean_sag_) * overload_gain(r, us);
      cycle_ns_ = unloaded_ns_ * (1 + (us > r.power_delay_us ? std::max(burst, limited_stretch()) : burst));
    }
    updated_ = now;
    earlier_.add(recent_);
    recent_ = {};
    return true;
  }

 private:
  /// What the power limit allows the work so far.
  [[nodiscard]] double limited_stretch() const {
    Activity work;
    work.add(total_activity(), 1 / pacing_.step_share);
    return sustained_stretch(machine_, work, cycles_ / pacing_.step_share);
  }

  const Machine& machine_;
  Pacing pacing_;
  double unloaded_ns_;
  double cycle_ns_;
  double sag_ = 0;
  /// Over as long as the regulator takes to react.
  double mean_sag_ = 0;
  double updated_ = 0;
  double cycles_ = 0;
  Activity recent_;
  Activity earlier_;
};

}  // namespace wsmodel::sim
