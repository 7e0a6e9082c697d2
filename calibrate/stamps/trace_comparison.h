#pragma once

#include <vector>

#include "calibrate/stamps/simulated_stamps.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// Fills in all but `instrumented_us`. Both sides start with the first CTA's tracks, in the same order.
Trace compare_stamps(const Instrumented& instrumented, const std::vector<Track>& measured,
                     const SimulatedStamps& simulated);

}  // namespace wsmodel
