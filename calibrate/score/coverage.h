#pragma once

#include <string>
#include <vector>

#include "calibrate/fit/fit.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

Coverage coverage_of(const std::vector<Measurement>& measurements);

/// A short sentence for each way in which a prediction goes beyond what its machine was calibrated on.
std::vector<std::string> outside_calibration(const Machine& machine, const Family& kernel,
                                             const Prediction& prediction);

}  // namespace wsmodel
