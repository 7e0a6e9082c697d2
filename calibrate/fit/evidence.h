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
  /// Of one measurement in `stride`. The others' residuals are 0.
  [[nodiscard]] Residuals simulated(const std::vector<Machine>& cards, std::size_t stride = 1) const;
  /// The same with 0 for those that `simulated` would leave out.
  [[nodiscard]] Residuals thinned(Residuals residuals, std::size_t stride) const;

 private:
  void compare(std::size_t measurement, const Estimate& estimate, Residuals& residuals) const;

  const std::vector<Measurement>& measurements_;
  std::vector<Demand> demands_;
};

}  // namespace wsmodel
