#include "calibrate/fit.h"

#include <algorithm>
#include <cmath>

#include "calibrate/least_squares.h"
#include "model/analytic.h"
#include "model/paper.h"
#include "sim/simulate.h"

namespace wsmodel {
namespace {

// The simulator is the reference for every config, while the closed form's job is to rank the good ones.
constexpr double unranked_weight = 0.25;
constexpr double ranked_weight = 1.5;

/// The fit's variables are the logarithms of the factors by which some rates move.
class Parameters {
 public:
  Parameters(Machine start, FittedBy fit) : start_(std::move(start)) {
    for (const RateField& field : rate_fields()) {
      if (field.fitted_by == fit) members_.push_back(field.member);
    }
  }

  [[nodiscard]] std::vector<double> origin() const { return std::vector<double>(members_.size()); }
  [[nodiscard]] Machine machine(const std::vector<double>& x) const {
    Machine moved = start_;
    for (std::size_t i = 0; i < x.size(); ++i) moved.rates.*members_[i] *= std::exp(x[i]);
    return moved;
  }

 private:
  Machine start_;
  std::vector<double Rates::*> members_;
};

/// The measured clock pins the clock's rates, which total times alone would trade against all the others.
void add_residuals(const Measurement& measured, const Estimate& estimate, double weight,
                   std::vector<double>& residuals) {
  residuals.push_back(weight * std::log(estimate.time_us / measured.time_us));
  // In a shorter call, the launch gaps around it dominate the clock reading.
  constexpr double shortest_clocked_us = 20;
  if (measured.sm_mhz > 0 && measured.time_us > shortest_clocked_us && estimate.clock_mhz > 0) {
    residuals.push_back(weight * std::log(estimate.clock_mhz / measured.sm_mhz));
  }
}

/// Every measurement that is ranked or quick to simulate, and an even sample of the others.
std::vector<const Measurement*> affordable_to_simulate(const std::vector<Measurement>& all,
                                                       const std::vector<Demand>& demands) {
  constexpr double quick_steps = 5'000;
  constexpr double most_steps_each = 40'000;
  constexpr double most_steps_in_sample = 1'500'000;
  double slow_steps = 0;
  const auto is_wanted = [&](std::size_t i) {
    return all[i].ranked || total_steps(demands[i]) <= quick_steps;
  };
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!is_wanted(i)) slow_steps += std::min(total_steps(demands[i]), most_steps_each);
  }
  const auto stride = static_cast<std::size_t>(std::max(1.0, std::ceil(slow_steps / most_steps_in_sample)));
  std::vector<const Measurement*> sample;
  std::size_t slow = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (is_wanted(i) || slow++ % stride == 0) sample.push_back(&all[i]);
  }
  return sample;
}

}  // namespace

Machine fit_machine(const Machine& start, const std::vector<Measurement>& measurements,
                    const FitOptions& options) {
  std::vector<Demand> demands;
  demands.reserve(measurements.size());
  for (const Measurement& m : measurements) demands.push_back(m.family->demand.evaluate(m.values));
  const auto closed_form_residuals =
      [&](const Machine& machine, Estimate (*engine)(const Demand&, const Machine&), double weight = 1) {
        std::vector<double> residuals;
        for (std::size_t i = 0; i < demands.size(); ++i)
          add_residuals(measurements[i], engine(demands[i], machine), measurements[i].ranked ? 1 : weight,
                        residuals);
        return residuals;
      };
  const double limit = std::log(4.0);

  const Parameters baseline(start, FittedBy::Paper);
  const LeastSquares paper_fit = {
      .residuals =
          [&](const std::vector<double>& x) { return closed_form_residuals(baseline.machine(x), paper); },
      .prior_weight = 0.01,
      .limit = limit};
  const Parameters rates(baseline.machine(minimize(paper_fit, baseline.origin())), FittedBy::Pipeline);

  LeastSquares fit = {.residuals =
                          [&](const std::vector<double>& x) {
                            return closed_form_residuals(rates.machine(x), analytic, unranked_weight);
                          },
                      .limit = limit};
  const std::vector<double> closed_form_optimum = minimize(fit, rates.origin());

  const std::vector<const Measurement*> simulated = affordable_to_simulate(measurements, demands);
  fit.residuals = [&](const std::vector<double>& x) {
    const Machine machine = rates.machine(x);
    std::vector<double> residuals = closed_form_residuals(machine, analytic, unranked_weight);
    for (const Measurement* m : simulated)
      add_residuals(*m, sim::simulate(m->family->pipeline, m->values, machine).estimate,
                    m->ranked ? ranked_weight : 1, residuals);
    return residuals;
  };
  fit.probe = 0.05;  // Event order makes the simulator's time slightly jagged.
  fit.rounds = options.simulator_rounds;
  fit.on_round = [&](int round) {
    if (options.on_progress) options.on_progress(round, options.simulator_rounds);
  };
  if (fit.rounds == 0) return rates.machine(closed_form_optimum);
  // The closed form finds the scale of a new GPU, but its own faults would only spoil a start that is close.
  const bool start_is_close = loss_at(fit, rates.origin()) < loss_at(fit, closed_form_optimum);
  return rates.machine(minimize(fit, start_is_close ? rates.origin() : closed_form_optimum));
}

}  // namespace wsmodel
