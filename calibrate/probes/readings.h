#pragma once

#include "model/machine/machine.h"

namespace wsmodel {

/// `machine`, moved to the GPU on which `readings` were taken. A microbenchmark sees a rate under other loads
/// than a kernel does, so if the machine has readings of its own, each rate moves only by the ratio of the
/// two.
Machine with_readings(Machine machine, const Readings& readings);

}  // namespace wsmodel
