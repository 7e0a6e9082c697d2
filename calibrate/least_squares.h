#pragma once

#include <functional>
#include <vector>

namespace wsmodel {

struct LeastSquares {
  /// Must be safe to call from several threads.
  std::function<std::vector<double>(const std::vector<double>&)> residuals;
  /// A residual beyond this counts linearly, so that outliers do not steer the fit.
  double robust_scale = 0.03;
  /// The pull of every parameter toward zero.
  double prior_weight = 0.1;
  /// No parameter leaves [-limit, limit].
  double limit = 1;
  /// The step of the finite differences.
  double probe = 1e-3;
  int rounds = 50;
  std::function<void(int)> on_round{};
};

double loss_at(const LeastSquares& problem, const std::vector<double>& x);

/// Levenberg-Marquardt with reweighted residuals, from `x`.
std::vector<double> minimize(const LeastSquares& problem, std::vector<double> x);

}  // namespace wsmodel
