#include "model/cost/costs.h"

#include <algorithm>
#include <cmath>

#include "model/cost/sm_costs.h"
#include "model/cost/traffic.h"
#include "model/cost/unequal_waves.h"

namespace wsmodel {
namespace {

/// A run of waves, before it is priced.
struct Waves {
  double count = 0;
  double clusters = 0;
  double steps = 0;
  /// How many whole tiles each wave's work amounts to.
  double tiles = 0;
  bool shared = false;
};

std::array<Waves, 3> classify_waves(const Demand& d, const SplitKPlan& split_plan, const Rates& r) {
  const double clusters = split_plan.clusters;
  const double cuts = split_plan.owners * d.cluster_k;
  const double mean_share = d.steps / d.most_steps;
  const double part_steps = std::ceil(split_plan.owned_steps / cuts) * mean_share;
  const bool streams = streams_k(d) && split_plan.shared_tiles > 0;
  const double items = streams ? split_plan.whole_tiles : split_plan.dealt();
  const double parts = streams ? 1 : split_plan.owners;
  const double full_waves = std::floor(items / clusters);
  // Where the parts differ by a step, a CTA that runs several has some of each.
  const double steps = streams                                   ? d.steps
                       : split_plan.owners > 1 && full_waves > 2 ? split_plan.owned_steps / cuts * mean_share
                                                                 : part_steps;
  const auto of = [&](double count, double active) {
    return Waves{count, active, steps, active / parts, parts > 1};
  };
  const double left_over = items - full_waves * clusters;
  if (mean_share < 1 && !streams) {
    // The last class takes all by which the slowest CTA outlasts the whole waves.
    const double extra = unequal_makespan(d, r, items / clusters) - full_waves;
    if (items == clusters)
      return {Waves{1, clusters, steps * (1 + extra), clusters / parts, parts > 1}, Waves{}, Waves{}};
    const double active = std::max(1.0, left_over);
    return {of(1, clusters), of(full_waves - 1, clusters),
            Waves{extra * steps >= 1 || left_over > 0 ? 1.0 : 0.0, active, std::max(extra, 1e-3) * steps,
                  active / parts, parts > 1}};
  }
  const Waves last =
      streams
          ? Waves{1, static_cast<double>(split_plan.shared_tiles * split_plan.owners + split_plan.helpers),
                  part_steps, static_cast<double>(split_plan.shared_tiles), true}
          : of(left_over > 0 ? 1 : 0, left_over);
  if (full_waves == 0) return {last, Waves{}, Waves{}};
  return {of(1, clusters), of(full_waves - 1, clusters), last};
}

/// A cluster's CTAs, less the share of their tiles that lies beyond the edges.
double ctas_inside(const Demand& d) {
  return std::min(d.cluster_m * d.cluster_n,
                  d.extent_m * d.extent_n / (d.rows * d.columns * d.tile_m * d.tile_n));
}

/// What so many tiles, which run at once, have lost from L2 when they read it again.
double lost_rereads(const Demand& d, const Rates& r, double tiles) {
  if (d.reread_bytes == 0) return 0;
  const double ctas = tiles * ctas_inside(d);
  return ctas * d.reread_bytes * evicted_share(r, ctas * (d.plain_bytes + d.looped_store_bytes / 2));
}

/// What one cluster's tile reads plainly, or loads and shares with no other.
double own_bytes(const Demand& d) {
  const double tiles = d.rows * d.columns;
  double bytes = d.plain_bytes * ctas_inside(d);
  if (bytes > 0)
    bytes = std::max(bytes, d.other_input_bytes / (tiles * d.batches) - d.addend_bytes * cluster_size_of(d));
  for (const Demand::Stream& load : d.loads) bytes += load.is_private ? load.tensor_bytes / tiles : 0;
  return bytes;
}

double all_bytes(const Demand& d) {
  double bytes = d.store.tensor_bytes;
  for (const Demand::Stream& load : d.loads) bytes += load.tensor_bytes;
  return bytes * d.batches + d.other_input_bytes;
}

/// Prices the waves, with DRAM's times in cycles of the unloaded clock.
class WavePricer {
 public:
  WavePricer(const Demand& demand, const Operands& operands, const SmCosts& sm, const Machine& machine)
      : d_(demand),
        operands_(operands),
        sm_(sm),
        machine_(machine),
        r_(machine.rates),
        split_plan_(split_plan_of(demand)),
        classes_(classify_waves(demand, split_plan_, r_)),
        tiles_(std::round(d_.rows * d_.columns * d_.batches)),
        dram_bytes_per_cycle_(r_.dram_gb_per_s * 1e3 / r_.clock_mhz),
        miss_cycles_(r_.dram_latency_ns * r_.clock_mhz / 1e3),
        tile_bytes_(d_.store.tensor_bytes / (d_.rows * d_.columns)),
        addend_bytes_(d_.addend_bytes *
                      (d_.store.bytes > 0 ? tile_bytes_ / d_.store.bytes : cluster_size_of(d_))),
        own_bytes_(own_bytes(d_)),
        sum_bytes_(d_.partial_bytes * d_.cluster_m * d_.cluster_n *
                   (split_plan_.parts() - (split_plan_.owners > 1 ? 0 : 1))),
        misses_(
            count_misses(d_, machine, classes_[0].tiles,
                         tile_bytes_ + addend_bytes_ + own_bytes_ + (classes_[0].shared ? sum_bytes_ : 0))),
        written_back_(written_back_share()) {}

