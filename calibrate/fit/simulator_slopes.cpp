#include "calibrate/fit/simulator_slopes.h"

#include <random>

#include "base/parallel.h"
#include "model/engines/analytic.h"

namespace wsmodel {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// In the logarithm of a rate. It is long, as the order of events makes the simulator's times jagged.
constexpr double shake_length = 0.15;
/// A rate with a lesser slope would add more noise to a measurement than it could learn from it.
constexpr double least_slope = 0.002;

VectorXd times_of(const VectorXd& residuals) {
  return VectorXd::Map(residuals.data(), residuals.size() / 2, Eigen::InnerStride<2>());
}

}  // namespace

SimulatorSlopes::SimulatorSlopes(const Evidence& evidence, const Parameters& rates, Parameters::Point origin,
                                 const VectorXd& simulated)
    : evidence_(evidence), rates_(rates), origin_(std::move(origin)), scales_(origin_.size()) {
  const MatrixXd lent = closed_form_slopes();
  const VectorXd reach = lent.cwiseAbs().colwise().maxCoeff();
  corrections_.fill(MatrixXd::Zero(lent.rows(), lent.cols()));
  parallel_for(lent.rows(), [&](std::size_t measurement) {
    const auto row = static_cast<Index>(measurement);
    std::vector<Index> variables;
    for (Index variable = 0; variable < lent.cols(); ++variable) {
      const bool may_matter = reach[variable] == 0 || std::abs(lent(row, variable)) > least_slope;
      if (may_matter && rates.is_simulated_apart(variable)) variables.push_back(variable);
    }
    shake(measurement, variables, simulated[Evidence::time_row(measurement)]);
  });
  // What is in proportion to the closed form's slopes goes into them, where it has no noise.
  for (Index variable = 0; variable < lent.cols(); ++variable) {
    const VectorXd own = lent.col(variable);
    const double more = own.dot(corrections_[0].col(variable) + corrections_[1].col(variable)) / 2 /
                        (own.squaredNorm() + 0.1);
    scales_[variable] = rates.kind(variable) == FittedBy::ClosedForm ? 0 : std::clamp(1 + more, 0.3, 3.0);
    if (scales_[variable] == 0) continue;
    for (MatrixXd& half : corrections_) half.col(variable) -= (scales_[variable] - 1) * own;
  }
}

MatrixXd SimulatorSlopes::closed_form_slopes() const {
  const VectorXd closed = times_of(evidence_.closed_form(rates_.machines(origin_), analytic));
  MatrixXd slopes(closed.size(), origin_.size());
  parallel_for(origin_.size(), [&](std::size_t variable) {
    Parameters::Point x = origin_;
    x[variable] += shake_length;
    slopes.col(static_cast<Index>(variable)) =
        (times_of(evidence_.closed_form(rates_.machines(x), analytic)) - closed) / shake_length;
  });
  return slopes;
}

void SimulatorSlopes::shake(std::size_t measurement, const std::vector<Index>& variables, double simulated) {
  // A measurement that is quick to simulate gets more turns, and the slowest keep the closed form's slopes.
  const int pairs = static_cast<int>(std::min(6.0, 1.1 / std::sqrt(evidence_.effort(measurement))));
  const double offset = simulated - evidence_.time_residual(measurement, rates_.machines(origin_), false);
  std::mt19937 random(measurement);
  for (int turn = 0; turn < 2 * pairs; ++turn) {
    Parameters::Point x = origin_;
    for (const Index variable : variables) x[variable] += random() % 2 == 0 ? shake_length : -shake_length;
    const std::vector<Machine> cards = rates_.machines(x);
    const double surprise = std::clamp(evidence_.time_residual(measurement, cards, true) -
                                           evidence_.time_residual(measurement, cards, false) - offset,
                                       -shake_length, shake_length);
    for (const Index variable : variables)
      corrections_.at(turn % 2)(static_cast<Index>(measurement), variable) +=
          surprise / (x[variable] - origin_[variable]) / pairs;
  }
}

VectorXd SimulatorSlopes::at(const Parameters::Point& x) const {
  Parameters::Point scaled = origin_;
  for (std::size_t i = 0; i < x.size(); ++i)
    scaled[i] += scales_[static_cast<Index>(i)] * (x[i] - origin_[i]);
  return evidence_.closed_form(rates_.machines(scaled), analytic);
}

SimulatorSlopes::Correction SimulatorSlopes::correction(const VectorXd& residuals,
                                                        const VectorXd& weights) const {
  const auto& [one, other] = corrections_;
  const VectorXd own = times_of(weights);
  // The square of one estimate would count its noise as curvature.
  return {(one + other).transpose() * own.cwiseProduct(times_of(residuals)) / 2,
          (one.cwiseProduct(other).transpose() * own).cwiseMax(0)};
}

}  // namespace wsmodel
