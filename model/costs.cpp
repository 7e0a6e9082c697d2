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
    operands[i] = {std::min(1.0, load.tensor_bytes / boxed), std::min(1.0, fullest),
                   load_cost(r, static_cast<Int>(load.pitch_bytes))};
  }
  return operands;
}

Int store_strides(const Demand& d) {
  return static_cast<Int>(d.store.pitch_bytes) | static_cast<Int>(d.tile_n * d.store.element_bytes);
}

double stored_bytes_per_tile(const Demand& d) {
  return d.store.tensor_bytes / (tiles_along(d, Axis::M) * tiles_along(d, Axis::N));
}

double lane_cycles(const Demand::Effort& e, const Rates& r) {
  return std::max(e.alu_ops / r.alu_lanes_per_cycle, e.sfu_ops / r.sfu_lanes_per_cycle);
}

/// One copy's own instructions.
double serial_cycles(const Demand::Effort& e, const Demand::RoleDemand& role, const Machine& machine) {
  const Rates& r = machine.rates;
  const double all = issue_cycles(machine, e.alu_ops + e.sfu_ops, role.warps) + e.boxes * r.tma_issue_cycles +
                     e.syncs * r.sync_cycles;
  return all / role.copies;
}

SmCosts price_sm(const Demand& d, const Operands& operands, const Machine& machine) {
  const Rates& r = machine.rates;
  SmCosts sm;
  double flop = 0;
  double mmas = 0;
  double lanes = 0;
  double math_role = 0;
  double load_role = 0;
  double stagers = 0;
  for (int i = 0; i < d.role_count; ++i) {
    const Demand::RoleDemand& role = d.roles[i];
    const double own = role.signals * r.barrier_cycles + serial_cycles(role.step, role, machine);
    flop += role.step.flop;
    mmas += role.step.mmas;
    lanes += lane_cycles(role.step, r);
    if (role.step.boxes > 0) {
      load_role = std::max(load_role, own);
      sm.hand_off = std::max(sm.hand_off, own);
      continue;
    }
    // A warp is stalled on its MMAs until the rest fits in the queue, and sees them end a latency late.
    const double mma = tensor_cycles(r, role.step.flop, role.step.mmas) / role.copies;
    const double stalled = d.held > 0 ? std::max(0.0, mma - r.mma_queue_cycles) : mma + r.mma_latency_cycles;
    math_role = std::max({math_role, own + stalled, (own + mma + r.mma_latency_cycles) / (d.held + 1)});
    sm.hold = std::max(sm.hold, own + stalled);
    const double outside = tensor_cycles(r, role.item.flop, role.item.mmas) +
                           std::max(serial_cycles(role.item, role, machine), lane_cycles(role.item, r));
    sm.epilogue = std::max(sm.epilogue, r.item_cycles + r.mma_latency_cycles + outside);
    if (role.item.boxes > 0) stagers += role.copies;
  }
  const double tensor = tensor_cycles(r, flop, mmas);
  sm.math = std::max({tensor, lanes, math_role});
  if (sm.math == tensor) {
    sm.math_bound = tensor > flop / r.tensor_flop_per_cycle ? Bound::NarrowMma : Bound::Tensor;
  } else {
    sm.math_bound = sm.math == lanes ? Bound::Alu : Bound::Issue;
  }

  for (int i = 0; i < d.load_count; ++i) {
    const Demand::Stream& load = d.loads[i];

    sm.transfer += load.boxes * r.tma_box_cycles + load.landed_bytes * operands[i].fullest_share *
                                                       operands[i].line_cost / r.sm_load_bytes_per_cycle;
  }
  sm.load = std::max(sm.transfer, load_role);
  sm.load_bound = sm.transfer >= load_role ? Bound::Tma : Bound::Issue;
  if (d.cluster_m * d.cluster_n > 1) sm.hand_off += r.cluster_signal_cycles;

  if (d.store.bytes > 0) {
    sm.store = d.store.boxes * r.tma_box_cycles +
               stored_bytes_per_tile(d) * sm_store_cost(r, store_strides(d)) / r.sm_store_bytes_per_cycle;
    sm.unbuffered_share = std::max(0.0, 1 - stagers * d.staging_depth * d.staging_slot_bytes / d.store.bytes);
  }
  return sm;
}

/// What L2 still serves of the requests for each axis's tensors, once each GPC has merged those for the
/// same box. Lone CTAs fill one GPC after another, while consecutive clusters go to different GPCs.
/// Multicast requests are not merged.
std::array<double, 2> unmerged_shares(const Demand& d, const Machine& machine, double clusters) {
  const double per_gpc = std::max(1.0, clusters / static_cast<double>(machine.limits.gpcs));
  const double band = std::min(d.group, d.rows);
  const bool in_a_run = d.cluster_m * d.cluster_n == 1;
  const double span = in_a_run ? per_gpc : clusters;
  const double rows = band * std::max(1.0, span / (band * d.columns));
  const double columns = std::min(d.columns, 1 + (span - 1) / band);
  const auto share = [&](double distinct) {
    return 1 - merge_saving(machine.rates) * (1 - std::min(1.0, distinct / per_gpc));
  };
  return {d.cluster_n > 1 ? 1 : share(rows), d.cluster_m > 1 ? 1 : share(columns)};
}

/// Bytes that come from DRAM under the scheduler's grouped order.
struct Misses {
  double first_wave;
  double total;
};