  [[nodiscard]] WaveClass price(std::size_t index) const {
    const Waves& w = classes_[index];
    if (w.count == 0) return {};
    const double ctas = w.clusters * cluster_size_of(d_);
    WaveClass wave = {.count = w.count,
                      .steps = w.steps,
                      .busy_share = std::min(1.0, ctas / static_cast<double>(machine_.limits.sms)),
                      .tenants = std::ceil(ctas / d_.usable_sms)};
    const FullestGpcs fullest = fullest_gpcs(d_, machine_.limits, w.clusters);
    const double in_gpc = fullest.ctas;
    price_loads(w, index == 0, in_gpc, wave);
    if (tiles_ <= classes_[0].tiles) wave.dram *= 1 + tail_share(fullest, ctas);
    price_stores(w, index == 0, in_gpc, wave);
    if (w.shared) price_reduction(w, in_gpc, wave);
    // With no ring to pace them, the CTAs soon fall out of step, and some read while others write.
    if (d_.loads.empty() && (index > 0 || classes_[1].count > 0)) wave.contention = 0;
    return wave;
  }

 private:
  /// DRAM serves the GPCs in turn, so the fullest read on alone at the end, as fast as their ports let them.
  [[nodiscard]] double tail_share(const FullestGpcs& fullest, double ctas) const {
    const double others = static_cast<double>(machine_.limits.gpcs) - fullest.count;
    if (others < 1) return 0;
    const double excess = fullest.ctas - (ctas - fullest.count * fullest.ctas) / others;
    return r_.closed_tail_share * std::max(0.0, excess) / ctas *
           std::clamp(dram_bytes_per_cycle_ / r_.gpc_load_bytes_per_cycle - fullest.count, 0.0, others);
  }

  /// Of all that is written. L2 keeps the less of it, the more is read meanwhile.
  [[nodiscard]] double written_back_share() const {
    const double written = tiles_ * tile_bytes_ + split_plan_.shared_tiles * sum_bytes_ + 1;
    const double later_waves = tiles_ / classes_[0].tiles - 1;
    const double read = later_waves * (misses_.wave_bytes[0] * misses_.later_share[0] +
                                       misses_.wave_bytes[1] * misses_.later_share[1]) +
                        tiles_ * own_bytes_;
    if (machine_.conditions.warm_l2) return misses_.first_share < 0.5 ? 0 : 1;
    if (machine_.conditions.sustained) return 1;
    const double room =
        r_.l2_dirty_mb * 1e6 * r_.closed_dirty_share * std::sqrt(std::sqrt(written / (written + read))) + 1;
    const double excess = written / room * (written / room);
    return 1 - 1 / std::sqrt(std::sqrt(1 + excess * excess));
  }

