#include "calibrate/fit/least_squares.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "base/parallel.h"

namespace wsmodel {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

VectorXd to_eigen(const std::vector<double>& values) {
  return VectorXd::Map(values.data(), std::ssize(values));
}
std::vector<double> to_list(const VectorXd& values) { return {values.data(), values.data() + values.size()}; }

struct Point {
  VectorXd x;
  VectorXd residuals;
  /// The slope of the soft-L1 loss at each residual, over the residual.
  VectorXd weights;
  double loss;
};

Point evaluate(const LeastSquares& problem, const VectorXd& x) {
  const VectorXd residuals = to_eigen(problem.residuals(to_list(x)));
  const double scale = problem.robust_scale;
  const Eigen::ArrayXd root = (1 + (residuals.array() / scale).square()).sqrt();
  const double loss =
      2 * scale * scale * (root - 1).sum() + to_eigen(problem.prior_weights).cwiseProduct(x).squaredNorm();
  return {x, residuals, root.inverse(), loss};
}

MatrixXd jacobian(const LeastSquares& problem, const Point& at) {
  const auto& function = problem.smooth_residuals ? problem.smooth_residuals : problem.residuals;
  const VectorXd here = to_eigen(function(to_list(at.x)));
  MatrixXd slopes(at.residuals.size(), at.x.size());
  parallel_for(at.x.size(), [&](std::size_t column) {
    std::vector<double> moved = to_list(at.x);
    moved[column] += problem.probe;
    slopes.col(static_cast<Eigen::Index>(column)) = (to_eigen(function(moved)) - here) / problem.probe;
  });
  return slopes;
}

}  // namespace

double loss_at(const LeastSquares& problem, const std::vector<double>& x) {
  return evaluate(problem, to_eigen(x)).loss;
}

std::vector<double> minimize(const LeastSquares& problem, std::vector<double> x) {
  const VectorXd prior = to_eigen(problem.prior_weights).cwiseAbs2();
  Point best = evaluate(problem, to_eigen(x));
  double damping = 0.05;
  for (int round = 1; round <= problem.rounds; ++round) {
    const MatrixXd slopes = jacobian(problem, best);
    const double loss_before = best.loss;
    constexpr int most_retreats = 5;
    for (int step = 0, retreats = 0; step < problem.steps_per_round && retreats < most_retreats; ++step) {
      const MatrixXd weighted = best.weights.asDiagonal() * slopes;
      MatrixXd curvature = slopes.transpose() * weighted;
      curvature.diagonal().array() += prior.array() + damping;
      const VectorXd gradient = weighted.transpose() * best.residuals + prior.cwiseProduct(best.x);
      const VectorXd moved = best.x - curvature.ldlt().solve(gradient);
      const Point tried = evaluate(problem, moved.cwiseMax(-problem.limit).cwiseMin(problem.limit));
      if (tried.loss < best.loss) {
        best = tried, damping *= 0.5;
      } else {
        ++retreats, damping *= 5;
      }
    }
    damping = std::min(damping, 1.0);
    const bool converged = best.loss > loss_before * (1 - 1e-5) && !problem.smooth_residuals;
    if (problem.on_round) problem.on_round(converged ? problem.rounds : round);
    if (converged) break;
  }
  x = to_list(best.x);
  return x;
}

}  // namespace wsmodel
