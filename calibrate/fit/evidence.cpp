#include "calibrate/fit/evidence.h"

#include <cmath>

#include "base/parallel.h"
#include "model/engines/analytic.h"
#include "model/machine/conditions.h"
#include "sim/simulate.h"
#include "sim/slopes.h"

namespace wsmodel {
namespace {

/// The solver's picks matter most, and sustained rows are few.
double weight_of(const Measurement& m) { return m.conditions.sustained ? 2 : m.ranked ? 1.3 : 0.7; }

}  // namespace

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
  parallel_for(measurements_.size(), [&](std::size_t i) {
    const Measurement& m = measurements_[i];
    const sim::Result result = sim::simulate(m.family->pipeline, m.values, under(m.conditions, cards[m.card]),
                                             {.step_budget = sim::screening_budget});
    residuals.segment<2>(time_row(i)) = compare(i, result.estimate);
  });
  return residuals;
}

std::optional<std::vector<double>> Evidence::time_slopes(std::size_t measurement,
                                                         const std::vector<Machine>& cards) const {
  const Measurement& m = measurements_[measurement];
  // Under the power limit the clock does not stay, but takes back much of any gain.
  if (m.conditions.sustained) return std::nullopt;
  const Machine machine = under(m.conditions, cards[m.card]);
  auto slopes = sim::time_slopes(m.family->pipeline, m.values, machine,
                                 analytic(demands_[measurement], machine).clock_mhz);
  if (!slopes) return std::nullopt;
  for (double& slope : *slopes) slope *= weight_of(m);
  return slopes;
}

/// The measured clock pins the clock's rates, which total times alone would trade against all the others.
Eigen::Vector2d Evidence::compare(std::size_t measurement, const Estimate& estimate) const {
  const Measurement& measured = measurements_[measurement];
  const double weight = weight_of(measured);
  Eigen::Vector2d residuals = {weight * std::log(estimate.time_us / measured.time_us), 0};
  // In a shorter call, the launch gaps around it dominate the clock reading.
  constexpr double shortest_clocked_us = 60;
  if (measured.sm_mhz > 0 && estimate.clock_mhz > 0 &&
      (measured.time_us > shortest_clocked_us || measured.conditions.sustained))
    residuals[1] = weight * std::log(estimate.clock_mhz / measured.sm_mhz);
  return residuals;
}

}  // namespace wsmodel
