#pragma once

#include "model/cost/demand.h"
#include "model/engines/estimate.h"
#include "model/machine/machine.h"

namespace wsmodel {

/// The loaded ring and the clock at one time, from the kernel's entry.
struct FluidSample {
  double us;
  /// Slots whose loads are on their way, and those that have landed and are not yet released.
  double in_flight;
  double landed;
  double clock_mhz;
};

/// The fluid model: stages flow from issued to landed to consumed while the clock relaxes toward the level
/// that the load sets. docs/model.md states the equations.
Estimate ode(const Demand& demand, const Machine& machine, std::vector<FluidSample>* samples = nullptr);

}  // namespace wsmodel
