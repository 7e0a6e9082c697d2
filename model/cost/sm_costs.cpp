#include "model/cost/sm_costs.h"

#include <algorithm>
#include <cmath>

namespace wsmodel {
namespace {

/// With the share `filled` of the operations that go with its stores.
LaneCost lane_cost(const Machine& machine, const Demand::RoleDemand& role, const Demand::Effort& e,
                   double filled = 1) {
  return lane_cost(machine, e.instructions + Instructions<double>{.full_rate = filled * e.store_operations},
                   role.warps, role.instances);
}

double lanes_of(const Demand::RoleDemand& role, const Machine& machine) {
  return role.warps * static_cast<double>(machine.limits.warp_size);
}

/// Summed over a role's instances. Each round of plain loads that misses is waited for.
double plain_read_cycles(const Demand::Effort& e, const Rates& r) {
  return e.plain_rounds * (r.copy_latency_cycles + r.dram_latency_ns * r.clock_mhz / 1e3) +
         e.plain_bytes / r.sm_copy_bytes_per_cycle;
}

/// What one instance spends in a step beside its lane work and its MMAs. Its first channel operation is a
/// wait, and the others arrive.
double overhead_cycles(const Demand::RoleDemand& role, const Machine& machine) {
  const Rates& r = machine.rates;
  const Demand::Effort& e = role.step;
  const double shared = e.boxes * r.tma_issue_cycles + e.syncs * r.sync_cycles + e.fences * r.fence_cycles +
                        e.read_rounds * r.thread_latency_cycles + e.vector_rounds * r.copy_latency_cycles +
                        plain_read_cycles(e, r) + e.write_bands * r.copy_block_cycles +
                        e.lane_stores * r.write_issue_cycles / lanes_of(role, machine);
  return (role.warps > 1 ? r.math_step_cycles : r.dma_step_cycles) + r.barrier_cycles +
         (role.signals - 1) * r.math_step_cycles + shared / role.instances;
}

/// The step of one instance of a role with no MMAs, while others' take `beside` at the full rate.
double own_cycles(const Demand::RoleDemand& role, const Machine& machine, double beside = 0) {
  const LaneCost lanes = lane_cost(machine, role, role.step);
  return overhead_cycles(role, machine) + beside_mmas(machine.rates, lanes.issuing, beside) + lanes.waiting;
}

bool multiplies(const Demand::RoleDemand& role) { return role.step.flop > 0; }

/// The step of one instance of a role with MMAs.
struct MathStep {
  double path;
  /// For which it keeps a slot.
  double hold;
};

MathStep price_step(const Demand& d, const Demand::RoleDemand& role, const Machine& machine) {
  const Rates& r = machine.rates;
  const Demand::Effort& e = role.step;
  const double tensor = tensor_cycles(r, e.flop, e.mmas, e.smem_bytes);
  const double groups = std::max(1.0, e.mma_groups.among(role.instances));
  const double drains = e.mma_drains.among(role.instances);
  // Instances that fill a slot together keep in step. Others fall out of it by their work between two MMAs.
  const double apart = drains > 0 ? lane_cost(machine, role, e).issuing / (r.mma_latency_cycles + 1) : 0;
  const double lockstep = role.relays != 0 ? 1 : std::min(1.0, r.mma_lockstep) * std::max(0.0, 1 - apart);
  const double mma = tensor * (lockstep + (1 - lockstep) / role.instances);
  const double issue = mma_issue_cycles(r, e.mma_slots, groups, e.mmas / role.instances) *
                       (1 - e.interleaved_mmas / std::max(1.0, e.mmas));

  const double own_mmas = e.flop / r.tensor_flop_per_cycle / role.instances;
  const double others_mmas = own_mmas * (role.instances - 1) * r.closed_lane_exposure;
  const auto cycles_of = [&](const Instructions<double>& work, double beside) {
    const LaneCost lanes = lane_cost(machine, work, role.warps, role.instances);
    const double issuing = std::max(lanes.issuing, role.relays != 0 ? lanes.busiest_pipe() : 0);
    return beside_mmas(r, issuing, beside) + lanes.waiting;
  };
  const Instructions<double> all = e.instructions + Instructions<double>{.full_rate = e.store_operations};
  const Instructions<double>& under_mmas = drains == 0 ? all : role.covered;
  const double covered = cycles_of(under_mmas, own_mmas + others_mmas);
  const double exposed = overhead_cycles(role, machine) + cycles_of(all - under_mmas, others_mmas);
  if (drains == 0) {
    const double own = exposed + covered + issue;
    // A warp is stalled on its MMAs until the rest fits in the queue.
    const double stalled = std::max(0.0, mma - groups * queued_cycles(r, tensor, e.mmas));
    return {std::max(own + stalled, (own + mma + r.mma_latency_cycles) / (d.held + 1)),
            (own + stalled) / std::max(e.mma_slots, groups)};
  }
  // Work ahead of a wait meets only the group of MMAs that is then in flight.
  const double unmet = mma * std::max(0.0, 1 - drains / groups);
  const double multiplying = std::max(mma, std::max(issue, unmet) + covered) + drains * r.mma_latency_cycles;
  // Of several slots, each is kept only for its own MMAs, or for the work ahead of their wait.
  return {exposed + multiplying,
          e.mma_slots > 1 ? std::max(multiplying / e.mma_slots, covered) : exposed + multiplying};
}

/// A role's step. Where it has loops of its own, that is their mean, and `loops` gets each.
MathStep price_role(const Demand& d, std::size_t index, const Machine& machine, double beside,
                    std::vector<LoopCosts>& loops) {
  const auto price = [&](const Demand::RoleDemand& role) {
    if (multiplies(role)) return price_step(d, role, machine);
    const double alone = own_cycles(role, machine, multiplies(d.roles[index]) ? 0 : beside);
    return MathStep{alone, alone};
  };
  if (d.loops.empty()) return price(d.roles[index]);
  MathStep mean = {0, 0};
  double got_bytes = 0;
  for (const Demand::LoopDemand& loop : d.loops) {
    if (loop.role_index != index || loop.trips == 0) continue;
    Demand::RoleDemand trip = loop.trip;
    trip.instances = d.roles[index].instances;
    const MathStep own = price(trip);
    const double share = loop.trips / Survey::unit / d.steps;
    const double tensor = tensor_cycles(machine.rates, trip.step.flop, trip.step.mmas, trip.step.smem_bytes);
    loops.push_back(
        {share, std::max(own.path, tensor), loop.got_bytes, loop.trips / std::max(1.0, loop.entries)});
    mean.path += share * loops.back().math;
    mean.hold += share * loop.got_bytes * own.hold;
    got_bytes += share * loop.got_bytes;
  }
  for (LoopCosts& loop : loops) loop.appetite /= std::max(1.0, got_bytes);
  return {mean.path, got_bytes > 0 ? mean.hold / got_bytes : mean.path};
}

void price_math(const Demand& d, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double flop = 0;
  double mmas = 0;
  double smem_bytes = 0;
  for (const Demand::RoleDemand& role : d.roles) {
    if (role.instances > 0)
      flop += role.step.flop, mmas += role.step.mmas, smem_bytes += role.step.smem_bytes;
  }
  const double at_full_rate = flop / r.tensor_flop_per_cycle;
  LaneCost pipes;
  double longest_role = 0;
  double relaying = 0;
  for (std::size_t index = 0; index < d.roles.size(); ++index) {
    const Demand::RoleDemand& role = d.roles[index];
    if (role.instances == 0) continue;
    const LaneCost own = lane_cost(machine, role, role.step);
    pipes.alu += own.alu, pipes.sfu += own.sfu;
    if (role.feeds && !multiplies(role)) continue;
    std::vector<LoopCosts> loops;
    const MathStep step = price_role(d, index, machine, at_full_rate, loops);
    if (step.path >= longest_role) sm.loops = std::move(loops);
    longest_role = std::max(longest_role, step.path);
    sm.hold = std::max(sm.hold, step.hold);
    if (role.relays != 0 && !multiplies(role)) relaying = std::max(relaying, step.path + r.wake_cycles);
  }
  // A slot that one role fills for another goes round as a loaded one does.
  if (relaying > 0)
    longest_role = std::max(longest_role, (relaying + sm.hold) / std::max(1.0, d.relay_depth - d.held));

  double copied_kb = 0;
  double written = 0;
  for (const auto& load : d.loads) {
    const double kb = load.landed_bytes / 1024;
    copied_kb += load.blocks > 0 ? kb : 0;
    written += kb * (load.blocks > 0 ? r.copy_conflict_cycles_per_kb : r.tma_conflict_cycles_per_kb);
  }
  const double lanes = beside_mmas(r, pipes.busiest_pipe(), at_full_rate);
  const double multiplying = tensor_cycles(r, flop, mmas, smem_bytes);
  const double tensor = std::max(multiplying + r.mma_conflict * std::min(pipes.busiest_pipe(), multiplying) +
                                     copied_kb * r.copy_stall_cycles_per_kb,
                                 smem_bytes / r.smem_bytes_per_cycle + written);
  sm.units = std::max(tensor, lanes);
  // The warpgroups' turns at the lanes and at the tensor core never mesh exactly.
  sm.math = softly_above(longest_role, sm.units, flop > 0 ? r.closed_lane_corner * lanes / sm.units : 0);
  if (tensor >= std::max(lanes, longest_role)) {
    sm.math_bound = multiplying > at_full_rate ? Bound::NarrowMma : Bound::Tensor;
  } else {
    sm.math_bound = relaying > 0 || flop == 0 || 4 * lanes > sm.units ? Bound::Alu : Bound::Issue;
  }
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
  const double inside = copy_cycles(r, copy) + copy.rounds() * r.thread_latency_cycles;
  const double tiles = tiles_along(d, load.follows);
  const double edge_tiles = tiles - std::floor(extent / side);
  if (edge_tiles == 0) return inside;
  // In one wave the slowest tile sets the time, and over many each CTA has its share of them.
  const double waves = d.rows * d.columns * d.batches * d.split / d.resident_clusters;
  copy.diverges = true;
  return inside + (copy_cycles(r, copy) + copy.rounds() * r.thread_latency_cycles - inside) *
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
    // TMA fills a transposed box to its end.
    const double zeros = load.blocks == 0 ? load.transposed * operands[i].cut_bytes : 0;
    const double share = std::min(1.0, operands[i].fullest_share * (1 + zeros));
    if (load.blocks == 0) {
      const double issued = load.bytes * share;
      sm.transfer += load.boxes * r.tma_box_cycles +
                     tma_port_cycles(r, issued, issued * operands[i].extra_requests) +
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
  for (const Demand::RoleDemand& each : d.roles) {
    if (multiplies(each) || !each.feeds) continue;
    // Beside cp.async, one warp issues all of TMA's boxes.
    Demand::RoleDemand role = each;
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
  sm.hand_off = own + std::max(0.0, copying - sm.transfer) + r.wake_cycles;
  double slots = 1;
  for (const Demand::RoleDemand& role : d.roles) slots = std::max(slots, role.step.mma_slots);
  // Of a step's several slots, each waits only for its own bytes.
  sm.hand_off += sm.transfer / slots * r.closed_transfer_share;
  if (d.awaits_loads != 0) sm.blocking = own + soft_max(copying, copy_transfer) + r.dma_step_cycles;
  if (d.cluster_m * d.cluster_n > 1) sm.hand_off += r.cluster_signal_cycles;
}

StoreCost price_store(const Demand& d, double pieces, double gapped_pieces, const Rates& r) {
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
                             units_touched(strides | piece_bytes, 0, piece_bytes, sector_bytes),
                             gapped_pieces / pieces);
  }
  const Int whole_lines = row_bytes / line_bytes;
  return tma_store_cost(r,
                        Footprint::of(rows * static_cast<double>(whole_lines), line_bytes, strides) +
                            Footprint::of(rows, row_bytes % line_bytes, strides),
                        d.store.boxes, row_bytes, std::min<Int>(row_bytes, line_bytes),
                        static_cast<Int>(d.store.pitch_bytes));
}

void price_epilogue(const Demand& d, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double stagers = 0;
  bool stores_beside = false;
  double pieces = 0;
  double gapped_pieces = 0;
  // Threads skip the accumulators' columns that lie beyond the edge.
  const double filled = std::min(1.0, d.stores_swapped != 0 ? d.extent_m / d.tile_m : d.extent_n / d.tile_n);
  for (const Demand::RoleDemand& role : d.roles) {
    if ((role.feeds && !role.works) || role.instances == 0) continue;
    const Demand::Effort& e = role.item;
    const double lanes = lanes_of(role, machine);
    const LaneCost work = lane_cost(machine, role, e, filled);
    const double all =
        e.lane_stores * filled * r.write_issue_cycles / lanes + e.write_bands * r.copy_block_cycles +
        e.boxes * r.tma_issue_cycles + e.syncs * r.sync_cycles + e.fences * r.fence_cycles +
        plain_read_cycles(e, r) +
        filled * (e.read_rounds * r.thread_latency_cycles + e.vector_rounds * r.copy_latency_cycles);
    const double own = all / role.instances + work.issuing + e.read_pieces * filled * r.read_piece_cycles;
    const double outside =
        tensor_cycles(r, e.flop, e.mmas, e.smem_bytes) + std::max(own, work.busiest_pipe()) + work.waiting;
    // Each staging slot makes one store at a time.
    const double awaited =
        e.boxes / (role.instances * std::max(1.0, d.staging_depth)) * r.store_latency_cycles;
    double& longest = role.works ? sm.epilogue : sm.beside;
    longest = std::max(longest, outside + awaited);
    const double instructions = (e.instructions.issued() + role.step.instructions.issued() +
                                 filled * (e.store_operations + store_instructions * e.lane_stores)) /
                                lanes;
    sm.cold = std::max(
        sm.cold, cold_share(machine) *
                     (instructions * r.cold_issue_cycles + (e.boxes + e.write_bands) * r.cold_block_cycles +
                      role.step.mma_groups.of_all * r.cold_block_cycles) /
                     role.instances);
    sm.lanes += work.busiest_pipe();
    if (e.boxes > 0) stagers += role.instances;
    pieces += e.written_pieces, gapped_pieces += e.gapped_pieces;
    stores_beside |= !role.works && e.boxes + e.write_bands > 0;
  }
  sm.turnover = r.mma_latency_cycles +
                search_cycles(r, {d.finds_lengths != 0, d.groups > 0, d.reduction >= Int{InWorkspace}});
  // A CTA with one item and no ring has found its tile as it started, and has nothing to hand over.
  if (d.loads.empty() && d.persistent == 0) sm.turnover = 0;
  // Only part of a lead is kept, as the ring has to catch up with it.
  sm.overlap = std::min(std::min(d.lead_steps, d.steps) * sm.units * r.closed_lead_share, sm.epilogue / 2);
  if (d.scattered_bytes > 0)
    sm.epilogue +=
        d.scattered_bytes / r.peer_bytes_per_cycle + r.thread_latency_cycles + r.cluster_signal_cycles;
  if (d.store.bytes == 0) return;
  sm.store = price_store(d, pieces, gapped_pieces, r);
  sm.shared_units =
      pieces > 0 ? 0 : d.store.bytes / 1024 * r.staging_conflict_cycles_per_kb * r.closed_staging_share;
  if (stores_beside) return;
  sm.unbuffered_share = std::max(0.0, 1 - stagers * d.staging_depth * d.staging_slot_bytes / d.store.bytes);
}

void cut_last_box(Operand& operand, const Demand::Stream& load, Int strides) {
  const auto row_bytes = static_cast<Int>(load.row_bytes);
  const auto box_row_bytes = static_cast<Int>(load.box_row_bytes);
  const double zeros = zero_requests(row_bytes, box_row_bytes) / load.box_row_bytes;
  if (zeros == 0) return;
  const double boxes = std::ceil(load.row_bytes / load.box_row_bytes);
  const Footprint last = Footprint::of(1 / load.box_row_bytes, row_bytes % box_row_bytes, strides);
  operand.cut_bytes = boxes * load.box_row_bytes / load.row_bytes - 1;
  operand.cut_share = 1 / boxes;
  operand.extra_requests =
      std::lerp(operand.extra_requests, last.extra_requests() + zeros, operand.cut_share);
  operand.lone_requests = std::lerp(operand.lone_requests, lone_requests(last, true), operand.cut_share);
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
    const double inside = !load.is_even ? std::max(1.0, load.inside_share) / Survey::unit
                          : boxed > 0   ? load.tensor_bytes / boxed
                                        : 1;
    const Footprint whole = Footprint::of(1.0 / line_bytes, line_bytes, strides);
    Operand& own = operands[i] = {.real_share = inside,
                                  .fullest_share = load.is_even ? std::min(1.0, fullest) : inside,
                                  .footprint = whole,
                                  .extra_requests = whole.extra_requests(),
                                  .lone_requests = lone_requests(whole, false)};
    if (load.box_row_bytes > 0) cut_last_box(own, load, strides);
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
