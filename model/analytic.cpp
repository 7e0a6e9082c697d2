#include "model/analytic.h"

#include <algorithm>

#include "model/costs.h"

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

double round_trip(const SmCosts& sm, const WaveClass& wave) {
  return sm.hand_off + wave.latency + sm.transfer + sm.hold;
}

Bound binding_resource(const SmCosts& sm, const WaveClass& wave, const Limiters& limit, double ring) {
  const double most = std::max({limit.math, limit.load, wave.l2, limit.dram, ring});
  if (most == limit.math) return sm.math_bound;
  if (most == limit.dram) return Bound::Dram;
  if (most == wave.l2) return Bound::L2;
  return most == ring || sm.blocking > 0 ? Bound::Latency : sm.load_bound;
}

}  // namespace

Estimate analytic(const Demand& demand, const Machine& machine) {
  const Costs costs = price(demand, machine);
  const SmCosts& sm = costs.sm;
  const double free_slots = std::max(1.0, demand.depth - demand.held);

  Ledger ledger;
  ledger.charge(Bound::Launch, costs.launch);
  ledger.charge(Bound::Epilogue, sm.cold);
  double sag = 0;
  double store = 0;  // These two are of the wave before.
  double reduction = 0;
  for (const WaveClass& wave : costs.waves) {
    if (wave.count == 0) continue;
    const double prefetched = std::min(demand.depth, wave.steps);
    const double fetched = wave.steps - prefetched;
    const double ring = round_trip(sm, wave) / free_slots;
    const Limiters limit = limiters(sm, wave);
    const double period = soft_max(limit.math, limit.supply, ring);
    const Bound bound = binding_resource(sm, wave, limit, ring);
    // An empty ring's first lap waits for no slot, but for one latency.
    const double fill = machine.rates.item_cycles + wave.latency + std::min(sm.math, limit.supply);

    if (&wave == costs.waves.data()) {
      ledger.charge(Bound::Latency, fill);
      ledger.charge(bound, prefetched * soft_max(limit.math, limit.supply) + fetched * period);
    } else {
      // One CTA's path through an item, if its SM's other CTA is not in the way.
      const double loop = wave.steps * period;
      const double alone = wave.tenants > 1 ? soft_max(sm.math, sm.load, ring) : period;
      double epilogue = reduction + soft_max(sm.epilogue, sm.unbuffered_share * store) - sm.overlap;
      // The ring refills during the previous epilogue, unless memory is the limit throughout.
      double path = epilogue + prefetched * sm.math + fetched * alone;
      if (demand.persistent == 0) {
        epilogue = reduction + soft_max(sm.epilogue, store) + machine.rates.relaunch_cycles;
        path = epilogue + fill + wave.steps * alone;
      } else if (demand.takes_turns != 0) {
        path = (epilogue + loop) / 2;
      }
      const double item =
          std::max({path, loop + (demand.takes_turns != 0 ? machine.rates.barrier_cycles : 0), store});
      const double exposed =
          demand.takes_turns != 0 || wave.tenants > 1 ? std::min(epilogue, item - loop) : epilogue;
      ledger.charge(bound, wave.count * item);
      ledger.reassign(bound, Bound::Epilogue, wave.count * exposed);
    }
    sag += wave.count * wave.sag * costs.settled_share;
    store = store_cycles(sm, wave);
    reduction = wave.reduction;
  }
  ledger.charge(Bound::Epilogue, reduction + soft_max(sm.epilogue, store) - sm.overlap);

  const double cycles = ledger.total();
  const double clock_mhz = machine.rates.clock_mhz;
  return {(cycles + sag) / clock_mhz, ledger.largest(), clock_mhz * cycles / (cycles + sag)};
}

RingBound analytic_ring_bound(const Demand& demand, const Machine& machine) {
  const Costs costs = price(demand, machine);
  double fixed = costs.launch;
  double ring = 0;
  for (const WaveClass& wave : costs.waves) {
    const double first_lap = &wave == costs.waves.data() ? std::min(demand.depth, wave.steps) : 0;
    fixed += wave.count * wave.sag * costs.settled_share;
    ring += wave.count * (wave.steps - first_lap) * round_trip(costs.sm, wave);
  }
  return {fixed / machine.rates.clock_mhz, ring / machine.rates.clock_mhz};
}

}  // namespace wsmodel
