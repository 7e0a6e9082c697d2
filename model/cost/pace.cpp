#include "model/cost/pace.h"

#include <algorithm>
#include <cmath>

namespace wsmodel {

double Limiters::supply() const { return soft_max(load, l2, dram); }
double Limiters::period() const { return std::max(soft_max(math, supply(), latency), uneven); }

Limiters limiters(const Demand& demand, const Rates& r, const SmCosts& sm, const WaveClass& wave,
                  bool alone) {
  const double tenants = alone ? 1 + (wave.tenants - 1) * r.closed_tenant_share : wave.tenants;
  const double stalls = sm.rounds * wave.stalled_miss * r.plain_miss_cost;
  const double in_flight = std::max(1.0, demand.depth - demand.held);
  // A box that the miss before has brought is a hit, unless both were in flight together.
  const double spared =
      wave.steps_per_miss > in_flight ? wave.miss * (1 - in_flight / wave.steps_per_miss) : 0;
  const double round_trip = demand.loads.empty() ? 0 : sm.hand_off + stalls + wave.latency - spared + sm.hold;
  const double latency =
      std::max(round_trip / in_flight, sm.blocking > 0 ? sm.blocking + stalls + wave.copy_latency : 0);
  // Requests queue on some channels before all are busy, which matters the more, the fewer are in flight.
  const auto queued = [&](double streaming, double knee) {
    const double met = alone ? wave.contention * streaming : streaming;
    return std::sqrt(met * met + knee * knee * latency * latency);
  };
  Limiters limit = {
      std::max(sm.math, tenants * sm.units),
      std::max({sm.load + stalls, tenants * std::max(sm.transfer, sm.windows * wave.copy_latency),
                wave.looped_store}),
      queued(wave.l2, r.closed_l2_knee),
      queued(wave.dram +
                 (wave.count == 1 && !alone ? 0 : r.closed_write_back_share * wave.write_back / wave.steps),
             r.closed_dram_knee),
      round_trip,
      latency};
  for (const LoopCosts& loop : sm.loops) {
    const double starved = std::max(0.0, loop.appetite * std::max(limit.supply(), latency) - loop.math);
    limit.uneven += loop.share * (loop.math + starved * std::max(0.0, 1 - in_flight / loop.trips_in_a_row));
  }
  return limit;
}

double between_loops(const Demand& demand, const Costs& costs, const WaveClass& wave) {
  const SmCosts& sm = costs.sm;
  const double waited = (demand.persistent != 0 ? sm.unbuffered_share : 1) * wave.contention * wave.store;
  const double finishing =
      wave.adding + soft_max(sm.epilogue - sm.overlap,
                             wave.hand_over > 0 || wave.contention == 0 ? sm.store.sm_cycles : waited);
  return sm.turnover + costs.restart + wave.checking + wave.handing_share * wave.hand_over +
         wave.finishing_share * finishing;
}

double after_last_loop(const Costs& costs, const WaveClass& wave) {
  const SmCosts& sm = costs.sm;
  const double store = wave.contention < 1 ? sm.store.sm_cycles : wave.store;
  return wave.checking + wave.handing_share * wave.hand_over + wave.adding +
         soft_max(sm.epilogue - sm.overlap + sm.beside, store) + costs.drain;
}

double above_shared_units(double path, const Rates& rates, const SmCosts& sm, const WaveClass& wave) {
  const double memory = soft_max(wave.steps * wave.l2, wave.steps * wave.dram + wave.write_back,
                                 wave.store + wave.steps * wave.looped_store);
  return softly_above(std::max({path, sm.beside,
                                wave.tenants * std::max(wave.steps * sm.units + sm.shared_units,
                                                        sm.lanes * wave.finishing_share)}),
                      memory, rates.closed_corner);
}

double item_cycles(const Demand& demand, const Rates& rates, const SmCosts& sm, const WaveClass& wave,
                   double between) {
  const Limiters alone = limiters(demand, rates, sm, wave, true);
  const double period = alone.period();
  const double loop = wave.steps * period;
  double path = 0;
  if (demand.persistent == 0) {
    const double filling = demand.loads.empty() ? 0 : wave.latency + std::min(alone.math, alone.supply());
    path = between + filling + loop;
  } else if (demand.takes_turns != 0) {
    // A straggler finishes its tiles with both warpgroups at once, which then share the SM's ports.
    const double shared = wave.adding > 0 ? std::min(1.0, rates.closed_turn_sharing) * between : 0;
    path = soft_max((between + loop) / 2, loop + rates.wake_cycles, shared);
  } else {
    // The ring refills during the previous epilogue.
    const double prefetched = std::min(demand.depth, wave.steps) * std::min(1.0, rates.closed_refill_share);
    path = std::max(loop, between + prefetched * alone.math + (wave.steps - prefetched) * period);
  }
  return above_shared_units(path, rates, sm, wave);
}

}  // namespace wsmodel
