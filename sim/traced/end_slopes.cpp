#include "sim/traced/end_slopes.h"

// The build defines WSMODEL_TRACED for this file, so these are the engine's second compilation.
#include "sim/engine.cpp"  // NOLINT(bugprone-suspicious-include)
#include "sim/memory.cpp"  // NOLINT(bugprone-suspicious-include)

namespace wsmodel::sim {

EndSlopes end_slopes(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
                     const Pacing& pacing) {
  Derivation derivation;
  RealMachine traced = {machine, {}};
  for (const RateField& field : rate_fields())
    traced.rates.*field.traced_member = derivation.input(machine.rates.*field.member);
  const bool clustered = pipeline.schedule.cluster_size().evaluate(values) > 1;
  const Traced end_ns = 1e3 * launch_us(traced.rates, clustered) +
                        execute(pipeline, values, traced, plan, pacing, nullptr).end_ns;
  std::vector<double> slopes = derivation.derivatives(end_ns);
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] *= machine.rates.*rate_fields()[i].member;
  return {plain(end_ns), std::move(slopes)};
}

}  // namespace wsmodel::sim
