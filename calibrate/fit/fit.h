#pragma once

#include <functional>
#include <vector>

#include "kernels/family.h"
#include "model/machine/machine.h"

namespace wsmodel {

struct Measurement {
  const Family* family;
  Values values;
  double time_us;
  /// 0 if unknown.
  double sm_mhz;
  /// Whether it is among the solver's best for its problem.
  bool ranked = false;
  Conditions conditions{};
  /// Counts the days of measuring. Another day may bring another card of the model, with another clock.
  int card = 0;
};

struct FitOptions {
  /// Rounds in which the simulator, and not only the closed form, is fitted. These take nearly all the time.
  int simulator_rounds = 3;
  /// Gets (done, total) of those rounds.
  std::function<void(std::size_t, std::size_t)> on_progress{};
};

/// Refines the rates of `start` to the measurements. Each stays within a factor of four of where it started,
/// and one that the measurements say nothing of stays put.
Machine fit_machine(const Machine& start, const std::vector<Measurement>& measurements,
                    const FitOptions& options = {});

}  // namespace wsmodel
