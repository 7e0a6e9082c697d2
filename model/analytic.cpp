#include "model/analytic.h"

#include <algorithm>
#include <span>

#include "model/pace.h"

namespace wsmodel {
namespace {

/// Cycles by what they are spent on.
class Ledger {
 public:
  void charge(Bound bound, double cycles) {
    spent_[static_cast<int>(bound)] += cycles;
    total_ += cycles;
  }
  /// Leaves the total alone, so that configs which tie do so to the last bit.
  void reassign(Bound from, Bound to, double cycles) {
    spent_[static_cast<int>(from)] -= cycles;
    spent_[static_cast<int>(to)] += cycles;
  }
  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] Bound largest() const {
    return static_cast<Bound>(std::max_element(spent_.begin(), spent_.end()) - spent_.begin());
  }

 private:
  std::array<double, bound_count> spent_{};
  double total_ = 0;
};

Bound binding_resource(const SmCosts& sm, const Limiters& limit) {
  const double most = std::max({limit.math, limit.load, limit.l2, limit.dram, limit.latency});
  if (most == limit.math) return sm.math_bound;
  if (most == limit.dram) return Bound::Dram;
  if (most == limit.l2) return Bound::L2;
  return most == limit.latency ? Bound::Latency : sm.load_bound;
}

}  // namespace

Estimate analytic(const Demand& demand, const Machine& machine) {
  const Rates& rates = machine.rates;
  const Costs costs = price(demand, machine);
  const SmCosts& sm = costs.sm;

  Ledger ledger;
  ledger.charge(Bound::Launch, costs.start);
  ledger.charge(Bound::Epilogue, sm.cold);

  const WaveClass* before = costs.waves.data();
  const Limiters first = limiters(demand, rates, sm, *before, false);
  const double supply = first.supply();
  const double period = soft_max(first.math, supply, first.latency);
  // An empty ring's first lap waits for no slot, but for one latency.
  const double prefetched = sm.blocking > 0 ? 0 : std::min(demand.depth, before->steps);
  ledger.charge(Bound::Latency, before->latency + std::min(sm.math, supply));
  ledger.charge(binding_resource(sm, first),
                before->steps * period - prefetched * (period - soft_max(first.math, supply)));

  for (const WaveClass& wave : std::span(costs.waves).subspan(1)) {
    if (wave.count == 0) continue;
    const Bound bound = binding_resource(sm, limiters(demand, rates, sm, wave, false));
    const double between = between_loops(demand, costs, *before);
    const double item = item_cycles(demand, rates, sm, wave, between);
    ledger.charge(bound, wave.count * item);
    ledger.reassign(bound, Bound::Epilogue,
                    wave.count * std::clamp(item - wave.steps * sm.units * wave.tenants, 0.0, between));
    before = &wave;
  }
  ledger.charge(Bound::Epilogue, after_last_loop(costs, *before));

  const double cycles = ledger.total();
  const double launch_cycles = costs.launch_us * rates.clock_mhz;
  const double stretch =
      stretch_of(machine, costs.work, cycles + (machine.conditions.sustained ? launch_cycles : 0) + 1e-9);
  ledger.charge(Bound::Launch, launch_cycles);
  return {costs.launch_us + cycles * (1 + stretch) / rates.clock_mhz, ledger.largest(),
          rates.clock_mhz / (1 + stretch)};
}

WorkFloor::WorkFloor(const DemandOf<Expr>& demand, const Machine& machine)
    : machine_(machine),
      tiles_(tape_.add(demand.rows * demand.columns * demand.batches)),
      steps_(tape_.add(demand.steps)),
      sharers_(tape_.add(demand.cluster_m * demand.cluster_n)),
      sms_(tape_.add(demand.usable_sms)),
      // Stream-K's helpers may add to a tile's owners.
      ctas_per_tile_(tape_.add(demand.split + equal(demand.reduction, Int{StreamK}))),
      flop_(tape_.add(demand.roles[demand.role_count - 1].step.flop)),
      smem_bytes_(tape_.add(demand.roles[demand.role_count - 1].step.smem_bytes)) {}

double WorkFloor::us(const Values& values) const {
  Tape::Registers registers;
  tape_.run(values, registers);
  const auto at = [&](Tape::Register which) { return static_cast<double>(registers[which]); };
  const Rates& r = machine_.rates;
  const double tiles = at(tiles_) * at(sharers_);
  const double busy_sms = std::min(at(sms_), tiles * at(ctas_per_tile_));
  const double cycles = tiles * at(steps_) / busy_sms * tensor_cycles(r, at(flop_), 0, at(smem_bytes_));
  const Activity work = {.flop = tiles * at(steps_) * at(flop_),
                         .smem_bytes = tiles * at(steps_) * at(smem_bytes_)};
  const double least = cycles + r.prologue_cycles + r.store_drain_cycles + 1e-9;
  const double launch = machine_.conditions.sustained ? launch_us(r, true) * r.clock_mhz : 0;
  return r.launch_us + least * (1 + stretch_of(machine_, work, least + launch)) / r.clock_mhz;
}

RingBound analytic_ring_bound(const Demand& demand, const Machine& machine) {
  const Rates& rates = machine.rates;
  const Costs costs = price(demand, machine);
  double ring = 0;
  for (const WaveClass& wave : costs.waves) {
    if (wave.count == 0) continue;
    const double first_lap = &wave == costs.waves.data() ? std::min(demand.depth, wave.steps) : 0;
    ring += wave.count * (wave.steps - first_lap) * limiters(demand, rates, costs.sm, wave, false).round_trip;
  }
  const double fastest_mhz = machine.conditions.sustained ? rates.sustained_mhz : rates.clock_mhz;
  return {costs.launch_us + costs.start / fastest_mhz, ring / fastest_mhz};
}

}  // namespace wsmodel
