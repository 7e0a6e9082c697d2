#include "calibrate/fit/fit.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "calibrate/fit/least_squares.h"
#include "model/engines/analytic.h"
#include "model/engines/paper.h"
#include "model/machine/conditions.h"
#include "sim/simulate.h"

namespace wsmodel {
namespace {

/// The fit's variables are the logarithms of the factors by which some rates move.
class Parameters {
 public:
  Parameters(const Machine& start, const std::vector<FittedBy>& fits) {
    // The fit copies this often, so it leaves out the records that no engine reads.
    start_.limits = start.limits;
    start_.rates = start.rates;
    for (const RateField& field : rate_fields()) {
      if (std::find(fits.begin(), fits.end(), field.fitted_by) != fits.end()) fields_.push_back(&field);
    }
  }

  [[nodiscard]] std::vector<double> origin() const { return std::vector<double>(fields_.size()); }
  /// Every Hopper has the same SM, so its rates are held more firmly than the chip's.
  [[nodiscard]] std::vector<double> prior_weights(double of_chip, double of_others) const {
    std::vector<double> weights;
    weights.reserve(fields_.size());
    for (const RateField* field : fields_)
      weights.push_back(field->fitted_by == FittedBy::Chip ? of_chip : of_others);
    return weights;
  }
  [[nodiscard]] Machine machine(const std::vector<double>& x, FittedBy held = FittedBy::Nothing) const {
    Machine moved = start_;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (fields_[i]->fitted_by != held) moved.rates.*fields_[i]->member *= std::exp(x[i]);
    }
    return moved;
  }

 private:
  Machine start_;
  std::vector<const RateField*> fields_;
};

using Residual = std::vector<double>;

/// The measurements, and each engine's distance from them.
class Evidence {
 public:
  explicit Evidence(const std::vector<Measurement>& measurements) : measurements_(measurements) {
    demands_.reserve(measurements.size());
    for (const Measurement& m : measurements) demands_.push_back(m.family->demand.evaluate(m.values));
  }

  [[nodiscard]] Residual closed_form(Machine machine,
                                     Estimate (*engine)(const Demand&, const Machine&)) const {
    Residual residuals;
    for (std::size_t i = 0; i < demands_.size(); ++i) {
      machine.conditions = measurements_[i].conditions;
      add(measurements_[i], engine(demands_[i], machine), residuals);
    }
    return residuals;
  }

  [[nodiscard]] Residual simulated(const Machine& machine) const {
    std::vector<Estimate> estimates(measurements_.size());
    parallel_for(estimates.size(), [&](std::size_t i) {
      const Measurement& m = measurements_[i];
      estimates[i] = sim::simulate(m.family->pipeline, m.values, under(m.conditions, machine),
                                   {.step_budget = sim::screening_budget})
                         .estimate;
    });
    Residual residuals;
    for (std::size_t i = 0; i < estimates.size(); ++i) add(measurements_[i], estimates[i], residuals);
    return residuals;
  }

 private:
  /// The measured clock pins the clock's rates, which total times alone would trade against all the others.
  static void add(const Measurement& measured, const Estimate& estimate, Residual& residuals) {
    // The solver's picks matter most, and sustained rows are few.
    const double weight = measured.conditions.sustained ? 2 : measured.ranked ? 1.3 : 0.7;
    residuals.push_back(weight * std::log(estimate.time_us / measured.time_us));
    // In a shorter call, the launch gaps around it dominate the clock reading.
    constexpr double shortest_clocked_us = 60;
    if (measured.sm_mhz > 0 && estimate.clock_mhz > 0 &&
        (measured.time_us > shortest_clocked_us || measured.conditions.sustained)) {
      residuals.push_back(weight * std::log(estimate.clock_mhz / measured.sm_mhz));
    }
  }

  const std::vector<Measurement>& measurements_;
  std::vector<Demand> demands_;
};

Residual joined(Residual first, const Residual& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Machine fit_machine(const Machine& start, const std::vector<Measurement>& measurements,
                    const FitOptions& options) {
  using Point = std::vector<double>;
  const Evidence evidence(measurements);
  const double limit = std::log(4.0);

  const Parameters baseline(start, {FittedBy::Paper});
  const LeastSquares paper_fit = {
      .residuals = [&](const Point& x) { return evidence.closed_form(baseline.machine(x), paper); },
      .prior_weights = baseline.prior_weights(0.01, 0.01),
      .limit = limit};
  const Parameters rates(baseline.machine(minimize(paper_fit, baseline.origin())),
                         {FittedBy::Chip, FittedBy::Sm, FittedBy::ClosedForm});

  const auto closed_form = [&](const Point& x) { return evidence.closed_form(rates.machine(x), analytic); };
  LeastSquares fit = {
      .residuals = closed_form, .prior_weights = rates.prior_weights(0.4, 1.5), .limit = limit, .rounds = 6};
  Point best = minimize(fit, rates.origin());

  if (options.simulator_rounds > 0) {
    fit.residuals = [&](const Point& x) {
      return joined(closed_form(x), evidence.simulated(rates.machine(x)));
    };
    // Event order makes the simulator's time too jagged to differentiate, so the closed form lends its
    // slopes.
    fit.smooth_residuals = [&](const Point& x) {
      return joined(closed_form(x), evidence.closed_form(rates.machine(x, FittedBy::ClosedForm), analytic));
    };
    fit.rounds = options.simulator_rounds;
    fit.steps_per_round = 2;
    fit.on_round = [&](int round) {
      if (options.on_progress) options.on_progress(round, options.simulator_rounds);
    };
    // The closed form finds the scale of a new GPU, but its own faults would only spoil a start that is
    // close.
    const bool start_is_close = loss_at(fit, rates.origin()) < loss_at(fit, best);
    best = minimize(fit, start_is_close ? rates.origin() : best);
  }
  Machine fitted = start;
  fitted.rates = rates.machine(best).rates;
  return fitted;
}

}  // namespace wsmodel
