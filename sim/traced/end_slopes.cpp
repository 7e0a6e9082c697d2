#include "sim/traced/end_slopes.h"

// The build defines WSMODEL_TRACED for this file, so these are the engine's second compilation.
#include "sim/engine.cpp"  // NOLINT(bugprone-suspicious-include)
#include "sim/memory.cpp"  // NOLINT(bugprone-suspicious-include)

namespace wsmodel::sim {

std::vector<double> end_slopes(const Pipeline& pipeline, const Values& values, const Machine& machine,
                               const RolePrograms& programs, const Plan& plan, const Pacing& pacing) {
  Derivation derivation;
  RealMachine traced = {machine, {}};
  for (const RateField& field : rate_fields())
    traced.rates.*field.traced_member = derivation.input(machine.rates.*field.member);
  const bool clustered = pipeline.schedule.cluster_size().evaluate(values) > 1;
  const Traced end_ns = 1e3 * launch_us(traced.rates, clustered) +
                        execute(pipeline, values, traced, programs, plan, pacing, nullptr).end_ns;
  std::vector<double> slopes = derivation.derivatives(end_ns);
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] *= machine.rates.*rate_fields()[i].member;
  slopes.push_back(plain(end_ns));
  return slopes;
}

}  // namespace wsmodel::sim
