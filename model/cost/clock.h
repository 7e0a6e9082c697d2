#pragma once

#include <algorithm>
#include <cmath>

#include "model/machine/machine.h"

// How the SM clock answers to load. A stretch is a cycle's relative growth.

namespace wsmodel {

/// Work that draws power, summed over the GPU.
struct Activity {
  /// Divided by the operands' density, so that it is in proportion to the tensor core's time.
  double flop = 0;
  double fp8_flop = 0;
  double smem_bytes = 0;
  double l2_bytes = 0;
  double dram_bytes = 0;
  double sfu_ops = 0;

  void add(const Activity& more, double times = 1) {
    flop += times * more.flop;
    fp8_flop += times * more.fp8_flop;
    smem_bytes += times * more.smem_bytes;
    l2_bytes += times * more.l2_bytes;
    dram_bytes += times * more.dram_bytes;
    sfu_ops += times * more.sfu_ops;
  }
};

struct LoadWeights {
  double tensor, fp8, sram, dram, sfu;
};

/// The cycles that the work keeps each unit busy, weighted and summed.
inline double weighted_cycles(const Machine& machine, const Activity& work, const LoadWeights& weight) {
  const Rates& r = machine.rates;
  const double in_sms = (weight.tensor * work.flop + weight.fp8 * work.fp8_flop) / r.tensor_flop_per_cycle +
                        weight.sram * work.smem_bytes / r.smem_bytes_per_cycle +
                        weight.sfu * work.sfu_ops / r.sfu_lanes_per_cycle;
  return in_sms / static_cast<double>(machine.limits.sms) +
         weight.sram * work.l2_bytes / r.l2_bytes_per_cycle +
         weight.dram * work.dram_bytes * r.clock_mhz / (r.dram_gb_per_s * 1e3);
}

/// Current sags the voltage, and the clock with it. Over the cycles that the work takes, this is the sag.
inline double sag_cycles(const Machine& machine, const Activity& work) {
  const Rates& r = machine.rates;
  return weighted_cycles(
      machine, work,
      {r.clock_sag_tensor, r.clock_sag_fp8, r.clock_sag_smem, r.clock_sag_dram, r.clock_sag_sfu});
}

/// The regulator lets an overload pass for a while, then overreacts, and then settles.
inline double overload_gain(const Rates& r, double us) {
  if (us < r.overload_delay_us) return 0;
  return r.overload_settled + r.overload_peak * std::exp(1 - us / r.overload_delay_us);
}
inline double excess_sag(const Rates& r, double sag) { return std::max(0.0, sag - r.overload_sag); }
inline double early_stretch(const Rates& r, double us) {
  return r.clock_early_sag * std::exp(-us / r.clock_early_us);
}

/// The mean of a decay from 1 over so many of its time constants.
inline double mean_decay(double time_constants) {
  return time_constants < 1e-9 ? 1 : -std::expm1(-time_constants) / time_constants;
}

/// The mean stretch over the first `us` of a burst whose sag is steady.
inline double burst_stretch(const Rates& r, double sag, double us) {
  double stretch =
      r.clock_early_sag * mean_decay(us / r.clock_early_us) + sag * (1 - mean_decay(us / r.clock_settle_us));
  if (const double regulated = us - r.overload_delay_us; regulated > 0) {
    stretch += excess_sag(r, sag) * regulated / us *
               (r.overload_settled + r.overload_peak * mean_decay(regulated / r.overload_delay_us));
  }
  return stretch;
}

/// The stretch at which calls of this work and length, one after another, stay within the power limit.
inline double sustained_stretch(const Machine& machine, const Activity& work, double cycles) {
  const Rates& r = machine.rates;
  const double power =
      weighted_cycles(machine, work, {r.power_tensor, r.power_fp8, r.power_smem, r.power_dram, r.power_sfu});
  const double stretch = std::max(sag_cycles(machine, work) / cycles,
                                  power / (cycles + r.sustained_gap_us * r.clock_mhz) - r.power_headroom);
  return (1 + stretch) * r.clock_mhz / r.sustained_mhz - 1;
}

}  // namespace wsmodel