  void price_loads(const Waves& w, bool first, double in_gpc, WaveClass& wave) const {
    const ByAxis repeated = repeated_shares(d_, machine_.limits, w.clusters, w.tiles);
    const double cta_steps = w.tiles * d_.cluster_m * d_.cluster_n * d_.steps;
    double sent = 0;
    for (const Demand::RoleDemand& role : d_.roles) sent += role.step.plain_bytes;
    double sent_by_fullest = sent;
    double missed = w.tiles * own_bytes_ * misses_.first_share + lost_rereads(d_, machine_.rates, w.tiles);
    missed += d_.added_input_bytes * w.tiles / tiles_ * misses_.first_share;
    double idle_dram = 0;
    double crowded = 0;
    double any_missing = 0;
    bool by_tma = false;
    ByAxis along = {0, 0};
    for (const Demand::Stream& load : d_.loads)
      along[static_cast<int>(load.follows)] += load.is_private ? 0 : load.tensor_bytes;
    for (std::size_t i = 0; i < d_.loads.size(); ++i) {
      const Demand::Stream& load = d_.loads[i];
      const Operand& operand = operands_[i];
      const auto axis = static_cast<int>(load.follows);
      const bool by_copy = load.blocks > 0;
      // CTAs that share a panel run in step, so one's miss delays them all.
      const double missing = first || load.is_private ? misses_.first_share : misses_.later_share[axis];
      const double meeting = by_copy ? 1 : first ? r_.closed_first_meeting : r_.closed_meeting;
      const double together =
          first ? togetherness(w.steps,
                               misses_.wave_bytes[axis] / (misses_.wave_bytes[0] + misses_.wave_bytes[1] + 1))
                : 0;
      const auto saving = [&](bool is_short) {
        return std::min(1.0,
                        meeting * merge_saving(r_, operand.footprint, is_short, by_copy, together, missing));
      };
      const double saved = load.is_private ? 0
                                           : repeated[axis] * std::lerp(saving(load.has_short_rows != 0),
                                                                        saving(true), operand.cut_share);
      const double each = fabric_bytes(r_, operand.footprint, by_copy);
      const double bytes = load.bytes * each * (1 - saved);
      const double sent_share = operand.real_share * (1 + operand.cut_bytes / each);
      // A box that crosses the end of a group is loaded whole.
      sent += bytes * (d_.groups > 0 && !by_copy && load.follows == Axis::M ? 1 : sent_share);
      sent_by_fullest += bytes * (sent_share + operand.fullest_share) / 2 *
                         (load.landed_bytes > load.bytes ? r_.multicast_cost : 1);
      if (load.fills_rows) {
        const double filled = load.bytes * std::max(0.0, 1 - operand.real_share);
        const double in_a_box =
            std::min(load.bytes, filled * tiles_along(d_, load.follows)) / std::max(1.0, load.boxes);
        sent += filled, sent_by_fullest += filled;
        if (filled > 0) idle_dram += filled / in_a_box * idle_dram_cycles(r_, in_a_box);
      }
      const double wave_share = w.tiles / classes_[0].tiles;
      const double own_share =
          load.tensor_bytes > 0 && !load.is_private ? load.tensor_bytes / along[axis] : 0;
      const double cluster_side =
          load.follows == Axis::M ? d_.tile_m * d_.cluster_m : d_.tile_n * d_.cluster_n;
      missed += own_share * misses_.wave_bytes[axis] * missing * wave_share *
                dram_cost(r_, operand.footprint, load.transposed * cluster_side * load.element_bytes);
      if (!by_copy && own_share > 0) {
        const double boxed = cta_steps / w.steps * load.bytes * operand.real_share * (1 + operand.cut_bytes);
        const double hot = own_share * misses_.wave_bytes[axis] * std::min(1.0, d_.depth / w.steps);
        crowded = std::max(crowded, crowded_cycles(r_, boxed * operand.lone_requests, hot));
      }
      if (load.passes > Survey::unit) {
        // Between two passes, the wave goes through its panels of this tensor, and a part of the others.
        const double panels = misses_.wave_bytes[0] + misses_.wave_bytes[1] + w.tiles * own_bytes_;
        const double own = load.is_private ? w.tiles * load.tensor_bytes / (d_.rows * d_.columns)
                                           : own_share * misses_.wave_bytes[axis] * wave_share;
        const double passes = load.passes / Survey::unit;
        missed += (passes - 1) * own * evicted_share(r_, own + (panels - own) / passes);
      }
      wave.work.smem_bytes += cta_steps * load.landed_bytes * operand.real_share;
      any_missing = std::max(any_missing, missing);
      if (by_copy) {
        const double miss = std::min(1.0, missing * r_.closed_miss_reach) * miss_cycles_;
        wave.copy_miss = std::max(wave.copy_miss, miss);
        // Warps that stall on a miss fall behind its other readers, who then wait for half of it on average.
        const double first_reader = load.is_private
                                        ? 1
                                        : std::min(1.0, own_share * misses_.wave_bytes[axis] * wave_share /
                                                            (cta_steps * load.bytes * operand.real_share));
        wave.stalled_miss = std::max(wave.stalled_miss, miss * (1 + first_reader) / 2);
      }
      by_tma |= !by_copy;
      wave.steps_per_miss = i == 0 ? load.steps_per_miss : std::min(wave.steps_per_miss, load.steps_per_miss);
    }
    wave.l2 = soft_max(cta_steps / w.steps * sent / r_.l2_bytes_per_cycle,
                       in_gpc * sent_by_fullest / r_.gpc_load_bytes_per_cycle) *
              r_.closed_l2_share;
    wave.l2 = std::max(wave.l2, crowded);
    wave.dram = (missed + w.tiles * addend_bytes_) / w.steps / dram_bytes_per_cycle_ +
                cta_steps / w.steps * idle_dram;
    wave.copy_latency = r_.copy_latency_cycles + wave.copy_miss;
    wave.miss = std::min(1.0, any_missing * r_.closed_miss_reach) * miss_cycles_;
    if (!d_.loads.empty())
      wave.latency = (by_tma ? r_.l2_latency_cycles : r_.copy_latency_cycles) + wave.miss;
    for (const Demand::RoleDemand& role : d_.roles) {
      wave.work.flop += cta_steps * role.step.flop;
      wave.work.smem_bytes += cta_steps * role.step.smem_bytes;
      wave.work.sfu_ops += cta_steps * role.step.instructions.sfu;
    }
    wave.work.fp8_flop = d_.density > 1 ? wave.work.flop : 0;
    wave.work.l2_bytes = cta_steps * sent;
    wave.work.dram_bytes = missed + w.tiles * addend_bytes_;
  }

