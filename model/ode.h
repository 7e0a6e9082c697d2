#pragma once

#include "model/demand.h"
#include "model/estimate.h"
#include "model/machine.h"

namespace wsmodel {

/// The fluid model: stages flow from issued to landed to consumed while the clock relaxes toward the level
/// that the load sets. docs/model.md states the equations.
Estimate ode(const Demand& demand, const Machine& machine);

}  // namespace wsmodel
