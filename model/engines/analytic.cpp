#include "model/engines/analytic.h"

#include <algorithm>
#include <span>

#include "model/cost/pace.h"

namespace wsmodel {
namespace {

/// Cycles by what they are spent on.
class Ledger {
 public:
  /// The share of the SMs that have work from now on.
  double busy_share = 1;

  void charge(Bound bound, Phase phase, double cycles) {
    spent_[static_cast<int>(bound)] += cycles;
    phases_.of(phase) += cycles * busy_share;
    phases_.of(Phase::Idle) += cycles * (1 - busy_share);
    total_ += cycles;
  }
  /// Leaves the total alone, so that configs which tie do so to the last bit.
  void reassign_to_epilogue(Bound from, double cycles) {
    spent_[static_cast<int>(from)] -= cycles;
    spent_[static_cast<int>(Bound::Epilogue)] += cycles;
    phases_.of(Phase::Steady) -= cycles * busy_share;
    phases_.of(Phase::Epilogue) += cycles * busy_share;
  }
  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] const Phases& phases() const { return phases_; }
  [[nodiscard]] Bound largest() const {
    return static_cast<Bound>(std::max_element(spent_.begin(), spent_.end()) - spent_.begin());
  }

 private:
  std::array<double, bound_count> spent_{};
  Phases phases_{};
  double total_ = 0;
};

Expr sum_over_roles(const DemandOf<Expr>& demand, Expr DemandOf<Expr>::Effort::*field) {
  Expr sum = 0;
  for (const auto& role : demand.roles) sum = sum + role.step.*field;
  return sum;
}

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
  ledger.busy_share = costs.waves[0].busy_share;
  ledger.charge(Bound::Launch, Phase::Launch, costs.start);
  ledger.charge(Bound::Epilogue, Phase::Epilogue, sm.cold);

  const WaveClass* before = costs.waves.data();
  const Limiters first = limiters(demand, rates, sm, *before, false);
  const double supply = first.supply();
  const double period = first.period();
  // An empty ring's first lap waits for no slot, but for one latency.
  const double prefetched = sm.blocking > 0 ? 0 : std::min(demand.depth, before->steps);
  ledger.charge(Bound::Latency, Phase::Fill,
                demand.loads.empty() ? 0 : before->latency + std::min(sm.math, supply));
  ledger.charge(binding_resource(sm, first), Phase::Steady,
                before->steps * period - prefetched * (period - soft_max(first.math, supply)));

  for (const WaveClass& wave : std::span(costs.waves).subspan(1)) {
    if (wave.count == 0) continue;
    Limiters limit = limiters(demand, rates, sm, wave, false);
    // Without a ring, a step is a whole item, and its output counts too.
    if (demand.loads.empty()) limit.dram = wave.dram + wave.write_back / wave.steps;
    const Bound bound = binding_resource(sm, limit);
    const double between = between_loops(demand, costs, *before);
    const double item = item_cycles(demand, rates, sm, wave, between);
    ledger.busy_share = wave.busy_share;
    ledger.charge(bound, Phase::Steady, wave.count * item);
    if (!demand.loads.empty() || bound != Bound::Dram)
      ledger.reassign_to_epilogue(
          bound, wave.count * std::clamp(item - wave.steps * sm.units * wave.tenants, 0.0, between));
    before = &wave;
  }
  ledger.charge(Bound::Epilogue, Phase::Epilogue, after_last_loop(costs, *before));

  const double cycles = ledger.total();
  const double launch_cycles = costs.launch_us * rates.clock_mhz;
  const double stretch =
      stretch_of(machine, costs.work, cycles + (machine.conditions.sustained ? launch_cycles : 0) + 1e-9);
  const double running_us = cycles * (1 + stretch) / rates.clock_mhz;
  Phases phases = ledger.phases();
  phases.spread_over(running_us);
  phases.of(Phase::Launch) += costs.launch_us;
  ledger.charge(Bound::Launch, Phase::Launch, launch_cycles);
  return {costs.launch_us + running_us, ledger.largest(), rates.clock_mhz / (1 + stretch), phases};
}

double math_wait_us(const Demand& demand, const Machine& machine) {
  const Costs costs = price(demand, machine);
  double cycles = costs.waves[0].latency;
  for (const WaveClass& wave : costs.waves) {
    if (wave.count == 0) continue;
    const double period = limiters(demand, machine.rates, costs.sm, wave, false).period();
    cycles += wave.count * wave.steps * (period - wave.tenants * costs.sm.units);
  }
  return cycles * (1 + costs.assumed_stretch) / machine.rates.clock_mhz;
}

WorkFloor::WorkFloor(const DemandModel& model, const Machine& machine)
    : WorkFloor(model.expressions(), model.survey(), machine) {}

WorkFloor::WorkFloor(const DemandOf<Expr>& demand, const Survey& survey, const Machine& machine)
    : machine_(machine),
      survey_(survey),
      tiles_(tape_.add(demand.rows * demand.columns * demand.batches)),
      steps_(tape_.add(demand.mean_steps.is(0) ? demand.steps : demand.mean_steps / Survey::unit)),
      sharers_(tape_.add(demand.cluster_m * demand.cluster_n)),
      sms_(tape_.add(demand.usable_sms)),
      // Stream-K's helpers may add to a tile's owners.
      ctas_per_tile_(tape_.add(demand.split + equal(demand.reduction, Int{StreamK}))),
      flop_(tape_.add(sum_over_roles(demand, &DemandOf<Expr>::Effort::flop))),
      smem_bytes_(tape_.add(sum_over_roles(demand, &DemandOf<Expr>::Effort::smem_bytes))) {}

double WorkFloor::us(const Values& values) const {
  Tape::Registers registers;
  survey_.run(tape_, values, registers);
  const auto at = [&](Tape::Register which) { return static_cast<double>(registers[which]); };
  const Rates& r = machine_.rates;
  const double tiles = at(tiles_) * at(sharers_);
  const double busy_sms = std::min(at(sms_), tiles * at(ctas_per_tile_));
  const double cycles = tiles * at(steps_) / busy_sms * tensor_cycles(r, at(flop_), 0, at(smem_bytes_));
  const Activity work = {.flop = tiles * at(steps_) * at(flop_),
                         .smem_bytes = tiles * at(steps_) * at(smem_bytes_)};
  const double least = cycles + r.prologue_cycles + r.thread_latency_cycles + 1e-9;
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
    // A shallower ring may be spared some of its misses.
    const double round_trip =
        limiters(demand, rates, costs.sm, wave, false).round_trip - (wave.steps_per_miss > 1 ? wave.miss : 0);
    ring += wave.count * (wave.steps - first_lap) * round_trip;
  }
  const double fastest_mhz = machine.conditions.sustained ? rates.sustained_mhz : rates.clock_mhz;
  return {costs.launch_us + costs.start / fastest_mhz, ring / fastest_mhz};
}

}  // namespace wsmodel
