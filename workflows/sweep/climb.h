#pragma once

#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "solver/space.h"

// A search for the fastest config by measured times alone. It is the yardstick for the solver's picks, so it
// never asks an engine.

namespace wsmodel {

struct TimedConfig {
  Values values;
  /// Absent if the kernel failed.
  std::optional<double> us;
  /// Whether it owes nothing to the model: it was drawn at random, or descends from one that was.
  bool is_independent = false;
};

/// Gives a time for each config, or none for one that fails.
using MeasureConfigs = std::function<std::vector<std::optional<double>>(const std::vector<Values>&)>;

/// Measures `budget` further configs of `space`, or all that remain, a round at a time. A round takes
/// neighbours of the fastest so far: for the first half of the budget, of the independent ones.
void climb(const Space& space, std::vector<TimedConfig> timed, std::size_t budget, std::mt19937_64& random,
           const MeasureConfigs& measure);

}  // namespace wsmodel
