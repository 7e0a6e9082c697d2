#pragma once

#include <optional>
#include <vector>

#include "model/machine/machine.h"
#include "model/pipeline/pipeline.h"

namespace wsmodel::sim {

/// In the order of `rate_fields`: the derivatives of the logarithm of the simulated time by those of the
/// rates, with the clock held at `clock_mhz` and the events in their order. It gives nothing for a kernel
/// that cannot be sampled, or whose events are chaotic.
std::optional<std::vector<double>> time_slopes(const Pipeline& pipeline, const Values& values,
                                               const Machine& machine, double clock_mhz);

}  // namespace wsmodel::sim
