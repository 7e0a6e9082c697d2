#pragma once

#include "model/cost/demand.h"
#include "model/machine/rates.h"

namespace wsmodel {

/// The work of the CTA that has the most, in mean items, if each has `waves` on average. Lengths are taken to
/// be spread evenly, down the rows and among the problems of the batch.
double unequal_makespan(const Demand& demand, const Rates& rates, double waves);

}  // namespace wsmodel
