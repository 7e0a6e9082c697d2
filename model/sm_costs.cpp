#include "model/sm_costs.h"

#include <algorithm>
#include <cmath>

#include "model/physics.h"

namespace wsmodel {
namespace {

double tiles_along(const Demand& d, Axis axis) {
  return axis == Axis::M ? d.rows * d.cluster_m : d.columns * d.cluster_n;
}

double lane_cycles(const Demand::Effort& e, const Rates& r) {
  return std::max((e.alu_ops + e.streamed_ops) / r.alu_lanes_per_cycle, e.sfu_ops / r.sfu_lanes_per_cycle);
}

/// One copy's own instructions.
double serial_cycles(const Demand::Effort& e, const Demand::RoleDemand& role, const Machine& machine) {
  const Rates& r = machine.rates;
  const double all = issue_cycles(machine, e.alu_ops + e.sfu_ops, e.streamed_ops, role.warps) +
                     e.boxes * r.tma_issue_cycles + e.syncs * r.sync_cycles +
                     e.read_rounds * r.thread_latency_cycles;
  return all / role.copies + e.read_pieces * r.read_piece_cycles;
}

double own_cycles(const Demand::RoleDemand& role, const Machine& machine) {
  return role.signals * machine.rates.barrier_cycles + serial_cycles(role.step, role, machine);
}

bool multiplies(const Demand::RoleDemand& role) { return role.step.flop > 0; }

void price_math(const Demand& d, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double flop = 0;
  double mmas = 0;
  double lanes = 0;
  double longest_role = 0;
  for (int i = 0; i < d.role_count; ++i) {
    const Demand::RoleDemand& role = d.roles[i];
    flop += role.step.flop;
    mmas += role.step.mmas;
    lanes += lane_cycles(role.step, r);
    if (!multiplies(role)) continue;
    // A warp is stalled on its MMAs until the rest fits in the queue, and sees them end a latency late.
    const double own = own_cycles(role, machine);
    const double mma = tensor_cycles(r, role.step.flop, role.step.mmas) / role.copies;
    const double latency = std::max(1.0, role.step.mma_groups / role.copies) * r.mma_latency_cycles;
    const double stalled = d.held > 0 ? std::max(0.0, mma - r.mma_queue_cycles) : mma + latency;
    longest_role = std::max({longest_role, own + stalled, (own + mma + latency) / (d.held + 1)});
    sm.hold = std::max(sm.hold, own + stalled);
  }
  double copied_bytes = 0;
  for (int i = 0; i < d.load_count; ++i) copied_bytes += d.loads[i].blocks > 0 ? d.loads[i].bytes : 0;
  const double multiplying = tensor_cycles(r, flop, mmas);
  const double tensor = multiplying + copied_bytes / 1024 * r.copy_conflict_cycles_per_kb;
  sm.units = std::max(tensor, lanes);
  sm.math = std::max(sm.units, longest_role);
  if (sm.math == tensor) {
    sm.math_bound = multiplying > flop / r.tensor_flop_per_cycle ? Bound::NarrowMma : Bound::Tensor;
  } else {
    sm.math_bound = sm.math == lanes ? Bound::Alu : Bound::Issue;
  }
}

/// The first warp has the most real rows, and a later one may meet an edge.
WarpCopy slowest_warp(const Demand& d, const Demand::Stream& load, const Operand& operand) {
  const double side = load.follows == Axis::M ? d.tile_m : d.tile_n;
  const double extent = load.follows == Axis::M ? d.extent_m : d.extent_n;
  const double rows = load.blocks * load.run;
  const double real_rows = load.transposed != 0 ? std::ceil(load.blocks * operand.fullest_share) * load.run
                                                : load.blocks * std::min(load.run, extent);
  const bool diverges = std::fmod(extent, side) != 0;
  return {load.blocks, rows, real_rows, diverges, load.lane_bytes, load.gathered != 0};
}

void price_loads(const Demand& d, const Operands& operands, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double own = 0;
  for (int i = 0; i < d.role_count; ++i) {
    if (!multiplies(d.roles[i])) own = std::max(own, own_cycles(d.roles[i], machine));
  }
  double copying = 0;
  double copy_transfer = 0;
  for (int i = 0; i < d.load_count; ++i) {
    const Demand::Stream& load = d.loads[i];
    const double real_bytes = load.landed_bytes * operands[i].fullest_share;
    const double line_bytes = real_bytes * operands[i].line_cost;
    if (load.blocks == 0) {
      sm.transfer += load.boxes * r.tma_box_cycles + line_bytes / r.sm_load_bytes_per_cycle;
      continue;
    }
    copying += copy_cycles(r, slowest_warp(d, load, operands[i]));
    copy_transfer += copy_port_cycles(r, real_bytes, load.lane_bytes, operands[i].misaligned_share);
    sm.windows += real_bytes / r.copy_window_bytes;
  }
  sm.transfer = std::max(sm.transfer, copy_transfer);
  if (copying > 0) copying += r.copy_step_cycles;
  sm.load = std::max(sm.transfer, own + copying);
  sm.load_bound = sm.transfer >= own + copying ? Bound::Tma : Bound::Issue;
  // A slot's first bytes are on their way while the warps issue the rest.
  sm.hand_off = own + std::max(0.0, copying - sm.transfer);
  if (d.awaits_loads != 0) sm.blocking = own + std::max(copying, copy_transfer) + r.copy_wait_cycles;
  if (d.cluster_m * d.cluster_n > 1) sm.hand_off += r.cluster_signal_cycles;
}

void price_epilogue(const Demand& d, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double stagers = 0;
  for (int i = 0; i < d.role_count; ++i) {
    const Demand::RoleDemand& role = d.roles[i];
    if (!multiplies(role)) continue;
    const double outside = tensor_cycles(r, role.item.flop, role.item.mmas) +
                           std::max(serial_cycles(role.item, role, machine), lane_cycles(role.item, r));
    // Each staging slot makes one store at a time.
    const double awaited =
        role.item.boxes / (role.copies * std::max(1.0, d.staging_depth)) * r.store_latency_cycles;
    sm.epilogue = std::max(sm.epilogue, r.item_cycles + r.mma_latency_cycles + soft_max(outside, awaited));
    const double operations = role.item.alu_ops + role.item.streamed_ops;
    sm.cold = std::max(sm.cold, (issue_cycles(machine, 0, operations, role.warps, true) -
                                 issue_cycles(machine, 0, operations, role.warps)) /
                                    role.copies);
    if (role.item.boxes > 0) stagers += role.copies;
  }
  // Only part of a lead is kept, as the ring has to catch up with it.
  sm.overlap = std::min(std::min(d.lead_steps, d.steps) * sm.units / 6, sm.epilogue / 2);
  if (d.scattered_bytes > 0)
    sm.epilogue +=
        d.scattered_bytes / r.peer_bytes_per_cycle + r.cluster_signal_cycles + 3 * r.barrier_cycles;
  if (d.store.bytes == 0) return;
  const double fullest =
      std::min(1.0, d.extent_m / d.tile_m) * std::min(1.0, d.extent_n / d.tile_n) * d.store.bytes;
  const double streaming = fullest * sm_store_cost(r, store_strides(d)) / r.sm_store_bytes_per_cycle;
  sm.store =
      d.store.boxes * r.tma_box_cycles +
      std::max(streaming, written_pieces(d) * fullest / stored_bytes_per_tile(d) * r.write_piece_cycles);
  sm.unbuffered_share = std::max(0.0, 1 - stagers * d.staging_depth * d.staging_slot_bytes / d.store.bytes);
}

}  // namespace

Operands describe_operands(const Demand& d, const Rates& r) {
  Operands operands{};
  for (int i = 0; i < d.load_count; ++i) {
    const Demand::Stream& load = d.loads[i];
    const double boxed = tiles_along(d, load.follows) * d.steps * load.landed_bytes;
    const double fullest = load.follows == Axis::M ? d.extent_m / d.tile_m : d.extent_n / d.tile_n;
    const double side = load.follows == Axis::M ? d.tile_m : d.tile_n;
    const Int strides =
        static_cast<Int>(load.pitch_bytes) | static_cast<Int>(load.transposed * side * load.element_bytes);
    operands[i] = {std::min(1.0, load.tensor_bytes / boxed), std::min(1.0, fullest), load_cost(r, strides),
                   misaligned_share(strides, 128)};
  }
  return operands;
}

Int store_strides(const Demand& d) {
  return static_cast<Int>(d.store.pitch_bytes) | static_cast<Int>(d.tile_n * d.store.element_bytes);
}

double stored_bytes_per_tile(const Demand& d) {
  return d.store.tensor_bytes / (tiles_along(d, Axis::M) * tiles_along(d, Axis::N) * d.cluster_k);
}

double written_pieces(const Demand& d) {
  double pieces = 0;
  for (int i = 0; i < d.role_count; ++i) pieces += d.roles[i].item.written_pieces;
  return pieces > 0 ? pieces * stored_bytes_per_tile(d) / d.store.bytes : 0;
}

SmCosts price_sm(const Demand& d, const Operands& operands, const Machine& machine) {
  SmCosts sm;
  price_math(d, machine, sm);
  price_loads(d, operands, machine, sm);
  price_epilogue(d, machine, sm);
  return sm;
}

}  // namespace wsmodel
