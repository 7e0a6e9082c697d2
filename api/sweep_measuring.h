#pragma once

#include <string>
#include <vector>

#include "api/sweep_plan.h"

namespace wsmodel {

/// Checks and times every row on the GPU, adds the rows of the climbs, and keeps the CSV up to date.
void measure_sweep(std::vector<SweptProblem>& problems, const std::string& csv_path, const Options& options);

}  // namespace wsmodel
