#include "model/cost/sm_costs.h"

#include <algorithm>
#include <cmath>

namespace wsmodel {
namespace {

double lane_cycles(const Demand::Effort& e, const Rates& r) {
  return std::max(alu_cycles(r, e.alu_ops + e.streamed_ops, e.half_rate_ops),
                  sfu_cycles(r, e.sfu_ops, e.sfu_conversions));
}

double lanes_of(const Demand::RoleDemand& role, const Machine& machine) {
  return role.warps * static_cast<double>(machine.limits.warp_size);
}

/// Summed over a role's instances. Each round of plain loads that misses is waited for.
double plain_read_cycles(const Demand::Effort& e, const Rates& r) {
  return e.plain_rounds * (r.copy_latency_cycles + r.dram_latency_ns * r.clock_mhz / 1e3) +
         e.plain_bytes / r.sm_copy_bytes_per_cycle;
}

/// One instance's own instructions in a step. Its first channel operation is a wait, and the others arrive.
double own_cycles(const Demand::RoleDemand& role, const Machine& machine) {
  const Rates& r = machine.rates;
  const Demand::Effort& e = role.step;
  const double shared =
      (e.alu_ops * r.warp_issue_cycles + sfu_issue_cycles(r, e.sfu_ops, 0, e.sfu_conversions) +
       e.streamed_ops * r.loop_issue_cycles + e.half_rate_ops * r.half_rate_issue_cycles +
       e.unpack_ops * r.unpack_issue_cycles) /
          lanes_of(role, machine) +
      e.boxes * r.tma_issue_cycles + e.syncs * r.sync_cycles + e.fences * r.fence_cycles +
      e.read_rounds * r.thread_latency_cycles + e.vector_rounds * r.vector_latency_cycles +
      plain_read_cycles(e, r) + e.write_bands * r.write_band_cycles +
      e.lane_stores * r.write_issue_cycles / lanes_of(role, machine);
  return (role.warps > 1 ? r.math_step_cycles : r.dma_step_cycles) + r.barrier_cycles +
         (role.signals - 1) * r.arrive_cycles + shared / role.instances + e.stall_cycles +
         e.votes * r.vote_cycles;
}

bool multiplies(const Demand::RoleDemand& role) { return role.step.flop > 0; }

struct SoftmaxStep {
  double path;  // Of one warpgroup.
  double sfu;
  double hold;
};

/// Of a role that takes turns between the tensor core and the SFU, which MMAs slow down.
SoftmaxStep price_softmax(const Demand::RoleDemand& role, const Machine& machine) {
  const Rates& r = machine.rates;
  const Demand::Effort& e = role.step;
  const double tensor = tensor_cycles(r, e.flop, e.mmas, e.smem_bytes);
  const auto slowed = [](double time, double beside, double conflict) {
    return time + std::min(time * conflict, beside * conflict / (1 + conflict));
  };
  // Copies that fill a slot together keep in step, so each also waits for the others' MMAs.
  const double own_tensor = role.relays ? tensor : tensor / role.instances;
  const double covered = own_tensor * e.covered_flop / e.flop;
  const double awaited = own_tensor - covered;
  const double alone =
      sfu_issue_cycles(r, e.sfu_ops, 0, e.sfu_conversions) / lanes_of(role, machine) / role.instances;
  const double softmax =
      slowed(alone, covered + (tensor - awaited - covered) * r.closed_sfu_exposure, r.sfu_warp_conflict);
  const double issue = softmax_issue_cycles(r, e.commits, e.mmas / role.instances) *
                       (1 - e.interleaved_mmas / std::max(1.0, e.mmas));
  // A warpgroup that waits for its MMAs has issued them meanwhile.
  const double multiplying = covered > 0 && !role.relays ? issue + r.closed_softmax_cycles
                                                         : std::max(issue, awaited) + r.mma_latency_cycles;
  const double path = own_cycles(role, machine) - alone + multiplying + std::max(softmax, covered);
  return {path, slowed(sfu_cycles(r, e.sfu_ops, e.sfu_conversions), tensor, r.sfu_conflict),
          (covered > 0 && !role.relays ? path : multiplying) * r.closed_softmax_hold};
}

void price_math(const Demand& d, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double flop = 0;
  double mmas = 0;
  double smem_bytes = 0;
  double lanes = 0;
  double longest_role = 0;
  double relaying = 0;
  double switching = 0;
  bool alternates = false;
  for (const Demand::RoleDemand& role : d.roles) {
    if (role.instances == 0) continue;
    const Demand::Effort& e = role.step;
    flop += e.flop, mmas += e.mmas, smem_bytes += e.smem_bytes;
    lanes += lane_cycles(e, r);
    if (!multiplies(role)) {
      if (role.feeds) continue;
      const double own = own_cycles(role, machine);
      longest_role = std::max(longest_role, own);
      sm.hold = std::max(sm.hold, own);
      if (role.relays) relaying = std::max(relaying, own + r.wake_cycles);
      continue;
    }
    if (e.sfu_ops > 0) {
      const SoftmaxStep step = price_softmax(role, machine);
      longest_role = std::max(longest_role, step.path);
      lanes += std::max(0.0, step.sfu - lane_cycles(e, r));
      sm.hold = std::max(sm.hold, step.hold);
      switching += r.softmax_switch_cycles * e.commits * role.instances * (role.instances - 1);
      alternates = true;
      continue;
    }
    if (e.unpack_ops > 0) {
      // Each group's MMAs run while the next one's weights are unpacked.
      const double own =
          own_cycles(role, machine) + unpacked_issue_cycles(r, e.mma_groups, e.mmas) / role.instances;
      const double tensor = tensor_cycles(r, e.flop, e.mmas, 0);
      const double path = std::max(own, tensor / role.instances);
      lanes += unpack_cycles(r, e.unpack_ops, e.unpacking_lanes) +
               r.unpack_conflict * e.flop / r.tensor_flop_per_cycle;
      longest_role = std::max(longest_role, path);
      sm.hold = std::max(sm.hold, path * role.instances / e.mma_groups);
      continue;
    }
    // A warp is stalled on its MMAs until the rest fits in the queue, and sees them end a latency late.
    const double lockstep = std::min(1.0, e.streamed_ops > 0 ? r.closed_promotion_lockstep : r.mma_lockstep);
    const double role_tensor = tensor_cycles(r, e.flop, e.mmas, e.smem_bytes);
    const double mma = role_tensor * (lockstep + (1 - lockstep) / role.instances);
    const double groups = std::max(1.0, e.mma_groups / role.instances);
    const double own = own_cycles(role, machine) + (d.held > 0 ? r.mma_issue_cycles : 0);
    const double latency = groups * r.mma_latency_cycles;
    const double queued = queued_cycles(r, role_tensor, e.mmas);
    const double stalled = d.held > 0 ? std::max(0.0, mma - queued) : mma + latency;
    longest_role = std::max({longest_role, own + stalled, (own + mma + latency) / (d.held + 1)});
    sm.hold = std::max(sm.hold, own + stalled);
  }
  // A slot that one role fills for another goes round as a loaded one does.
  if (relaying > 0)
    longest_role = std::max(longest_role, (relaying + sm.hold) / std::max(1.0, d.relay_depth - d.held));

  double copied_kb = 0;
  double written = 0;
  for (std::size_t i = 0; i < d.loads.size(); ++i) {
    const double kb = d.loads[i].landed_bytes / 1024;
    copied_kb += d.loads[i].blocks > 0 ? kb : 0;
    written += kb * (d.loads[i].blocks > 0 ? r.copy_conflict_cycles_per_kb : r.tma_conflict_cycles_per_kb);
  }
  const double multiplying = tensor_cycles(r, flop, mmas, smem_bytes);
  const double tensor = std::max(multiplying + switching + copied_kb * r.copy_stall_cycles_per_kb,
                                 smem_bytes / r.smem_bytes_per_cycle + written);
  sm.units = std::max(tensor, lanes);
  sm.math = std::max(sm.units, longest_role);
  if (sm.math == tensor) {
    sm.math_bound = multiplying > flop / r.tensor_flop_per_cycle ? Bound::NarrowMma : Bound::Tensor;
  } else {
    sm.math_bound =
        sm.math == lanes || relaying > 0 || flop == 0 || alternates || unpacks(d) ? Bound::Alu : Bound::Issue;
  }
  // The warpgroups' turns at the units never mesh exactly.
  if (alternates) sm.math = softly_above(longest_role, sm.units, r.closed_softmax_corner);
  if (unpacks(d)) sm.math = softly_above(longest_role, sm.units, r.closed_unpack_corner);
}

/// The first warp has the most real rows, and a later one may meet an edge.
double slowest_copier(const Demand& d, const Demand::Stream& load, const Operand& operand, const Rates& r,
                      SmCosts& sm) {
  const double side = load.follows == Axis::M ? d.tile_m : d.tile_n;
  const double extent = load.follows == Axis::M ? d.extent_m : d.extent_n;
  const double real_rows = load.transposed != 0 ? std::ceil(load.blocks * operand.fullest_share) * load.run
                                                : load.blocks * std::min(load.run, extent);
  WarpCopy copy = {load.blocks,        load.blocks * load.run, real_rows,
                   load.diverges != 0, load.lane_bytes,        load.gathered != 0};
  sm.rounds += copy.rounds();
  const double inside = copy_cycles(r, copy) + copy.rounds() * r.plain_round_cycles;
  const double tiles = tiles_along(d, load.follows);
  const double edge_tiles = tiles - std::floor(extent / side);
  if (edge_tiles == 0) return inside;
  // In one wave the slowest tile sets the time, and over many each CTA has its share of them.
  const double waves = d.rows * d.columns * d.batches * d.split / d.resident_clusters;
  copy.diverges = true;
  return inside + (copy_cycles(r, copy) + copy.rounds() * r.plain_round_cycles - inside) *
                      std::min(1.0, edge_tiles / tiles + 1 / waves);
}

void price_loads(const Demand& d, const Operands& operands, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  for (const Demand::RoleDemand& role : d.roles)
    sm.transfer += role.step.plain_bytes / r.sm_copy_bytes_per_cycle;
  double own = 0;
  double copying = 0;
  double copy_transfer = 0;
  for (std::size_t i = 0; i < d.loads.size(); ++i) {
    const Demand::Stream& load = d.loads[i];
    const double share = operands[i].fullest_share;
    if (load.blocks == 0) {
      const double issued = load.bytes * share;
      sm.transfer += load.boxes * r.tma_box_cycles +
                     tma_port_cycles(r, operands[i].footprint.times(issued), issued) +
                     (load.landed_bytes * share - issued) / r.sm_load_bytes_per_cycle;
      if (load.fills_rows) sm.transfer += load.landed_bytes * (1 - share) / r.sm_load_bytes_per_cycle;
      continue;
    }
    const double bytes = load.bytes * share;
    copying += slowest_copier(d, load, operands[i], r, sm);
    copy_transfer += copy_port_cycles(r, operands[i].footprint.times(bytes), bytes, load.lane_bytes);
    sm.transfer += bytes / r.sm_load_bytes_per_cycle;
    sm.windows += bytes / r.copy_window_bytes;
  }
  for (std::size_t i = 0; i < d.roles.size(); ++i) {
    if (multiplies(d.roles[i]) || !d.roles[i].feeds) continue;
    // Beside cp.async, one warp issues all of TMA's boxes.
    Demand::RoleDemand role = d.roles[i];
    if (copying > 0) role.instances = 1;
    own = std::max(own, own_cycles(role, machine));
  }
  sm.transfer = std::max(sm.transfer, copy_transfer);
  if (copying > 0) {
    const double tenants = d.resident_clusters * cluster_size_of(d) / d.usable_sms;
    copying =
        (copying + r.copy_step_cycles) * crowding(r, d.copying_warps * tenants, d.other_warps * tenants);
  }
  sm.load = std::max(sm.transfer, own + copying);
  sm.load_bound = sm.transfer >= own + copying ? Bound::Tma : Bound::Issue;
  // A slot's first bytes are on their way while the warps issue the rest.
  sm.hand_off = own + std::max(0.0, copying - sm.transfer) + r.closed_hand_off_cycles;
  if (d.awaits_loads != 0) sm.blocking = own + soft_max(copying, copy_transfer) + r.copy_wait_cycles;
  if (d.cluster_m * d.cluster_n > 1) sm.hand_off += r.cluster_signal_cycles + r.multicast_latency_cycles;
}

StoreCost price_store(const Demand& d, double pieces, const Rates& r) {
  const auto element_bytes = static_cast<Int>(d.store.element_bytes);
  const double stored = std::max(1.0, Survey::unit - d.unstored_share) / Survey::unit;
  const double columns = d.store.bytes * d.cluster_k / (d.tile_m * d.store.element_bytes) / stored;
  const double rows = stored * std::min(d.tile_m, d.extent_m) / d.cluster_k;
  // The share is rounded, and a row must not come out an element short for that.
  const double whole_columns = stored < 1 ? std::round(columns) : columns;
  const Int strides = static_cast<Int>(d.store.pitch_bytes) | static_cast<Int>(whole_columns) * element_bytes;
  const Int row_bytes =
      static_cast<Int>(whole_columns * std::min(1.0, d.extent_n / d.tile_n) + 1e-9) * element_bytes;
  if (pieces > 0) {
    const Footprint written = Footprint::of(rows, row_bytes, strides);
    const auto piece_bytes = static_cast<Int>(stored < 1 ? std::max(1.0, std::round(d.store.bytes / pieces))
                                                         : d.store.bytes / pieces + 1e-9);
    return direct_store_cost(r, written, written.bytes / static_cast<double>(piece_bytes),
                             units_touched(strides | piece_bytes, 0, piece_bytes, sector_bytes));
  }
  const Int whole_lines = row_bytes / line_bytes;
  return tma_store_cost(r,
                        Footprint::of(rows * static_cast<double>(whole_lines), line_bytes, strides) +
                            Footprint::of(rows, row_bytes % line_bytes, strides),
                        d.store.boxes);
}

void price_epilogue(const Demand& d, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double stagers = 0;
  bool stores_beside = false;
  double pieces = 0;
  // Threads skip the accumulators' columns that lie beyond the edge.
  const double filled = std::min(1.0, d.stores_swapped != 0 ? d.extent_m / d.tile_m : d.extent_n / d.tile_n);
  for (const Demand::RoleDemand& role : d.roles) {
    if ((role.feeds && !role.works) || role.instances == 0) continue;
    const Demand::Effort& e = role.item;
    const double lanes = lanes_of(role, machine);
    const double streamed = e.streamed_ops * (e.lane_stores > 0 ? filled : 1);
    const double all =
        (e.alu_ops * r.warp_issue_cycles + sfu_issue_cycles(r, e.sfu_ops, 0, e.sfu_conversions) +
         e.half_rate_ops * r.half_rate_issue_cycles + streamed * r.stream_issue_cycles +
         e.lane_stores * filled * r.write_issue_cycles) /
            lanes +
        e.write_bands * r.write_band_cycles + e.boxes * r.store_issue_cycles + e.syncs * r.sync_cycles +
        e.fences * r.staging_fence_cycles + plain_read_cycles(e, r) +
        filled * (e.read_rounds * r.thread_latency_cycles + e.vector_rounds * r.vector_latency_cycles);
    const double outside =
        tensor_cycles(r, e.flop, e.mmas, e.smem_bytes) +
        std::max(all / role.instances + e.read_pieces * filled * r.read_piece_cycles, lane_cycles(e, r)) +
        e.stall_cycles;
    // Each staging slot makes one store at a time.
    const double awaited =
        e.boxes / (role.instances * std::max(1.0, d.staging_depth)) * r.closed_staging_cycles;
    double& longest = role.works ? sm.epilogue : sm.beside;
    longest = std::max(longest, outside + awaited);
    const double instructions =
        (e.alu_ops + streamed + role.step.unpack_ops + store_instructions * filled * e.lane_stores) / lanes;
    sm.cold = std::max(
        sm.cold, cold_share(machine) * ((instructions * r.cold_issue_cycles +
                                         (e.boxes + e.write_bands + (unpacks(d) ? role.step.mma_groups : 0)) *
                                             r.cold_block_cycles +
                                         role.step.mma_groups * r.cold_mma_cycles) /
                                        role.instances));
    if (e.boxes > 0) stagers += role.instances;
    pieces += e.written_pieces;
    stores_beside |= !role.works && e.boxes + e.write_bands > 0;
  }
  // A lone warpgroup has no other to cover for it while it works out its tile's length.
  const bool is_alone = std::none_of(d.roles.begin(), d.roles.end(), [](const Demand::RoleDemand& role) {
    return multiplies(role) && role.instances > 1;
  });
  sm.turnover = r.item_cycles + (d.reduction >= Int{InWorkspace} ? r.shared_item_cycles : 0) +
                r.closed_turnover_cycles + (d.groups > 0 ? r.grouped_item_cycles : 0) +
                (d.finds_lengths ? r.unequal_item_cycles * (is_alone ? 1 : r.closed_unequal_item_share) : 0);
  // A CTA with one item and no ring has found its tile as it started, and has nothing to hand over.
  if (d.loads.empty() && d.persistent == 0) sm.turnover = 0;
  // Only part of a lead is kept, as the ring has to catch up with it.
  sm.overlap = std::min(std::min(d.lead_steps, d.steps) * sm.units * r.closed_lead_share, sm.epilogue / 2);
  if (d.scattered_bytes > 0)
    sm.epilogue +=
        d.scattered_bytes / r.peer_bytes_per_cycle + r.peer_latency_cycles + r.closed_cluster_cycles;
  if (d.store.bytes == 0) return;
  sm.store = price_store(d, pieces, r);
  sm.shared_units =
      pieces > 0 ? 0 : d.store.bytes / 1024 * r.staging_conflict_cycles_per_kb * r.closed_staging_share;
  if (stores_beside) return;
  sm.unbuffered_share = std::max(0.0, 1 - stagers * d.staging_depth * d.staging_slot_bytes / d.store.bytes);
}

}  // namespace

Operands describe_operands(const Demand& d) {
  Operands operands(d.loads.size());
  for (std::size_t i = 0; i < d.loads.size(); ++i) {
    const Demand::Stream& load = d.loads[i];
    const double boxed = boxed_bytes(d, load);
    const double fullest = load.follows == Axis::M ? d.extent_m / d.tile_m : d.extent_n / d.tile_n;
    const double side = load.follows == Axis::M ? d.tile_m : d.tile_n;
    const Int strides =
        static_cast<Int>(load.pitch_bytes) | static_cast<Int>(load.transposed * side * load.element_bytes);
    operands[i] = {boxed > 0 ? load.tensor_bytes / boxed : 1, std::min(1.0, fullest),
                   Footprint::of(1.0 / line_bytes, line_bytes, strides)};
  }
  return operands;
}

SmCosts price_sm(const Demand& d, const Operands& operands, const Machine& machine) {
  SmCosts sm;
  price_math(d, machine, sm);
  price_loads(d, operands, machine, sm);
  price_epilogue(d, machine, sm);
  return sm;
}

}  // namespace wsmodel
