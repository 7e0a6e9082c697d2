#pragma once

#include <vector>

#include "api/request.h"
#include "api/sweep_file.h"
#include "api/sweep_results.h"

namespace wsmodel {

struct PlannedClimb {
  Config pins;
  std::size_t budget;
  std::uint64_t seed;
};

/// The rows that are timed together: those of neighbouring entries with one problem and one way to measure.
struct SweptProblem {
  const Family* family;
  Problem problem;
  /// Under the problem's conditions.
  Machine machine;
  bool baseline = true;
  std::vector<SweepRow> rows{};
  std::vector<PlannedClimb> climbs{};
};

std::vector<const SweepRow*> rows_of(const std::vector<SweptProblem>& problems);

/// Picks each entry's configs, and predicts them.
std::vector<SweptProblem> plan_sweep(const std::vector<SweepEntry>& entries, const Machine& machine,
                                     Legality least, const Options& options);

/// Seeded by the problem's sizes too, so that adding a problem to a sweep leaves the others' draws alone.
std::mt19937_64 generator_for(std::uint64_t seed, const Pipeline& pipeline, const Values& values);

/// Predicts a row that has values.
void predict_row(const SweptProblem& swept, Engine engine, SweepRow& row);

}  // namespace wsmodel
