#include "calibrate/fit/evidence.h"

#include <cmath>

#include "base/parallel.h"
#include "model/engines/analytic.h"
#include "model/machine/conditions.h"
#include "sim/sampling/sample.h"
#include "sim/simulate.h"

namespace wsmodel {

Evidence::Evidence(const std::vector<Measurement>& measurements) : measurements_(measurements) {
  demands_.reserve(measurements.size());
  for (const Measurement& m : measurements) demands_.push_back(m.family->demand.evaluate(m.values));
}

Evidence::Residuals Evidence::closed_form(std::vector<Machine> cards,
                                          Estimate (*engine)(const Demand&, const Machine&)) const {
  Residuals residuals = Residuals::Zero(time_row(measurements_.size()));
  for (std::size_t i = 0; i < demands_.size(); ++i) {
    Machine& machine = cards[measurements_[i].card];
    machine.conditions = measurements_[i].conditions;
    residuals.segment<2>(time_row(i)) = compare(i, engine(demands_[i], machine));
  }
  return residuals;
}

Evidence::Residuals Evidence::simulated(const std::vector<Machine>& cards) const {
  Residuals residuals(time_row(measurements_.size()));
  parallel_for(measurements_.size(),
               [&](std::size_t i) { residuals.segment<2>(time_row(i)) = compare(i, simulate(i, cards)); });
  return residuals;
}

Estimate Evidence::simulate(std::size_t measurement, const std::vector<Machine>& cards) const {
  const Measurement& m = measurements_[measurement];
  return sim::simulate(m.family->pipeline, m.values, under(m.conditions, cards[m.card]),
                       {.step_budget = sim::screening_budget})
      .estimate;
}

double Evidence::time_residual(std::size_t measurement, const std::vector<Machine>& cards,
                               bool simulates) const {
  const Measurement& m = measurements_[measurement];
  return compare(measurement, simulates
                                  ? simulate(measurement, cards)
                                  : analytic(demands_[measurement], under(m.conditions, cards[m.card])))[0];
}

double Evidence::effort(std::size_t measurement) const {
  const Measurement& m = measurements_[measurement];
  return sim::sample_effort(m.family->pipeline, m.values, sim::screening_budget, true) /
         sim::screening_budget;
}

/// The measured clock pins the clock's rates, which total times alone would trade against all the others.
Eigen::Vector2d Evidence::compare(std::size_t measurement, const Estimate& estimate) const {
  const Measurement& measured = measurements_[measurement];
  // The solver's picks matter most, and sustained rows are few.
  const double weight = measured.conditions.sustained ? 2 : measured.ranked ? 1.3 : 0.7;
  Eigen::Vector2d residuals = {weight * std::log(estimate.time_us / measured.time_us), 0};
  // In a shorter call, the launch gaps around it dominate the clock reading.
  constexpr double shortest_clocked_us = 60;
  if (measured.sm_mhz > 0 && estimate.clock_mhz > 0 &&
      (measured.time_us > shortest_clocked_us || measured.conditions.sustained))
    residuals[1] = weight * std::log(estimate.clock_mhz / measured.sm_mhz);
  return residuals;
}

}  // namespace wsmodel
