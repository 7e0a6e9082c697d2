#pragma once

#include <map>

#include "calibrate/fit/evidence.h"
#include "calibrate/fit/parameters.h"

namespace wsmodel {

/// How the simulator's residuals move with the rates. To simulate every measurement for each rate would take
/// hours, so the closed form lends its slopes, and a few simulations for each rate scale them. A rate that
/// the closed form does not read gets the simulator's own slopes, on a sample of the measurements.
class SimulatorSlopes {
 public:
  /// `simulated` are the simulator's residuals at `origin`.
  SimulatorSlopes(const Evidence& evidence, const Parameters& rates, Parameters::Point origin,
                  const Eigen::VectorXd& simulated);

  /// The simulator's residuals near the origin, but for an offset.
  [[nodiscard]] Eigen::VectorXd at(const Parameters::Point& x) const;
  /// The share of the measurements that have a slope for this variable.
  [[nodiscard]] double coverage(std::size_t variable) const;

 private:
  [[nodiscard]] std::vector<Machine> moved(std::size_t variable, double step) const;

  const Evidence& evidence_;
  const Parameters& rates_;
  Parameters::Point origin_;
  /// By variable: the simulator's slopes over the closed form's.
  std::vector<double> scales_;
  std::map<std::size_t, Eigen::VectorXd> own_slopes_;
};

}  // namespace wsmodel
