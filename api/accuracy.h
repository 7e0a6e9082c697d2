#pragma once

#include <vector>

#include "api/sweep_results.h"

namespace wsmodel {

struct Comparison {
  double predicted_us;
  double measured_us;
  bool ranked;
};

Accuracy summarize(const std::string& engine, const std::vector<Comparison>& comparisons);

/// Predicts every measurement with every engine.
std::vector<Accuracy> score_engines(const SavedMeasurements& saved, const Machine& machine);

/// Reads a sweep's CSV, and warns of the rows that it leaves out.
SavedMeasurements load_measurements(const std::string& path, const Machine& machine, const Options& options);

}  // namespace wsmodel
