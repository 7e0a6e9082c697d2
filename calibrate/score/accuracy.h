#pragma once

#include <array>
#include <tuple>
#include <vector>

#include "calibrate/fit/fit.h"
#include "solver/engines.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

struct Comparison {
  double predicted_us;
  double measured_us;
  bool ranked;
  /// The least measured time of its problem.
  double best_us = 0;
  /// Absent without an interval.
  std::optional<bool> in_interval{};
};

/// Equal for the measurements of one problem under the same conditions.
using ProblemKey = std::tuple<std::string, Settings, Conditions>;
ProblemKey problem_of(const Measurement& measurement);

Accuracy summarize(const std::string& engine, const std::vector<Comparison>& comparisons);

std::optional<double> geometric_mean(std::vector<double> ratios);

/// In the order of reports.
inline constexpr std::array<Engine, 4> all_engines = {Engine::Sim, Engine::Ode, Engine::Analytic,
                                                      Engine::Paper};

/// Predicts each measurement under its own conditions.
std::vector<Estimate> estimate_all(Engine engine, const std::vector<Measurement>& measurements,
                                   const Machine& machine);

Accuracy accuracy_of(Engine engine, const std::vector<Measurement>& measurements,
                     const std::vector<Estimate>& estimates, const Residuals& residuals);

/// Predicts every measurement with every engine.
std::vector<Accuracy> score_engines(const std::vector<Measurement>& measurements, const Machine& machine);

}  // namespace wsmodel
