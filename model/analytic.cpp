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

Bound binding_resource(const SmCosts& sm, const WaveClass& wave, double dram, double ring) {
  const double most = std::max({sm.math, sm.load, wave.l2, dram, ring});
  if (most == sm.math) return sm.math_bound;
  if (most == dram) return Bound::Dram;

  if (most == wave.l2) return Bound::L2;
  return most == ring ? Bound::Latency : sm.load_bound;
}

}  // namespace

Estimate analytic(const Demand& demand, const Machine& machine) {
  const Costs costs = price(demand, machine);
  const SmCosts& sm = costs.sm;
  const double free_slots = std::max(1.0, demand.depth - demand.held);
  const double prefetched = std::min(demand.depth, demand.steps);
  const double fetched = demand.steps - prefetched;

  Ledger ledger;
  ledger.charge(Bound::Launch, costs.launch);
  double sag = 0;
  double store = 0;  // Of the wave before.
  for (const WaveClass& wave : costs.waves) {
    if (wave.count == 0) continue;
    const double ring = round_trip(sm, wave) / free_slots;
    const double dram = wave.dram + wave.write_back / demand.steps;
    const double supply = soft_max(sm.load, wave.l2, dram);
    const double period = soft_max(sm.math, supply, ring);
    const Bound bound = binding_resource(sm, wave, dram, ring);

    if (&wave == costs.waves.data()) {
      // The ring starts empty: its first lap waits for no slot, but for one latency.
      ledger.charge(Bound::Latency, machine.rates.item_cycles + wave.latency + std::min(sm.math, supply));
      ledger.charge(bound, prefetched * soft_max(sm.math, supply) + fetched * period);
    } else {
      // The ring refills during the previous epilogue, unless memory is the limit throughout.
      const double epilogue = soft_max(sm.epilogue, sm.unbuffered_share * store);
      const double item =
          std::max({epilogue + prefetched * sm.math + fetched * period, demand.steps * period, store});
      ledger.charge(Bound::Epilogue, wave.count * epilogue);
      ledger.charge(bound, wave.count * (item - epilogue));
    }
    sag += wave.count * wave.sag * costs.settled_share;
    store = soft_max(sm.store, wave.l2_store);
  }
  ledger.charge(Bound::Epilogue, soft_max(sm.epilogue, store));

  const double cycles = ledger.total();
  const double clock_mhz = machine.rates.clock_mhz;
  return {(cycles + sag) / clock_mhz, ledger.largest(), clock_mhz * cycles / (cycles + sag)};
}

RingBound analytic_ring_bound(const Demand& demand, const Machine& machine) {
  const Costs costs = price(demand, machine);
  double fixed = costs.launch;
  double ring = 0;
  for (const WaveClass& wave : costs.waves) {
    const double first_lap = &wave == costs.waves.data() ? std::min(demand.depth, demand.steps) : 0;
    fixed += wave.count * wave.sag * costs.settled_share;
    ring += wave.count * (demand.steps - first_lap) * round_trip(costs.sm, wave);
  }
  return {fixed / machine.rates.clock_mhz, ring / machine.rates.clock_mhz};
}

}  // namespace wsmodel
