#include "calibrate/fit/simulator_slopes.h"

#include "calibrate/measure/statistics.h"
#include "model/engines/analytic.h"

namespace wsmodel {
namespace {

/// The simulator's own slopes are taken on one measurement in so many.
constexpr int sample_stride = 19;

/// A few measurements, each with a chance in proportion to the square of its time's change.
std::vector<std::size_t> most_moved(const Eigen::VectorXd& change) {
  constexpr int wanted = 24;
  const auto weight = [&](std::size_t i) { return std::pow(change[Evidence::time_row(i)], 2); };
  const auto count = static_cast<std::size_t>(change.size() / 2);
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) total += weight(i);
  std::vector<std::size_t> chosen;
  double passed = 0.5;
  for (std::size_t i = 0; i < count && total > 0; ++i) {
    passed += weight(i) / total * wanted;
    if (passed >= 1) chosen.push_back(i), passed -= std::floor(passed);
  }
  return chosen;
}

}  // namespace

SimulatorSlopes::SimulatorSlopes(const Evidence& evidence, const Parameters& rates, Parameters::Point origin,
                                 const Eigen::VectorXd& simulated)
    : evidence_(evidence), rates_(rates), origin_(std::move(origin)), scales_(origin_.size()) {
  // The steps are long, as the order of events makes the simulator's times jagged.
  constexpr double short_step = 0.2;
  constexpr double long_step = 0.5;
  const Eigen::VectorXd closed = evidence.closed_form(rates.machines(origin_), analytic);
  for (std::size_t variable = 0; variable < origin_.size(); ++variable) {
    if (rates.kind(variable) == FittedBy::ClosedForm) continue;
    const Eigen::VectorXd lent = evidence.closed_form(moved(variable, short_step), analytic) - closed;
    if (const std::vector<std::size_t> probes = most_moved(lent); !probes.empty()) {
      const Eigen::VectorXd own =
          evidence.simulated(moved(variable, short_step), probes, simulated) - simulated;
      std::vector<double> ratios;
      ratios.reserve(probes.size());
      for (const std::size_t i : probes)
        ratios.push_back(own[Evidence::time_row(i)] / lent[Evidence::time_row(i)]);
      // Rows that move only the simulator are not among the probes, so its slopes are rather the steeper.
      scales_[variable] = std::clamp(quantile(ratios, 0.7), 0.5, 3.0);
    } else {
      own_slopes_[variable] =
          (evidence.simulated(moved(variable, long_step), evidence.every(sample_stride), simulated) -
           simulated) /
          long_step;
    }
  }
}

std::vector<Machine> SimulatorSlopes::moved(std::size_t variable, double step) const {
  Parameters::Point x = origin_;
  x[variable] += step;
  return rates_.machines(x);
}

Eigen::VectorXd SimulatorSlopes::at(const Parameters::Point& x) const {
  Parameters::Point scaled = origin_;
  for (std::size_t i = 0; i < x.size(); ++i) scaled[i] += scales_[i] * (x[i] - origin_[i]);
  Eigen::VectorXd residuals = evidence_.closed_form(rates_.machines(scaled), analytic);
  for (const auto& [variable, slopes] : own_slopes_) residuals += x[variable] * slopes;
  return residuals;
}

double SimulatorSlopes::coverage(std::size_t variable) const {
  return own_slopes_.contains(variable) ? 1.0 / sample_stride : 1;
}

}  // namespace wsmodel
