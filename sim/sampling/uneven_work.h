#pragma once

#include "sim/sampling/sample.h"
#include "sim/sampling/trips.h"

namespace wsmodel::sim {

/// Some work on the lanes hangs on an item's number, its place or its step, and the miniatures may have too
/// much or too little of it. This counts it over the whole kernel, within a fraction of the `budget`. Where
/// the difference matters beside the kernel's `cycles`, the miniatures get its mean, and what a mean cannot
/// stand for is left out.
void even_out(Miniatures& miniatures, const Pipeline& pipeline, const Values& values, const Machine& machine,
              const TripCounter& trips, const StepSample& whole_loop, double cycles, Int budget);

}  // namespace wsmodel::sim
