#pragma once

#include "calibrate/measure/bench.h"
#include "workflows/sweep/losses.h"
#include "workflows/sweep/rows.h"

namespace wsmodel {

/// The rows that are timed together: those of neighbouring points with one problem and one way to measure.
struct SweptProblem {
  /// Any of them stands for the problem.
  std::vector<SweepPoint> points;
  std::vector<SweepRow> rows{};
  std::vector<SweepPoint> climbs{};

  /// Of the rows that are yet to be checked.
  [[nodiscard]] std::vector<Trial> trials() const;
};

/// Checks and times the rows, and adds those of the climbs. If that loses the GPU, it records the kernel at
/// fault, and throws `KernelLost`.
void measure_problem(Bench& bench, SweptProblem& swept, const RowPicker& picker, Losses& losses,
                     const Options& options);

}  // namespace wsmodel
