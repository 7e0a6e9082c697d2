#include "sim/sampling/item_costs.h"

#include "model/cost/pace.h"

namespace wsmodel::sim {

ItemCosts::ItemCosts(const Pipeline& pipeline, const Values& values, const Machine& machine)
    : demand_(DemandModel(pipeline).evaluate(values)),
      trips_(pipeline, values),
      busy_(busy_condition(pipeline).bind(values, ~pipeline.runtime_symbols())),
      ctas_(split_plan_of(demand_).clusters * cluster_size_of(demand_)) {
  const Costs costs = price(demand_, machine);
  const WaveClass& wave = costs.waves[costs.waves[1].count > 0 ? 1 : 0];
  const Limiters limit = limiters(demand_, machine.rates, costs.sm, wave, false);
  step_cycles_ = std::max({limit.math, limit.load, limit.latency, wave.l2, 1e-3});
  item_cycles_ = costs.sm.turnover + costs.restart + wave.hand_over +
                 std::max({costs.sm.epilogue, wave.store, wave.write_back}) + 1e-3;
  dram_bytes_per_cycle_ =
      machine.rates.dram_gb_per_s * 1e3 / machine.rates.clock_mhz * (1 + costs.assumed_stretch);
}

double ItemCosts::busy_steps(const WorkItem& item) const {
  if (trips_.has_own_loops() || busy_.is_constant()) return trips_.of(item);
  Values values;
  values[builtin::ItemM] = item.m;
  values[builtin::ItemN] = item.n;
  values[builtin::ItemBatch] = item.batch;
  values[builtin::ItemSteps] = item.steps;
  // Each tile is probed at other steps, so that the errors cancel over a wave.
  const int probes = std::min(item.steps, 16);
  const Int offset =
      (Int{item.m} * 40'503 + Int{item.n} * 25'033 + Int{item.batch} * 15'473) % std::max(1, item.steps);
  int busy = 0;
  for (Int i = 0; i < probes; ++i) {
    values[builtin::StepIndex] = (i * item.steps + offset) / probes;
    busy += busy_.evaluate(values) != 0 ? 1 : 0;
  }
  return static_cast<double>(item.steps) * busy / std::max(1, probes);
}

double ItemCosts::of(const GridWave& wave) const {
  double cycles = 0;
  for (const PlannedItem& item : wave.items) cycles += of(item.work);
  return soft_max(cycles / ctas_, wave.dram_bytes / dram_bytes_per_cycle_);
}

}  // namespace wsmodel::sim
