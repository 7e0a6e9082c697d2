#include "calibrate/fit/evidence.h"

#include <cmath>

#include "base/parallel.h"
#include "model/machine/conditions.h"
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
    compare(i, engine(demands_[i], machine), residuals);
  }
  return residuals;
}

Evidence::Residuals Evidence::simulated(const std::vector<Machine>& cards) const {
  return simulated(cards, every(1), Residuals::Zero(time_row(measurements_.size())));
}

Evidence::Residuals Evidence::simulated(const std::vector<Machine>& cards,
                                        const std::vector<std::size_t>& some, Residuals known) const {
  parallel_for(some.size(), [&](std::size_t i) {
    const Measurement& m = measurements_[some[i]];
    const sim::Result result = sim::simulate(m.family->pipeline, m.values, under(m.conditions, cards[m.card]),
                                             {.step_budget = sim::screening_budget});
    compare(some[i], result.estimate, known);
  });
  return known;
}

std::vector<std::size_t> Evidence::every(std::size_t stride) const {
  std::vector<std::size_t> some;
  for (std::size_t i = 0; i < measurements_.size(); i += stride) some.push_back(i);
  return some;
}

/// The measured clock pins the clock's rates, which total times alone would trade against all the others.
void Evidence::compare(std::size_t measurement, const Estimate& estimate, Residuals& residuals) const {
  const Measurement& measured = measurements_[measurement];
  const Eigen::Index row = time_row(measurement);
  // The solver's picks matter most, and sustained rows are few.
  const double weight = measured.conditions.sustained ? 2 : measured.ranked ? 1.3 : 0.7;
  residuals[row] = weight * std::log(estimate.time_us / measured.time_us);
  // In a shorter call, the launch gaps around it dominate the clock reading.
  constexpr double shortest_clocked_us = 60;
  if (measured.sm_mhz > 0 && estimate.clock_mhz > 0 &&
      (measured.time_us > shortest_clocked_us || measured.conditions.sustained))
    residuals[row + 1] = weight * std::log(estimate.clock_mhz / measured.sm_mhz);
}

}  // namespace wsmodel
