#pragma once

#include <algorithm>
#include <cstdint>

#include "model/machine.h"

// The cost of single operations, shared by the engines and the simulator so that one fit serves all.

namespace wsmodel {

/// The share of a box's rows that start off a boundary of `unit` bytes, a power of two. `strides` is the
/// bitwise or of every stride that moves a row's start.
inline double misaligned_share(std::int64_t strides, std::int64_t unit) {
  const std::int64_t bits = strides | unit;
  return 1 - static_cast<double>(bits & -bits) / static_cast<double>(unit);
}

// What a byte costs, relative to one in an aligned row.
inline double load_cost(const Rates& r, std::int64_t strides) {
  return 1 + r.split_line_load_cost * misaligned_share(strides, 128);
}
inline double sm_store_cost(const Rates& r, std::int64_t strides) {
  return 1 + r.split_line_store_cost * misaligned_share(strides, 128);
}
inline double l2_store_cost(const Rates& r, std::int64_t strides) {
  return sm_store_cost(r, strides) + r.split_sector_store_cost * misaligned_share(strides, 32);
}

/// The share of some data that L2 has lost after `traffic` other bytes passed through. Its replacement is
/// not exact LRU, so the loss sets in gradually.
inline double evicted_share(const Rates& r, double traffic) {
  return std::clamp(2.5 - 2 * r.l2_usable_mb * 1e6 / std::max(traffic, 1.0), 0.0, 1.0);
}

inline double merge_saving(const Rates& r) { return std::min(1.0, r.l2_merge_saving); }

inline double tensor_cycles(const Rates& r, double flop, double mmas) {
  return std::max(flop / r.tensor_flop_per_cycle, mmas * r.mma_least_cycles);
}

/// The time that `warps` warps take to issue `ops` lane operations.
inline double issue_cycles(const Machine& machine, double ops, double warps) {
  return ops * machine.rates.warp_issue_cycles / (warps * static_cast<double>(machine.limits.warp_size));
}

/// Work that draws power, summed over the GPU.
struct Activity {
  double flop = 0;
  double smem_bytes = 0;
  double l2_bytes = 0;
  double dram_bytes = 0;
};

/// Power sags the voltage, and the clock with it. A cycle grows in proportion to the work done in it, so
/// once the clock has settled, this work adds the time of this many unstretched cycles.
inline double sag_cycles(const Machine& machine, const Activity& work) {
  const Rates& r = machine.rates;
  const double in_sms = r.clock_sag_tensor * work.flop / r.tensor_flop_per_cycle +
                        r.clock_sag_smem * work.smem_bytes / r.smem_bytes_per_cycle;
  return in_sms / static_cast<double>(machine.limits.sms) +
         r.clock_sag_l2 * work.l2_bytes / r.l2_bytes_per_cycle +
         r.clock_sag_dram * work.dram_bytes * r.clock_mhz / (r.dram_gb_per_s * 1e3);
}

}  // namespace wsmodel
