#include "workflows/sweep/speed_guess.h"

#include <algorithm>
#include <cmath>

namespace wsmodel {
namespace {

constexpr double prior_deviation = 0.2;
constexpr double noise = 0.02;
/// Configs this many knobs apart have little in common. A number that doubles counts as one knob.
constexpr double reach = 20;

}  // namespace

SpeedGuess::SpeedGuess(const Space& space, const std::vector<Values>& configs, double usual_speed)
    : means_(configs.size(), usual_speed), variances_(configs.size(), prior_deviation * prior_deviation) {
  for (const Values& config : configs) {
    std::vector<double>& place = places_.emplace_back();
    for (const int slot : space.open()) {
      const auto value = static_cast<double>(config[slot]);
      const bool is_label = !space.pipeline().symbols[slot].labels.empty();
      place.push_back(is_label ? value : std::log2(std::max(value, 0.5)));
    }
  }
}

double SpeedGuess::covariance(std::size_t a, std::size_t b) const {
  double distance = 0;
  for (std::size_t knob = 0; knob < places_[a].size(); ++knob)
    distance += std::min(1.0, std::abs(places_[a][knob] - places_[b][knob]));
  return prior_deviation * prior_deviation * std::exp(-distance / reach);
}

void SpeedGuess::observe(std::size_t config, double speed) {
  const double deviation = std::sqrt(std::max(0.0, variances_[config]) + noise * noise);
  const double surprise = (speed - means_[config]) / deviation;
  std::vector<double> factor(means_.size());
  for (std::size_t i = 0; i < factor.size(); ++i) factor[i] = covariance(config, i);
  for (const std::vector<double>& earlier : factors_) {
    for (std::size_t i = 0; i < factor.size(); ++i) factor[i] -= earlier[config] * earlier[i];
  }
  for (std::size_t i = 0; i < factor.size(); ++i) {
    factor[i] /= deviation;
    means_[i] += factor[i] * surprise;
    variances_[i] -= factor[i] * factor[i];
  }
  factors_.push_back(std::move(factor));
}

double SpeedGuess::hope(std::size_t config, double deviations) const {
  return means_[config] + deviations * std::sqrt(std::max(0.0, variances_[config]));
}

}  // namespace wsmodel
