#include "wsmodel/bulk.h"

#include <fmt/format.h>

#include "base/parallel.h"
#include "formats/families.h"
#include "solver/few_open_knobs.h"
#include "workflows/request.h"

namespace wsmodel {

std::vector<ConfigTime> predict_many(const Problem& problem, const std::vector<Config>& configs,
                                     const Options& options) {
  const Machine machine = machine_for(options);
  const Engine engine = parse_engine(options.engine);
  const Family& family = family_of(problem.kernel);
  check_engine(family, engine);
  bind_settings(family.pipeline, machine.limits, problem.settings, {});

  QuickWays quick_ways(engine);
  const auto time_of = [&](const Request& request) -> ConfigTime {
    try {
      const FewOpenKnobs* quick = quick_ways.find(request.subject(), request.binding());
      if (quick == nullptr) {
        const Estimate best = request.rank({engine}, Legality::Hardware).candidates.front().estimate;
        return {best.time_us, name_of(best.bound), ""};
      }
      const FewOpenKnobs::Pick pick = quick->pick(machine, request.binding().values);
      if (!pick.refusal.empty()) return {{}, "", pick.refusal};
      return {pick.estimate.time_us, name_of(pick.estimate.bound), ""};
    } catch (const Error& refusal) {
      return {{}, "", refusal.what()};
    }
  };
  std::vector<ConfigTime> times(configs.size());
  parallel_for(configs.size(), [&](std::size_t i) {
    try {
      times[i] = time_of({family, problem.settings, configs[i], machine});
    } catch (const InputError& error) {
      throw InputError(fmt::format("configs[{}]: {}", i, error.what()));
    }
  });
  return times;
}

}  // namespace wsmodel
