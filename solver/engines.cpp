#include "solver/engines.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/spelling.h"
#include "base/text.h"
#include "model/cost/floor.h"
#include "model/engines/analytic.h"
#include "model/engines/ode.h"
#include "model/engines/paper.h"
#include "sim/simulate.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

constexpr std::array names = {"paper", "analytic", "ode", "sim"};

}  // namespace

const char* name_of(Engine engine) { return names.at(static_cast<int>(engine)); }

Engine parse_engine(const std::string& name) {
  return static_cast<Engine>(parse_label("engine", name, {names.begin(), names.end()}));
}

Estimate estimate(Engine engine, const Subject& subject, const Values& values) {
  return estimate(engine, subject, values, subject.demand.evaluate(values));
}

Estimate estimate(Engine engine, const Subject& subject, const Values& values, const Demand& demand) {
  if (engine == Engine::Paper) return paper(demand, subject.machine);
  const Estimate result = engine == Engine::Analytic ? analytic(demand, subject.machine)
                          : engine == Engine::Ode
                              ? ode(demand, subject.machine)
                              : sim::simulate(subject.pipeline, values, subject.machine).estimate;
  require_possible(engine, subject, values, demand, result);
  return result;
}

Int screening_steps(bool is_brief) { return sim::screening_budget / (is_brief ? 8 : 1); }

Screened screen(Engine engine, const Subject& subject, const Values& values, bool is_brief) {
  if (engine != Engine::Sim) return {estimate(engine, subject, values), true};
  const sim::Result result =
      sim::simulate(subject.pipeline, values, subject.machine, {.step_budget = screening_steps(is_brief)});
  require_possible(engine, subject, values, subject.demand.evaluate(values), result.estimate);
  return {result.estimate, result.simulated_share == 1};
}

void require_possible(Engine engine, const Subject& subject, const Values& values, const Demand& demand,
                      const Estimate& result) {
  const double floor_us =
      physical_floor(subject.pipeline, subject.demand, values, demand, subject.machine).us;
  if (!std::isfinite(result.time_us) || result.time_us < floor_us * (1 - 1e-9)) {
    throw std::logic_error(fmt::format("{} gives {:.6g} us for {}, whose floor is {:.6g} us", name_of(engine),
                                       result.time_us, subject.pipeline.name, floor_us));
  }
}

}  // namespace wsmodel
