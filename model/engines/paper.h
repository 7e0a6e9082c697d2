#pragma once

#include "model/cost/demand.h"
#include "model/engines/estimate.h"
#include "model/machine/machine.h"

// A reconstruction of the serial recurrence of Liu and Grover, arXiv 2506.11209, as a baseline.

namespace wsmodel {

/// When the last of `stages` math steps ends, if a stage's loads take `load` one after the other, its math
/// takes `math`, and the ring has `depth` slots. This is the recurrence's exact solution.
double recurrence_end(double load, double math, double stages, double depth);

Estimate paper(const Demand& demand, const Machine& machine);

}  // namespace wsmodel
