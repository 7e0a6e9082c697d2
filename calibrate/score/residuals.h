#pragma once

#include <optional>
#include <vector>

#include "calibrate/fit/fit.h"
#include "solver/engines.h"

namespace wsmodel {

/// Every engine's quantiles on measurements that the machine was not fitted to.
Residuals residuals_of(const Machine& machine, const std::vector<Measurement>& held_out);

struct TimeInterval {
  double low_us;
  double high_us;

  [[nodiscard]] bool holds(double us) const { return low_us <= us && us <= high_us; }
};

ResidualGroup group_of(const Demand& demand, Conditions conditions);

/// Where nine in ten measured times lie, if the residuals say.
std::optional<TimeInterval> interval_of(const Residuals& residuals, Engine engine, ResidualGroup group,
                                        double predicted_us);
std::optional<TimeInterval> interval_of(const Residuals& residuals, Engine engine,
                                        const Measurement& measurement, double predicted_us);

}  // namespace wsmodel
