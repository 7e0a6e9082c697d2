#include "sim/slopes.h"

#include "sim/engine.h"
#include "sim/sampling/sample.h"
#include "sim/traced/end_slopes.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {
namespace {

/// A derivation takes time and memory in proportion, and slopes need less precision than times do.
constexpr Int traced_budget = 40'000;

}  // namespace

std::optional<std::vector<double>> time_slopes(const Pipeline& pipeline, const Values& values,
                                               const Machine& machine, double clock_mhz) {
  if (sample_effort(pipeline, values, traced_budget, true) > 2 * traced_budget) return std::nullopt;
  const double stretch = machine.rates.clock_mhz / clock_mhz - 1;
  std::vector<double> slopes;
  try {
    const Miniatures miniatures = sample_kernel(pipeline, values, machine, traced_budget, true);
    const auto run = [&](const Plan& plan) {
      return end_slopes(pipeline, values, machine, miniatures.programs, plan,
                        {plan.item_share * plan.step_share, stretch});
    };
    slopes = of_whole_kernel(miniatures.plans, run, grown);
  } catch (const CheckFailed&) {
    return std::nullopt;
  } catch (const Stalled&) {
    return std::nullopt;
  }
  const double end_ns = slopes.back();
  slopes.pop_back();
  // No time grows much faster than a rate does. Such a slope holds only until two events change places.
  constexpr double steepest = 1.5;
  for (double& slope : slopes) {
    if (slope /= end_ns; !(std::abs(slope) < steepest)) return std::nullopt;
  }
  return slopes;
}

}  // namespace wsmodel::sim
