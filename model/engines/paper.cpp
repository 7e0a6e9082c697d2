#include "model/engines/paper.h"

#include <algorithm>
#include <cmath>

namespace wsmodel {

double recurrence_end(double load, double math, double stages, double depth) {
  const double period = depth > 1 ? std::max(load, math) : load + math;
  return load + (stages - 1) * period + math;
}

Estimate paper(const Demand& demand, const Machine& machine) {
  const Rates& r = machine.rates;
  double load = 0;
  for (const auto& stream : demand.loads) {
    const double elements = stream.landed_bytes / stream.element_bytes;
    load += elements / r.paper_load_elements_per_us + r.paper_load_latency_us;
  }
  double math = r.paper_math_latency_us;
  for (const Demand::RoleDemand& role : demand.roles) math += role.step.flop / 2 / r.paper_math_volume_per_us;

  // It knows nothing of reductions, so a split is just more and shorter items.
  const SplitKPlan split_plan = split_plan_of(demand);
  const double cuts = streams_k(demand) ? 1 : split_plan.owners;
  const double items = (split_plan.whole_tiles + split_plan.shared_tiles) * cuts * cluster_size_of(demand);
  const double waves =
      std::ceil(items / std::min(demand.resident_clusters * cluster_size_of(demand), demand.usable_sms));
  const double steps = std::ceil(demand.steps / (cuts * demand.cluster_k));
  const double wave = recurrence_end(load, math, steps, demand.depth) + r.paper_epilogue_us;
  return {waves * wave + r.paper_launch_us, load > math ? Bound::Tma : Bound::Tensor, 0};
}

}  // namespace wsmodel
