#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

namespace wsmodel {

struct LeastSquares {
  /// Must be safe to call from several threads.
  std::function<Eigen::VectorXd(const std::vector<double>&)> residuals;
  /// A residual beyond this counts linearly, so that outliers do not steer the fit.
  double robust_scale = 0.03;
  /// The pull of each parameter toward zero.
  std::vector<double> prior_weights;
  /// No parameter leaves [-limit, limit].
  double limit = 1;
  /// The step of the finite differences.
  double probe = 1e-2;
  /// Slopes cost an evaluation for each parameter, so each round uses its own for several steps.
  int rounds = 50;
  int steps_per_round = 10;
};

double loss_at(const LeastSquares& problem, const std::vector<double>& x);

/// Levenberg-Marquardt with reweighted residuals, from `x`.
std::vector<double> minimize(const LeastSquares& problem, std::vector<double> x);

}  // namespace wsmodel
