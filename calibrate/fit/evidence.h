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
  /// Of one measurement, by `sim` or by `analytic`.
  [[nodiscard]] double time_residual(std::size_t measurement, const std::vector<Machine>& cards,
                                     bool simulates) const;
  /// To simulate it, relative to the screening budget.
  [[nodiscard]] double effort(std::size_t measurement) const;

  /// A measurement's residual of time. That of its clock comes next.
  static Eigen::Index time_row(std::size_t measurement) { return 2 * static_cast<Eigen::Index>(measurement); }

 private:
  [[nodiscard]] Estimate simulate(std::size_t measurement, const std::vector<Machine>& cards) const;
  [[nodiscard]] Eigen::Vector2d compare(std::size_t measurement, const Estimate& estimate) const;

  const std::vector<Measurement>& measurements_;
  std::vector<Demand> demands_;
};

}  // namespace wsmodel
