#pragma once

#include <algorithm>
#include <cmath>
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

/// What L2 saves on a request that its GPC has just made. The extra of a straddled line is never saved.
inline double merge_saving(const Rates& r, bool first_wave, bool by_copy) {
  return std::min(1.0, by_copy      ? r.l2_copy_merge_saving
                       : first_wave ? r.l2_first_merge_saving
                                    : r.l2_merge_saving);
}

inline double tensor_cycles(const Rates& r, double flop, double mmas) {
  return std::max(flop / r.tensor_flop_per_cycle, mmas * r.mma_least_cycles);
}

/// The time that `warps` warps take to issue `ops` lane operations, and `streamed` independent ones.
inline double issue_cycles(const Machine& machine, double ops, double streamed, double warps,
                           bool cold = false) {
  const Rates& r = machine.rates;
  return (ops * r.warp_issue_cycles + streamed * r.stream_issue_cycles +
          (cold ? (ops + streamed) * r.cold_issue_cycles : 0)) /
         (warps * static_cast<double>(machine.limits.warp_size));
}

inline double launch_us(const Rates& r, bool clustered) {
  return r.launch_us + (clustered ? r.cluster_launch_us : 0);
}

/// One warp's part in a `Copy`, in rows of 128 B.
struct WarpCopy {
  double blocks;
  double rows;
  double real_rows;
  /// Whether any of it lies beyond an edge.
  bool diverges;
  double lane_bytes;
  bool gathered;

  /// Of plain loads, each of which the warp waits for.
  [[nodiscard]] double rounds() const { return lane_bytes < 4 ? std::ceil(real_rows / 8) : 0; }
};

/// A warp issues the same instructions however many of their lanes are predicated off, and the predicates
/// come on top. So divergence saves only the transfer.
inline double copy_cycles(const Rates& r, const WarpCopy& copy) {
  const double instructions = copy.rows * 4 / copy.lane_bytes;
  const double addresses = std::min(instructions, copy.rows);
  const double branches = copy.diverges && copy.lane_bytes < 4 ? copy.real_rows * 4 / copy.lane_bytes : 0;
  return copy.blocks * r.copy_block_cycles + branches * r.edge_load_cycles +
         instructions * (copy.lane_bytes < 4 ? r.plain_load_cycles : r.copy_issue_cycles) +
         addresses * ((copy.gathered ? r.gather_cycles : 0) + (copy.diverges ? r.edge_copy_cycles : 0)) +
         copy.rounds() * r.thread_latency_cycles;
}

inline double copy_port_cycles(const Rates& r, double bytes, double lane_bytes, double misaligned) {
  return std::max(bytes / (32 * lane_bytes) * r.copy_port_cycles,
                  bytes * (1 + r.split_line_copy_cost * misaligned) / r.sm_copy_bytes_per_cycle);
}

/// Work that draws power, summed over the GPU.
struct Activity {
  /// Divided by the operands' density, so that it is in proportion to the tensor core's time.
  double flop = 0;
  double fp8_flop = 0;
  double smem_bytes = 0;
  double l2_bytes = 0;
  double dram_bytes = 0;
};

/// Power sags the voltage, and the clock with it. A cycle grows in proportion to the work done in it, so
/// once the clock has settled, this work adds the time of this many unstretched cycles.
inline double sag_cycles(const Machine& machine, const Activity& work) {
  const Rates& r = machine.rates;
  const double in_sms =
      (r.clock_sag_tensor * work.flop + r.clock_sag_fp8 * work.fp8_flop) / r.tensor_flop_per_cycle +
      r.clock_sag_smem * work.smem_bytes / r.smem_bytes_per_cycle;
  return in_sms / static_cast<double>(machine.limits.sms) +
         r.clock_sag_l2 * work.l2_bytes / r.l2_bytes_per_cycle +
         r.clock_sag_dram * work.dram_bytes * r.clock_mhz / (r.dram_gb_per_s * 1e3);
}

}  // namespace wsmodel
