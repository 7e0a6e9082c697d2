#pragma once

#include "calibrate/measure/timer.h"
#include "model/machine/calibration_record.h"

namespace wsmodel {

/// Runs every microbenchmark, which takes a few seconds.
Readings run_probes(Timer& timer);

}  // namespace wsmodel
