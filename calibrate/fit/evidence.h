#pragma once

#include <Eigen/Core>

#include "calibrate/fit/fit.h"
#include "model/engines/estimate.h"

namespace wsmodel {

/// Measurements, and each engine's distance from them on a machine for each card.
class Evidence {
 public:
  using Residuals = Eigen::VectorXd;

  explicit Evidence(const std::vector<Measurement>& measurements);

  [[nodiscard]] Residuals closed_form(std::vector<Machine> cards,
                                      Estimate (*engine)(const Demand&, const Machine&)) const;
  [[nodiscard]] Residuals simulated(const std::vector<Machine>& cards) const;
  /// Of the simulator's residual of one time, as `sim::time_slopes` gives them.
  [[nodiscard]] std::optional<std::vector<double>> time_slopes(std::size_t measurement,
                                                               const std::vector<Machine>& cards) const;

  /// A measurement's residual of time. That of its clock comes next.
  static Eigen::Index time_row(std::size_t measurement) { return 2 * static_cast<Eigen::Index>(measurement); }

 private:
  [[nodiscard]] Eigen::Vector2d compare(std::size_t measurement, const Estimate& estimate) const;

  const std::vector<Measurement>& measurements_;
  std::vector<Demand> demands_;
};

}  // namespace wsmodel
