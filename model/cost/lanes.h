#pragma once

#include <algorithm>

#include "model/cost/real.h"
#include "model/pipeline/instructions.h"

// The one price of all work on registers, and of issuing MMAs.

namespace wsmodel {
inline namespace WSMODEL_NUMBERS {

/// Each has its own share of an SM's lanes, and a warp stays with one.
constexpr double warp_schedulers = 4;

/// In cycles, while no MMA runs.
struct LaneCost {
  /// Of the SM's pipes.
  Real alu = 0;
  Real sfu = 0;
  /// The warps' own time to issue the instructions, and then to wait with no pipe in use.
  Real issuing = 0;
  Real waiting = 0;

  [[nodiscard]] Real busiest_pipe() const { return std::max(alu, sfu); }
};

/// Of instructions that `instances` share evenly, each with so many `warps`.
inline LaneCost lane_cost(const RealMachine& machine, const Instructions<double>& work, Real warps,
                          Real instances = 1) {
  const RealRates& r = machine.rates;
  const Real lanes = static_cast<double>(machine.limits.warp_size) * warps * instances;
  LaneCost cost = {.alu = (work.full_rate + r.half_rate_cost * work.half_rate) / r.alu_lanes_per_cycle,
                   .sfu = work.sfu / r.sfu_lanes_per_cycle};
  cost.issuing = std::max(work.issued() * r.lane_issue_cycles / lanes,
                          cost.busiest_pipe() * std::max<Real>(1.0, warp_schedulers / warps) / instances);
  cost.waiting = work.dependent * r.dependent_cycles / lanes + work.votes * r.sync_cycles +
                 work.misses * r.dram_latency_ns * r.clock_mhz / 1e3 + work.stall_cycles;
  return cost;
}

/// Lanes and MMAs contend for the register file. This is the time of lane work that takes `cycles` by itself,
/// and that may meet MMAs which keep the tensor core at its full rate for `beside`.
inline Real beside_mmas(const RealRates& r, Real cycles, Real beside) {
  return cycles + r.lane_conflict * std::min(cycles, beside / (1 + r.lane_conflict));
}

/// A warpgroup's time to issue `mmas` in `groups`, of which so many are the first to read a slot.
inline Real mma_issue_cycles(const RealRates& r, Real slots, Real groups, Real mmas) {
  return slots * r.mma_slot_cycles + (groups + mmas) * r.mma_instruction_cycles;
}

/// The tensor work that a warpgroup may leave queued, if its `mmas` take `cycles`.
inline Real queued_cycles(const RealRates& r, Real cycles, Real mmas) {
  return r.mma_queue_cycles + (mmas > 0 ? r.mma_queue_depth * cycles / mmas : 0);
}

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel
