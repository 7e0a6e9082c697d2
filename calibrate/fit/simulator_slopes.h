#pragma once

#include "calibrate/fit/evidence.h"
#include "calibrate/fit/parameters.h"

namespace wsmodel {

/// By residual and variable: how the simulator's residuals move at `x`. They are its own derivatives where it
/// has them. The closed form lends those of the clock, for which both have the same formulas, and the rest.
Eigen::MatrixXd simulator_slopes(const Evidence& evidence, const Parameters& rates,
                                 const Parameters::Point& x);

}  // namespace wsmodel
