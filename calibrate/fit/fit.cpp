#include "calibrate/fit/fit.h"

#include "calibrate/fit/least_squares.h"
#include "calibrate/fit/simulator_slopes.h"
#include "model/engines/analytic.h"
#include "model/engines/paper.h"

namespace wsmodel {
namespace {

using Eigen::VectorXd;
using Point = Parameters::Point;

/// No rate moves by more than this factor.
constexpr double furthest = 4;

/// Fits `sim` and `analytic` together. Each round steps along the slopes, and simulates to see what is left.
class JointFit {
 public:
  JointFit(const Evidence& evidence, const Parameters& rates, std::vector<double> prior_weights, Point start)
      : evidence_(evidence),
        rates_(rates),
        prior_weights_(std::move(prior_weights)),
        best_(std::move(start)),
        simulated_(evidence.simulated(rates.machines(best_))),
        slopes_(simulator_slopes(evidence, rates, best_)) {}

  /// Returns whether its step was a gain.
  bool improve() {
    const auto along_slopes = [&](const Point& x) -> VectorXd {
      return slopes_ * VectorXd::Map(x.data(), std::ssize(x));
    };
    const VectorXd offset = simulated_ - along_slopes(best_);
    const LeastSquares nearby = problem([&](const Point& x) -> VectorXd { return offset + along_slopes(x); });
    Point tried = minimize(nearby, best_);
    for (std::size_t i = 0; i < tried.size(); ++i) tried[i] = std::lerp(best_[i], tried[i], trust_);
    VectorXd simulated = evidence_.simulated(rates_.machines(tried));
    const double loss = loss_at(problem([&](const Point& /*x*/) { return simulated; }), tried);
    if (loss >= loss_at(nearby, best_)) {
      trust_ /= 2;
      return false;
    }
    best_ = std::move(tried);
    simulated_ = std::move(simulated);
    return true;
  }

  [[nodiscard]] const Point& best() const { return best_; }

 private:
  [[nodiscard]] LeastSquares problem(std::function<VectorXd(const Point&)> simulated) const {
    // The closed form has rates of its own to make up for what the simulator needs of the others.
    static constexpr double closed_form_weight = 0.5;
    const auto both = [this, simulated = std::move(simulated)](const Point& x) {
      VectorXd residuals(2 * simulated_.size());
      residuals << closed_form_weight * evidence_.closed_form(rates_.machines(x), analytic), simulated(x);
      return residuals;
    };
    return {.residuals = both, .prior_weights = prior_weights_, .limit = std::log(furthest), .rounds = 2};
  }

  const Evidence& evidence_;
  const Parameters& rates_;
  std::vector<double> prior_weights_;
  Point best_;
  VectorXd simulated_;
  Eigen::MatrixXd slopes_;
  /// Of a step, the share that is taken.
  double trust_ = 1;
};

/// Every Hopper has the same SM, so its rates are held more firmly than the chip's. Rows of one problem err
/// alike, so in a large sweep each says less.
std::vector<double> prior_weights(const Parameters& rates, std::size_t measurements, double of_closed_form) {
  const double of_chip = 0.4 * std::sqrt(std::max(1.0, static_cast<double>(measurements) / 1000));
  std::vector<double> weights = rates.origin();
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = rates.kind(i) == FittedBy::ClosedForm ? of_closed_form
                 : rates.kind(i) == FittedBy::Sm       ? 1.5
                                                       : of_chip;
  return weights;
}

/// The baseline has no clock, and so cannot allow for other cards.
Machine fit_paper(const Machine& start, std::vector<Measurement> measurements) {
  std::erase_if(measurements, [](const Measurement& m) { return m.card > 0; });
  const Evidence evidence(measurements);
  const Parameters rates(start, {FittedBy::Paper}, 1);
  const auto residuals = [&](const Point& x) { return evidence.closed_form(rates.machines(x), paper); };
  const LeastSquares fit = {.residuals = residuals,
                            .prior_weights = std::vector(rates.origin().size(), 0.01),
                            .limit = std::log(furthest)};
  return rates.machines(minimize(fit, rates.origin())).front();
}

}  // namespace

Machine fit_machine(const Machine& start, const std::vector<Measurement>& measurements,
                    const FitOptions& options) {
  const Evidence evidence(measurements);
  const int cards = 1 + std::ranges::max(measurements, {}, &Measurement::card).card;
  const Parameters rates(fit_paper(start, measurements),
                         {FittedBy::Clock, FittedBy::Chip, FittedBy::Sm, FittedBy::ClosedForm}, cards);
  const LeastSquares closed_form = {
      .residuals = [&](const Point& x) { return evidence.closed_form(rates.machines(x), analytic); },
      .prior_weights = prior_weights(rates, measurements.size(), 1.5),
      .limit = std::log(furthest),
      .rounds = 6};
  Point best = minimize(closed_form, rates.origin());

  if (options.simulator_rounds > 0) {
    // The closed form finds the scale of a new GPU, but its own faults would only spoil a start that is
    // close.
    const bool start_is_close = loss_at(closed_form, best) > 0.7 * loss_at(closed_form, rates.origin());
    // Once the simulator pins the other rates, the closed form's own may move more freely.
    JointFit fit(evidence, rates, prior_weights(rates, measurements.size(), 0.5),
                 start_is_close ? rates.origin() : best);
    for (int round = 1; round <= options.simulator_rounds; ++round) {
      // From a start that is close, one step gains nearly all that there is.
      if (fit.improve() && start_is_close) round = options.simulator_rounds;
      if (options.on_progress) options.on_progress(round, options.simulator_rounds);
    }
    best = fit.best();
  }
  Machine fitted = start;
  fitted.rates = rates.machines(best).front().rates;
  return fitted;
}

}  // namespace wsmodel