  void price_stores(const Waves& w, bool first, double in_gpc, WaveClass& wave) const {
    if (sm_.store.bytes == 0) return;
    const double bytes = w.tiles * tile_bytes_;
    const StoreCost all = sm_.store.times(bytes / sm_.store.bytes);
    const double storing = in_gpc * w.tiles / w.clusters;
    const double filled = machine_.conditions.warm_l2 && written_back_ == 0 ? 0 : all.fill_bytes;
    const double added =
        l2_cost_of_add * w.tiles * d_.cluster_m * d_.cluster_n * d_.added_bytes / r_.l2_store_bytes_per_cycle;
    wave.store = soft_max(wave.tenants * sm_.store.sm_cycles,
                          std::max(1.0, storing) * sm_.store.gpc_cycles * r_.closed_store_share,
                          std::max(all.l2_cycles, added), filled / dram_bytes_per_cycle_);
    const double looped = std::min(1.0, d_.looped_store_bytes / d_.store.bytes);
    wave.looped_store = looped * wave.store / w.steps;
    wave.store *= 1 - looped;
    // The first wave finds L2 clean, so the later ones make up for it.
    const double later_tiles = tiles_ - classes_[0].tiles;
    const bool starts_clean =
        !machine_.conditions.warm_l2 && !machine_.conditions.sustained && later_tiles >= 1;
    const double share = !starts_clean ? written_back_ : first ? 0 : written_back_ * tiles_ / later_tiles;
    const double sums = w.shared ? w.tiles * sum_bytes_ : 0;
    const double to_dram = share * (all.dram_bytes + sums * (1 + r_.dram_write_cost)) + filled;
    // What a loop stores goes to DRAM while it runs, in a lone wave too.
    wave.dram += looped * to_dram / dram_bytes_per_cycle_ / w.steps;
    wave.write_back = (1 - looped) * to_dram / dram_bytes_per_cycle_;
    wave.work.l2_bytes += bytes + 2 * sums;
    wave.work.dram_bytes += to_dram;
  }

