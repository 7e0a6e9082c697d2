#pragma once

#include <vector>

#include "solver/space.h"

namespace wsmodel {

/// Guesses some configs' speeds from those of others, on the one belief that similar knobs give similar
/// speeds. It is a Gaussian process, conditioned on one config at a time.
class SpeedGuess {
 public:
  /// Speeds are shares of the best one, and `usual_speed` is the guess with nothing to go on.
  SpeedGuess(const Space& space, const std::vector<Values>& configs, double usual_speed);

  void observe(std::size_t config, double speed);
  /// For a config that is about to be measured: this lessens the doubt about those like it.
  void expect(std::size_t config) { observe(config, means_[config]); }

  /// What the config's speed may well be, if it turns out this many standard deviations above the guess.
  [[nodiscard]] double hope(std::size_t config, double deviations) const;

 private:
  [[nodiscard]] double covariance(std::size_t a, std::size_t b) const;

  /// For each config, each open knob's place on its axis.
  std::vector<std::vector<double>> places_;
  std::vector<double> means_;
  std::vector<double> variances_;
  /// One column of the covariance's Cholesky factor for each observation.
  std::vector<std::vector<double>> factors_;
};

}  // namespace wsmodel
