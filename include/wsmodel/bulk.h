#pragma once

#include "wsmodel/wsmodel.h"

// Many configs at once, for an autotuner.

namespace wsmodel {

struct ConfigTime {
  /// Absent if no legal config has these pins.
  std::optional<double> predicted_us;
  std::string bound;
  /// Why not, then.
  std::string refusal;
};

/// What `predict` gives for each, on all cores. It is quickest where few knobs are left open.
std::vector<ConfigTime> predict_many(const Problem& problem, const std::vector<Config>& configs,
                                     const Options& options = {.engine = "analytic"});

}  // namespace wsmodel
