#pragma once

#include "calibrate/fit/evidence.h"
#include "calibrate/fit/parameters.h"

namespace wsmodel {

/// How the simulator's residuals move with the rates. To simulate every measurement for each rate would take
/// hours, so the closed form lends its slopes, and each measurement is simulated a few times with all its
/// rates shaken at random. What the closed form did not foresee there corrects its slopes. One such
/// correction is mostly noise, but their sums over the measurements are not.
class SimulatorSlopes {
 public:
  /// `simulated` are the simulator's residuals at `origin`.
  SimulatorSlopes(const Evidence& evidence, const Parameters& rates, Parameters::Point origin,
                  const Eigen::VectorXd& simulated);

  /// The simulator's residuals near the origin, but for an offset and the corrections.
  [[nodiscard]] Eigen::VectorXd at(const Parameters::Point& x) const;

  /// By variable: what the corrections add to the slope and the curvature of half a weighted sum of squares.
  struct Correction {
    Eigen::VectorXd slope;
    Eigen::VectorXd curvature;
  };
  [[nodiscard]] Correction correction(const Eigen::VectorXd& residuals, const Eigen::VectorXd& weights) const;

 private:
  [[nodiscard]] Eigen::MatrixXd closed_form_slopes() const;
  void shake(std::size_t measurement, const std::vector<Eigen::Index>& variables, double simulated);

  const Evidence& evidence_;
  const Parameters& rates_;
  Parameters::Point origin_;
  /// By variable: the simulator's slopes over the closed form's.
  Eigen::VectorXd scales_;
  /// By measurement and variable, of the times: two estimates with noise of their own.
  std::array<Eigen::MatrixXd, 2> corrections_;
};

}  // namespace wsmodel
