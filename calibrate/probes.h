#pragma once

#include "calibrate/timer.h"
#include "model/calibration_record.h"

namespace wsmodel {

/// Runs every microbenchmark, which takes a few seconds.
Readings run_probes(Timer& timer);

}  // namespace wsmodel
