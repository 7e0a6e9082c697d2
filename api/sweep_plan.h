#pragma once

#include <vector>

#include "api/request.h"
#include "api/sweep_file.h"
#include "api/sweep_results.h"

namespace wsmodel {

/// The rows that are timed together: those of neighbouring entries with one problem and one way to measure.
struct SweptProblem {
  Problem problem;
  /// Under the problem's conditions.
  Machine machine;
  bool baseline = true;
  std::vector<SweepRow> rows{};
};

/// Picks each entry's configs, and predicts them.
std::vector<SweptProblem> plan_sweep(const std::vector<SweepEntry>& entries, const Machine& machine,
                                     Legality least, const Options& options);

/// Predicts a row that has values.
void predict_row(const SweptProblem& swept, Engine engine, SweepRow& row);

}  // namespace wsmodel
