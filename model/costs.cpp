#include "model/costs.h"

#include <algorithm>
#include <cmath>

#include "model/physics.h"

namespace wsmodel {
namespace {

/// A loaded tensor, as the memory system sees it.
struct Operand {
  double real_share;     // Of the bytes in its boxes; the rest lies beyond the edge.
  double fullest_share;  // The same for the fullest tile.
  double line_cost;
};
using Operands = std::array<Operand, Demand::capacity>;

double tiles_along(const Demand& d, Axis axis) {
  return axis == Axis::M ? d.rows * d.cluster_m : d.columns * d.cluster_n;
}

Operands describe_operands(const Demand& d, const Rates& r) {
  Operands operands{};
  for (int i = 0; i < d.load_count; ++i) {
    const Demand::Stream& load = d.loads[i];
    const double boxed = tiles_along(d, load.follows) * d.steps * load.landed_bytes;
    const double fullest = load.follows == Axis::M ? d.extent_m / d.tile_m : d.extent_n / d.tile_n;
    const double side = load.follows == Axis::M ? d.tile_m : d.tile_n;
    const auto tile_stride = static_cast<Int>(load.transposed * side * load.element_bytes);
    operands[i] = {std::min(1.0, load.tensor_bytes / boxed), std::min(1.0, fullest),
                   load_cost(r, static_cast<Int>(load.pitch_bytes) | tile_stride)};
  }
  return operands;
}

Int store_strides(const Demand& d) {
  return static_cast<Int>(d.store.pitch_bytes) | static_cast<Int>(d.tile_n * d.store.element_bytes);
}

double stored_bytes_per_tile(const Demand& d) {
  return d.store.tensor_bytes / (tiles_along(d, Axis::M) * tiles_along(d, Axis::N) * d.cluster_k);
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
  const double tensor = tensor_cycles(r, flop, mmas);
  sm.units = std::max(tensor, lanes);
  sm.math = std::max(sm.units, longest_role);
  if (sm.math == tensor) {
    sm.math_bound = tensor > flop / r.tensor_flop_per_cycle ? Bound::NarrowMma : Bound::Tensor;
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
  const bool diverges = std::fmod(extent, side) != 0 || (load.transposed == 0 && std::fmod(side, load.run) != 0);
  return {load.blocks, rows, real_rows, diverges, load.lane_bytes, load.gathered != 0};
}

void price_loads(const Demand& d, const Operands& operands, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double own = 0;
  for (int i = 0; i < d.role_count; ++i) {
    if (!multiplies(d.roles[i])) own = std::max(own, own_cycles(d.roles[i], machine));
  }
  double copying = 0;
  for (int i = 0; i < d.load_count; ++i) {
    const Demand::Stream& load = d.loads[i];
    const double real_bytes = load.landed_bytes * operands[i].fullest_share;
    const double line_bytes = real_bytes * operands[i].line_cost;
    if (load.blocks == 0) {
      sm.transfer += load.boxes * r.tma_box_cycles + line_bytes / r.sm_load_bytes_per_cycle;
      continue;
    }
    copying += copy_cycles(r, slowest_warp(d, load, operands[i]));
    sm.transfer += copy_port_cycles(r, real_bytes / (32 * load.lane_bytes), line_bytes);
  }
  sm.load = std::max(sm.transfer, own + copying);
  sm.load_bound = sm.transfer >= own + copying ? Bound::Tma : Bound::Issue;
  // A slot's first bytes are on their way while the warps issue the rest.
  sm.hand_off = own + std::max(0.0, copying - sm.transfer);
  if (d.awaits_loads != 0) sm.blocking = sm.hand_off + sm.transfer + r.copy_wait_cycles;
  if (d.cluster_m * d.cluster_n > 1) sm.hand_off += r.cluster_signal_cycles;
}

double written_pieces(const Demand& d) {
  double pieces = 0;
  for (int i = 0; i < d.role_count; ++i) pieces += d.roles[i].item.written_pieces;
  return pieces > 0 ? pieces * stored_bytes_per_tile(d) / d.store.bytes : 0;
}

void price_epilogue(const Demand& d, const Machine& machine, SmCosts& sm) {
  const Rates& r = machine.rates;
  double stagers = 0;
  for (int i = 0; i < d.role_count; ++i) {
    const Demand::RoleDemand& role = d.roles[i];
    if (!multiplies(role)) continue;
    const double outside = tensor_cycles(r, role.item.flop, role.item.mmas) +
                           std::max(serial_cycles(role.item, role, machine), lane_cycles(role.item, r));
    sm.epilogue = std::max(sm.epilogue, r.item_cycles + r.mma_latency_cycles + outside);
    const double operations = role.item.alu_ops + role.item.streamed_ops;
    sm.cold = std::max(sm.cold, (issue_cycles(machine, 0, operations, role.warps, true) -
                                 issue_cycles(machine, 0, operations, role.warps)) / role.copies);
    if (role.item.boxes > 0) stagers += role.copies;
  }
  // Only part of a lead is kept, as the ring has to catch up with it.
  sm.overlap = std::min(std::min(d.lead_steps, d.steps) * sm.units / 6, sm.epilogue / 2);
  if (d.scattered_bytes > 0)
    sm.epilogue += d.scattered_bytes / r.peer_bytes_per_cycle + r.cluster_signal_cycles + 3 * r.barrier_cycles;
  if (d.store.bytes == 0) return;
  const double streaming =
      stored_bytes_per_tile(d) * sm_store_cost(r, store_strides(d)) / r.sm_store_bytes_per_cycle;
  sm.store = d.store.boxes * r.tma_box_cycles + std::max(streaming, written_pieces(d) * r.write_piece_cycles);
  sm.unbuffered_share = std::max(0.0, 1 - stagers * d.staging_depth * d.staging_slot_bytes / d.store.bytes);
}

/// An owner that comes after its helper finds every other part's sums there. Equal parts all write theirs,
/// and a persistent CTA that is last once falls behind, and is last every time.
double reduction_cycles(const Demand& d, const Deal& deal, const Rates& r, bool balances) {
  const double writers = deal.shared_tiles * deal.owners * d.cluster_m * d.cluster_n;
  const double writing = soft_max(d.partial_bytes / r.partial_write_bytes_per_cycle,
                                  std::min(writers, d.usable_sms) * d.partial_bytes / r.l2_store_bytes_per_cycle);
  const double parts_read = (deal.parts() - (deal.owners > 2 ? 0.0 : 1.0)) / (balances ? deal.parts() : 1);
  return r.tally_cycles + (deal.owners > 1 ? writing + r.tally_cycles : 0) +
         parts_read * (d.partial_rounds * r.partial_latency_cycles + d.partial_bytes / r.partial_bytes_per_cycle);
}

/// The tile order, in clusters: `rows` are cut into bands of `height`, each `length` long.
struct Bands {
  double rows, height, length;
};

Bands bands_of(const Demand& d) {
  const double rows = d.transposed != 0 ? d.columns : d.rows;
  return {rows, std::min(d.group, rows), d.transposed != 0 ? d.rows : d.columns};
}

/// The share of the requests for each axis's tensors that repeat another of the same GPC. Lone CTAs fill one
/// GPC after another, while clusters are scattered over them. Multicast requests are not merged.
std::array<double, 2> repeated_shares(const Demand& d, const Bands& bands, const Machine& machine,
                                      double clusters, double tiles) {
  const double per_gpc = std::max(1.0, clusters / static_cast<double>(machine.limits.gpcs));
  const bool in_a_run = cluster_size_of(d) == 1;
  const double span = std::min({in_a_run ? per_gpc : clusters, tiles, d.rows * d.columns});
  const double down = std::min(span, bands.height * std::max(1.0, span / (bands.height * bands.length)));
  const double along = std::min(bands.length, 1 + (span - 1) / bands.height);
  const auto share = [&](double distinct) {
    if (in_a_run) return 1 - std::min(1.0, distinct / span);
    // Other parts of K, and other problems of a batch, have operands of their own.
    const double pool = distinct * clusters / span;
    return 1 - pool / (pool + (per_gpc - 1) * 0.6);
  };
  const bool transposed = d.transposed != 0;
  return {d.cluster_n > 1 ? 0 : share(transposed ? along : down),
          d.cluster_m > 1 ? 0 : share(transposed ? down : along)};
}

/// Bytes that come from DRAM under the scheduler's grouped order.
struct Misses {
  double first_wave;
  double total;
};

/// `wave_tiles` is how many tiles' worth of work one wave does.
Misses count_misses(const Demand& d, const Bands& bands, const Rates& r, double wave_tiles) {
  // The bands are of rows here. Operand bytes behind one row of clusters, and behind one column:
  double row_bytes = 0;
  double column_bytes = 0;
  for (int i = 0; i < d.load_count; ++i) {
    const Demand::Stream& load = d.loads[i];
    if ((load.follows == Axis::M) == (d.transposed == 0)) {
      row_bytes += load.tensor_bytes / bands.rows;
    } else {
      column_bytes += load.tensor_bytes / bands.length;
    }
  }
  const double rows = bands.rows;
  const double columns = bands.length;
  const double tiles = std::min(wave_tiles, rows * columns);  // Of one problem in the batch.
  const double output_bytes = d.store.tensor_bytes / (rows * columns);
  const double wave_rows = std::min({rows, tiles, std::max(bands.height, tiles / columns)});
  const double wave_columns = tiles / wave_rows;
  const double waves = rows * columns / tiles;
  const double first_wave = wave_rows * row_bytes + wave_columns * column_bytes;

  const double lost_in_wave = evicted_share(r, first_wave + tiles * output_bytes);
  const double lost_in_band =
      evicted_share(r, wave_rows * row_bytes + columns * (column_bytes + wave_rows * output_bytes));
  const double row_reads = rows + lost_in_wave * std::max(0.0, waves * wave_rows - rows);
  const double column_reads = columns + lost_in_band * std::max(0.0, waves * wave_columns - columns);
  const double total = std::max(first_wave, row_reads * row_bytes + column_reads * column_bytes);
  return {first_wave * wave_tiles / tiles, total * d.batches};
}

/// A run of waves, before it is priced.
struct Waves {
  double count = 0;
  double clusters = 0;
  double steps = 0;
  /// How many whole tiles each wave's work amounts to.
  double tiles = 0;
  bool shared = false;
};

std::array<Waves, 3> classify_waves(const Demand& d, const Deal& deal) {
  const double clusters = deal.clusters;
  const double cuts = deal.owners * d.cluster_k;
  const double part_steps = std::ceil(deal.owned_steps / cuts);
  const bool streams = streams_k(d) && deal.shared_tiles > 0;
  const double items = streams ? deal.whole_tiles : deal.dealt();
  const double parts = streams ? 1 : deal.owners;
  const auto of = [&](double count, double active) {
    return Waves{count, active, streams ? d.steps : part_steps, active / parts, parts > 1};
  };
  const double full_waves = std::floor(items / clusters);
  const double left_over = items - full_waves * clusters;
  const Waves last = streams ? Waves{1, static_cast<double>(deal.shared_tiles * deal.owners + deal.helpers),
                                     part_steps, static_cast<double>(deal.shared_tiles), true}
                             : of(left_over > 0 ? 1 : 0, left_over);
  if (full_waves == 0) return {last, Waves{}, Waves{}};
  return {of(1, clusters), of(full_waves - 1, clusters), last};
}

}  // namespace

double soft_max(double a, double b, double c, double d) {
  const auto power_8 = [](double x) {
    x *= x;
    x *= x;
    return x * x;
  };
  return std::sqrt(std::sqrt(std::sqrt(power_8(a) + power_8(b) + power_8(c) + power_8(d))));
}

Limiters limiters(const SmCosts& sm, const WaveClass& wave) {
  const double dram = wave.dram + wave.write_back / wave.steps;
  const double load = std::max({sm.load, wave.tenants * sm.transfer, sm.blocking > 0 ? sm.blocking + wave.latency : 0});
  return {std::max(sm.math, wave.tenants * sm.units), soft_max(load, wave.l2, dram), load, dram};
}

double store_cycles(const SmCosts& sm, const WaveClass& wave) {
  return soft_max(wave.tenants * sm.store, wave.l2_store);
}

Costs price(const Demand& d, const Machine& machine) {
  const Rates& r = machine.rates;
  const Operands operands = describe_operands(d, r);
  const double cluster_size = cluster_size_of(d);
  Costs costs;
  price_math(d, machine, costs.sm);
  price_loads(d, operands, machine, costs.sm);
  price_epilogue(d, machine, costs.sm);
  costs.launch = launch_us(r, cluster_size > 1) * r.clock_mhz;

  Activity step;  // Of one CTA.
  double hit_latency = r.l2_latency_cycles;
  for (int i = 0; i < d.role_count; ++i) {
    step.flop += d.roles[i].step.flop;
    step.smem_bytes += d.roles[i].step.smem_bytes;
  }
  for (int i = 0; i < d.load_count; ++i) {
    const double requested = d.loads[i].bytes * operands[i].real_share;
    step.smem_bytes += d.loads[i].landed_bytes * operands[i].real_share;
    step.l2_bytes += requested;
    if (d.loads[i].blocks > 0) hit_latency = r.copy_latency_cycles;
  }

  const Deal deal = deal_of(d);
  const Bands bands = bands_of(d);
  const std::array<Waves, 3> classes = classify_waves(d, deal);
  const double first_tiles = classes[0].tiles;
  const double later_tiles = std::max(1e-9, d.rows * d.columns * d.batches - first_tiles);
  const Misses misses = count_misses(d, bands, r, first_tiles);
  const double stored = stored_bytes_per_tile(d);
  const double l2_store = stored * l2_store_cost(r, store_strides(d)) / r.l2_store_bytes_per_cycle +
                          written_pieces(d) * r.l2_piece_cycles;
  const double dram_bytes_per_cycle = r.dram_gb_per_s * 1e3 / r.clock_mhz;
  const double written_back = std::max(0.0, d.store.tensor_bytes * d.batches - r.l2_dirty_mb * 1e6);

  double length = 0;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const Waves& w = classes[i];
    if (w.count == 0) continue;
    const double later_share = i == 0 ? 0 : w.tiles / later_tiles;
    const double missed = i == 0 ? misses.first_wave : later_share * (misses.total - misses.first_wave);
    const double evicted = later_share * written_back;
    const double outputs = w.tiles * cluster_size;
    const double addends = d.addend_bytes > 0 ? outputs * stored * d.addend_bytes / d.store.bytes : 0;
    const double cta_steps = w.tiles * d.cluster_m * d.cluster_n * d.steps;
    const std::array<double, 2> repeated = repeated_shares(d, bands, machine, w.clusters, w.tiles);
    double l2_bytes = 0;
    for (int j = 0; j < d.load_count; ++j) {
      const Demand::Stream& load = d.loads[j];
      const double saved = repeated[static_cast<int>(load.follows)] * merge_saving(r, i == 0, load.blocks > 0);
      l2_bytes += load.bytes * operands[j].real_share * (operands[j].line_cost - saved);
    }
    // CTAs that share a panel run in step, so one's miss delays them all.
    const double miss_share = std::min(1.0, missed / w.tiles / (misses.first_wave / first_tiles));
    const Activity work = {cta_steps * step.flop, d.density > 1 ? cta_steps * step.flop : 0,
                           cta_steps * step.smem_bytes, cta_steps * step.l2_bytes + outputs * stored,
                           missed + evicted + addends};
    costs.waves[i] = {.count = w.count,
                      .steps = w.steps,
                      .tenants = std::ceil(w.clusters * cluster_size / d.usable_sms),
                      .l2 = cta_steps / w.steps * l2_bytes / r.l2_bytes_per_cycle,
                      .dram = (missed + addends) / w.steps / dram_bytes_per_cycle,
                      .latency = hit_latency + miss_share * r.dram_latency_ns * r.clock_mhz / 1e3,
                      .l2_store = outputs * l2_store,
                      .write_back = evicted * (1 + r.dram_write_cost) / dram_bytes_per_cycle,
                      .reduction = w.shared ? reduction_cycles(d, deal, r, d.persistent == 0 && (w.count > 1 || (i == 0 && classes[1].count > 0))) : 0,
                      .sag = sag_cycles(machine, work)};
    // This comes from the geometry alone, so that more resources never make the sag worse.
    length += w.count * w.steps * costs.waves[i].tenants * std::max(costs.sm.units, costs.sm.transfer);
  }
  const double time_constants = std::max(1e-6, length / (r.clock_settle_us * r.clock_mhz));
  costs.settled_share = 1 + std::expm1(-time_constants) / time_constants;
  return costs;
}

}  // namespace wsmodel