  /// An owner that comes after its helper finds every other part's sums there. Equal parts all write theirs,
  /// and a persistent CTA that is last once falls behind, and is last every time.
  void price_reduction(const Waves& w, double in_gpc, WaveClass& wave) const {
    const double parts = split_plan_.parts();
    const double waves = streams_k(d_) ? 1 : tiles_ / classes_[0].tiles;
    const bool straggles = waves > 1 && d_.persistent != 0;
    if (waves > 1) wave.contention = straggles ? r_.closed_straggler_contention : r_.closed_contention;

    const StoreCost sums = partial_store_cost(r_, d_.partial_bytes);
    const double together =
        std::max(in_gpc * sums.gpc_cycles, w.clusters * cluster_size_of(d_) * sums.l2_cycles);
    const double writing = soft_max(wave.tenants * sums.sm_cycles, wave.contention * together);
    wave.checking = r_.tally_check_cycles;
    wave.hand_over =
        writing + r_.tally_cycles + r_.closed_tally_cycles + written_back_ * r_.tally_write_back_cycles;
    wave.handing_share = split_plan_.owners == 1 ? 0 : straggles ? r_.closed_straggler_handing : 1;
    if (waves > 1) wave.store += together;

    const double lagging = (straggles ? waves * r_.closed_lag_share : 1) *
                           (wave.work.dram_bytes + w.tiles * sum_bytes_) * r_.closed_loss_share;
    const double lost = evicted_share(r_, r_.partial_loss * lagging);
    const double latency = r_.thread_latency_cycles + lost * miss_cycles_;
    const double streaming = std::max({d_.partial_bytes / r_.sm_copy_bytes_per_cycle,
                                       d_.partial_bytes / r_.copy_window_bytes * latency,
                                       in_gpc / parts * d_.partial_bytes / r_.gpc_load_bytes_per_cycle});
    const double added = parts - (split_plan_.owners > 2 ? 0 : 1);
    const double rounds = std::ceil(added / std::max(1.0, d_.parts_at_once)) * d_.partial_rounds;
    wave.adding = (rounds * latency + added * streaming) * r_.closed_round_share;
    if (waves > 1 && !straggles) wave.finishing_share = 1 / parts;
    wave.write_back += (straggles ? 0.5 : 1) * lost * w.tiles * sum_bytes_ / dram_bytes_per_cycle_;

    if (split_plan_.helpers == 0) return;
    // The owners finish no tile before its helper has come.
    const double visits = std::ceil(static_cast<double>(split_plan_.shared_tiles) / split_plan_.helpers);
    const double step = std::max({sm_.units * wave.tenants, sm_.transfer, wave.l2});
    const double helping =
        visits * ((d_.steps - split_plan_.owned_steps) * step +
                  r_.closed_round_share * (r_.tally_check_cycles + sums.sm_cycles + r_.tally_cycles));
    wave.adding += std::max(0.0, helping - w.steps * step - wave.handing_share * wave.hand_over);
  }

  const Demand& d_;
  const Operands& operands_;
  const SmCosts& sm_;
  const Machine& machine_;
  const Rates& r_;
  SplitKPlan split_plan_;
  std::array<Waves, 3> classes_;
  double tiles_;
  double dram_bytes_per_cycle_;
  double miss_cycles_;
  // For one cluster's tile: its output, what its epilogue reads, its other inputs that no tile shares, and
  // the sums that its parts write.
  double tile_bytes_;
  double addend_bytes_;
  double own_bytes_;
  double sum_bytes_;
  Misses misses_;
  double written_back_;
};

}  // namespace

double stretch_of(const Machine& machine, const Activity& work, double cycles) {
  if (machine.conditions.sustained) return sustained_stretch(machine, work, cycles);
  const double us = cycles / machine.rates.clock_mhz;
  const double burst = burst_stretch(machine.rates, sag_cycles(machine, work) / cycles, us);
  const double delay_us = machine.rates.power_delay_us;
  if (us <= delay_us) return burst;
  return burst + (1 - delay_us / us) * std::max(0.0, sustained_stretch(machine, work, cycles) - burst);
}

Costs price(const Demand& d, const Machine& machine) {
  const Rates& r = machine.rates;
  const Operands operands = describe_operands(d);
  const double cluster_size = cluster_size_of(d);
  Costs costs;
  costs.sm = price_sm(d, operands, machine);
  const WavePricer pricer(d, operands, costs.sm, machine);
  for (std::size_t i = 0; i < costs.waves.size(); ++i) costs.waves[i] = pricer.price(i);

  const TileSearch search = {.finds_length = d.finds_lengths != 0, .finds_group = d.groups > 0};
  const double entering =
      prologue_cycles(r, cluster_size) + search_cycles(r, search) + first_search_cycles(r, search);
  costs.launch_us = launch_us(r, cluster_size > 1);
  costs.start = entering +
                cold_share(machine) * (r.item_cycles + first_load_ns(r, all_bytes(d)) * r.clock_mhz / 1e3) +
                split_plan_of(d).clusters * cluster_size * r.cta_launch_ns * r.clock_mhz / 1e3;
  costs.drain = r.thread_latency_cycles;
  if (d.persistent == 0) costs.restart = prologue_cycles(r, cluster_size) + entering;

  // This comes from the geometry alone, so that more resources never make DRAM slower.
  double length = costs.start + costs.drain + 1;
  for (const WaveClass& wave : costs.waves) {
    costs.work.add(wave.work, wave.count);
    length += wave.count * std::max({wave.steps * wave.tenants * costs.sm.units, wave.steps * wave.l2,
                                     wave.steps * wave.dram + wave.write_back, wave.store});
  }
  costs.assumed_stretch = stretch_of(machine, costs.work, length);
  for (WaveClass& wave : costs.waves) {
    wave.dram /= 1 + costs.assumed_stretch;
    wave.write_back /= 1 + costs.assumed_stretch;
  }
  return costs;
}

}  // namespace wsmodel
