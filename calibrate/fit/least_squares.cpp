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

struct Evaluation {
  VectorXd x;
  VectorXd residuals;
  /// The slope of the soft-L1 loss at each residual, over the residual.
  VectorXd weights;
  double loss;
};

Evaluation evaluate(const LeastSquares& problem, const VectorXd& x) {
  const VectorXd residuals = problem.residuals(to_list(x));
  const double scale = problem.robust_scale;
  const Eigen::ArrayXd root = (1 + (residuals.array() / scale).square()).sqrt();
  const double loss =
      2 * scale * scale * (root - 1).sum() + to_eigen(problem.prior_weights).cwiseProduct(x).squaredNorm();
  return {x, residuals, root.inverse(), loss};
}

MatrixXd jacobian(const LeastSquares& problem, const Evaluation& at) {
  MatrixXd slopes(at.residuals.size(), at.x.size());
  parallel_for(at.x.size(), [&](std::size_t column) {
    std::vector<double> moved = to_list(at.x);
    moved[column] += problem.probe;
    slopes.col(static_cast<Eigen::Index>(column)) = (problem.residuals(moved) - at.residuals) / problem.probe;
  });
  return slopes;
}

}  // namespace

double loss_at(const LeastSquares& problem, const std::vector<double>& x) {
  return evaluate(problem, to_eigen(x)).loss;
}

std::vector<double> minimize(const LeastSquares& problem, std::vector<double> x) {
  const VectorXd prior = to_eigen(problem.prior_weights).cwiseAbs2();
  Evaluation best = evaluate(problem, to_eigen(x));
  double damping = 0.05;
  for (int round = 1; round <= problem.rounds; ++round) {
    const MatrixXd slopes = jacobian(problem, best);
    const MatrixXd undamped = slopes.transpose() * (best.weights.asDiagonal() * slopes);
    const double loss_before = best.loss;
    constexpr int most_retreats = 5;
    for (int step = 0, retreats = 0; step < problem.steps_per_round && retreats < most_retreats; ++step) {
      MatrixXd curvature = undamped;
      curvature.diagonal().array() += prior.array() + damping;
      const VectorXd gradient =
          slopes.transpose() * best.weights.cwiseProduct(best.residuals) + prior.cwiseProduct(best.x);
      const VectorXd moved = best.x - curvature.ldlt().solve(gradient);
      const Evaluation tried = evaluate(problem, moved.cwiseMax(-problem.limit).cwiseMin(problem.limit));
      if (tried.loss < best.loss) {
        best = tried, damping *= 0.5;
      } else {
        ++retreats, damping *= 5;
      }
    }
    damping = std::min(damping, 1.0);
    if (best.loss > loss_before * (1 - 1e-5)) break;
  }
  x = to_list(best.x);
  return x;
}

}  // namespace wsmodel
