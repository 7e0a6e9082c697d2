#include "model/costs.h"

#include <algorithm>
#include <cmath>

#include "model/physics.h"
#include "model/sm_costs.h"

namespace wsmodel {
namespace {

/// An owner that comes after its helper finds every other part's sums there. Equal parts all write theirs,
/// and a persistent CTA that is last once falls behind, and is last every time.
double reduction_cycles(const Demand& d, const Deal& deal, const Rates& r, bool balances) {
  const double writers = deal.shared_tiles * deal.owners * d.cluster_m * d.cluster_n;
  const double writing =
      soft_max(d.partial_bytes / r.partial_write_bytes_per_cycle,
               std::min(writers, d.usable_sms) * d.partial_bytes / r.l2_store_bytes_per_cycle);
  const double parts_read = (deal.parts() - (deal.owners > 2 ? 0.0 : 1.0)) / (balances ? deal.parts() : 1);
  return r.tally_cycles + (deal.owners > 1 ? writing + r.tally_cycles : 0) +
         parts_read *
             (d.partial_rounds * r.partial_latency_cycles + d.partial_bytes / r.partial_bytes_per_cycle);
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
  const double load = std::max({sm.load, wave.tenants * std::max(sm.transfer, sm.windows * wave.latency),
                                sm.blocking > 0 ? sm.blocking + wave.latency : 0});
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
  costs.sm = price_sm(d, operands, machine);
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
      const double saved =
          repeated[static_cast<int>(load.follows)] * merge_saving(r, i == 0, load.blocks > 0);
      l2_bytes += load.bytes * operands[j].real_share * (operands[j].line_cost - saved);
    }
    // CTAs that share a panel run in step, so one's miss delays them all.
    const double miss_share = std::min(1.0, missed / w.tiles / (misses.first_wave / first_tiles));
    const Activity work = {cta_steps * step.flop, d.density > 1 ? cta_steps * step.flop : 0,
                           cta_steps * step.smem_bytes, cta_steps * step.l2_bytes + outputs * stored,
                           missed + evicted + addends};
    costs.waves[i] = {
        .count = w.count,
        .steps = w.steps,
        .tenants = std::ceil(w.clusters * cluster_size / d.usable_sms),
        .l2 = cta_steps / w.steps * l2_bytes / r.l2_bytes_per_cycle,
        .dram = (missed + addends) / w.steps / dram_bytes_per_cycle,
        .latency = hit_latency + miss_share * r.dram_latency_ns * r.clock_mhz / 1e3,
        .l2_store = outputs * l2_store,
        .write_back = evicted * (1 + r.dram_write_cost) / dram_bytes_per_cycle,
        .reduction =
            w.shared ? reduction_cycles(
                           d, deal, r, d.persistent == 0 && (w.count > 1 || (i == 0 && classes[1].count > 0)))
                     : 0,
        .sag = sag_cycles(machine, work)};
    // This comes from the geometry alone, so that more resources never make the sag worse.
    length += w.count * w.steps * costs.waves[i].tenants * std::max(costs.sm.units, costs.sm.transfer);
  }
  const double time_constants = std::max(1e-6, length / (r.clock_settle_us * r.clock_mhz));
  costs.settled_share = 1 + std::expm1(-time_constants) / time_constants;
  return costs;
}

}  // namespace wsmodel