Misses count_misses(const Demand& d, const Rates& r) {
  double row_bytes = 0;  // Operand bytes behind one row of clusters, and behind one column.
  double column_bytes = 0;
  for (int i = 0; i < d.load_count; ++i) {
    const Demand::Stream& load = d.loads[i];
    if (load.follows == Axis::M) {
      row_bytes += load.tensor_bytes / d.rows;
    } else {
      column_bytes += load.tensor_bytes / d.columns;
    }
  }
  const double output_bytes = d.store.tensor_bytes / (d.rows * d.columns);
  const double band = std::min(d.group, d.rows);
  const double wave_rows = std::min({d.rows, d.clusters, std::max(band, d.clusters / d.columns)});
  const double wave_columns = d.clusters / wave_rows;
  const double waves = d.rows * d.columns / d.clusters;
  const double first_wave = wave_rows * row_bytes + wave_columns * column_bytes;

  const double lost_in_wave = evicted_share(r, first_wave + d.clusters * output_bytes);
  const double lost_in_band =
      evicted_share(r, wave_rows * row_bytes + d.columns * (column_bytes + wave_rows * output_bytes));
  const double row_reads = d.rows + lost_in_wave * std::max(0.0, waves * wave_rows - d.rows);
  const double column_reads = d.columns + lost_in_band * std::max(0.0, waves * wave_columns - d.columns);
  return {first_wave, std::max(first_wave, row_reads * row_bytes + column_reads * column_bytes)};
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

Costs price(const Demand& d, const Machine& machine) {
  const Rates& r = machine.rates;
  const Operands operands = describe_operands(d, r);
  const double cluster_size = d.cluster_m * d.cluster_n;
  Costs costs;
  costs.sm = price_sm(d, operands, machine);
  costs.launch = (r.launch_us + (cluster_size > 1 ? r.cluster_launch_us : 0)) * r.clock_mhz;

  Activity step;  // Of one CTA.
  double mmas = 0;

  std::array<double, 2> l2_step{};  // By the axis that the tensor follows.
  for (int i = 0; i < d.role_count; ++i) {
    step.flop += d.roles[i].step.flop;
    step.smem_bytes += d.roles[i].step.smem_bytes;
    mmas += d.roles[i].step.mmas;
  }
  const double tensor_step = tensor_cycles(r, step.flop, mmas);
  for (int i = 0; i < d.load_count; ++i) {
    const double requested = d.loads[i].bytes * operands[i].real_share;
    step.smem_bytes += d.loads[i].landed_bytes * operands[i].real_share;
    step.l2_bytes += requested;

    l2_step[static_cast<int>(d.loads[i].follows)] += requested * operands[i].line_cost / r.l2_bytes_per_cycle;
  }

  const double items = d.rows * d.columns;
  const double full_waves = std::floor(items / d.clusters);
  const double later_items = std::max(1.0, items - d.clusters);
  const Misses misses = count_misses(d, r);
  const double stored = stored_bytes_per_tile(d);
  const double dram_bytes_per_cycle = r.dram_gb_per_s * 1e3 / r.clock_mhz;
  const double written_back = std::max(0.0, d.store.tensor_bytes - r.l2_dirty_mb * 1e6);

  const auto wave = [&](double count, double clusters, double missed, double evicted) {
    const double ctas = clusters * cluster_size;
    const double cta_steps = ctas * d.steps;
    const std::array<double, 2> unmerged = unmerged_shares(d, machine, clusters);
    // CTAs that share a panel run in step, so one's miss delays them all.
    const double miss_share = std::min(1.0, missed / clusters / (misses.first_wave / d.clusters));
    const Activity work = {cta_steps * step.flop, cta_steps * step.smem_bytes,
                           cta_steps * step.l2_bytes + ctas * stored, missed + evicted};
    return WaveClass{
        .count = count,
        .l2 = ctas * (l2_step[0] * unmerged[0] + l2_step[1] * unmerged[1]),

        .dram = missed / d.steps / dram_bytes_per_cycle,
        .latency = r.l2_latency_cycles + miss_share * r.dram_latency_ns * r.clock_mhz / 1e3,
        .l2_store = ctas * stored * l2_store_cost(r, store_strides(d)) / r.l2_store_bytes_per_cycle,
        .write_back = evicted * (1 + r.dram_write_cost) / dram_bytes_per_cycle,
        .sag = sag_cycles(machine, work)};
  };
  const auto later_wave = [&](double count, double clusters) {
    const double part = clusters / later_items;
    return count > 0 ? wave(count, clusters, part * (misses.total - misses.first_wave), part * written_back)
                     : WaveClass{};
  };
  const double left_over = items - full_waves * d.clusters;
  costs.waves = {wave(1, d.clusters, misses.first_wave, 0), later_wave(full_waves - 1, d.clusters),
                 later_wave(left_over > 0 ? 1 : 0, left_over)};

  // The length comes from the geometry alone, so that more resources never make the sag worse.
  const double length = std::ceil(items / d.clusters) * d.steps * std::max(tensor_step, costs.sm.transfer);
  const double time_constants = std::max(1e-6, length / (r.clock_settle_us * r.clock_mhz));
  costs.settled_share = 1 + std::expm1(-time_constants) / time_constants;
  return costs;
}

}  // namespace wsmodel
