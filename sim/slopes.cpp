#include "sim/slopes.h"

#include "sim/engine.h"
#include "sim/sampling/sample.h"
#include "sim/traced/end_slopes.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {
namespace {

/// A derivation takes time and memory in proportion, and slopes need less precision than times do.
constexpr Int traced_budget = 40'000;

/// To the whole, from two shares of it.
EndSlopes grown(EndSlopes larger, const EndSlopes& smaller, double share, double smaller_share) {
  const double reach = reach_of(share, smaller_share);
  larger.end_ns += reach * (larger.end_ns - smaller.end_ns);
  for (std::size_t i = 0; i < larger.by_rate.size(); ++i)
    larger.by_rate[i] += reach * (larger.by_rate[i] - smaller.by_rate[i]);
  return larger;
}

EndSlopes of_whole_kernel(const Pipeline& pipeline, const Values& values, const Machine& machine,
                          double stretch) {
  const Miniatures miniatures = sample_kernel(pipeline, values, machine, traced_budget, true);
  std::vector<EndSlopes> whole_loops;
  for (const std::vector<Plan>& plans : miniatures) {
    std::vector<EndSlopes> runs;
    runs.reserve(plans.size());
    for (const Plan& plan : plans)
      runs.push_back(
          end_slopes(pipeline, values, machine, plan, {plan.item_share * plan.step_share, stretch}));
    whole_loops.push_back(
        grown(runs.front(), runs.back(), plans.front().step_share, plans.back().step_share));
  }
  return grown(whole_loops.front(), whole_loops.back(), miniatures.front().front().item_share,
               miniatures.back().front().item_share);
}

}  // namespace

std::optional<std::vector<double>> time_slopes(const Pipeline& pipeline, const Values& values,
                                               const Machine& machine, double clock_mhz) {
  if (sample_effort(pipeline, values, traced_budget, true) > 2 * traced_budget) return std::nullopt;
  EndSlopes whole;
  try {
    whole = of_whole_kernel(pipeline, values, machine, machine.rates.clock_mhz / clock_mhz - 1);
  } catch (const CheckFailed&) {
    return std::nullopt;
  } catch (const Stalled&) {
    return std::nullopt;
  }
  // No time grows much faster than a rate does. Such a slope holds only until two events change places.
  constexpr double steepest = 1.5;
  for (double& slope : whole.by_rate) {
    if (slope /= whole.end_ns; !(std::abs(slope) < steepest)) return std::nullopt;
  }
  return whole.by_rate;
}

}  // namespace wsmodel::sim
