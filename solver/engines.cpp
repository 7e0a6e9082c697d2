#include "solver/engines.h"

#include <algorithm>

#include "model/analytic.h"
#include "model/ode.h"
#include "model/paper.h"
#include "model/spelling.h"
#include "model/text.h"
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
  switch (engine) {
    case Engine::Paper: return paper(demand, subject.machine);
    case Engine::Analytic: return analytic(demand, subject.machine);
    case Engine::Ode: return ode(demand, subject.machine);
    default: return sim::simulate(subject.pipeline, values, subject.machine).estimate;
  }
}

}  // namespace wsmodel
