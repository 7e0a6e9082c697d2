#pragma once

#include "wsmodel/wsmodel.h"

// Why a kernel takes as long as it does, and what to change.

namespace wsmodel {

struct Change {
  /// The settings and the knobs that differ, with their new values.
  Settings settings;
  Config knobs;
  /// Whether it is the solver's first pick with no knob pinned, and not one move from the config.
  bool is_solvers_pick = false;
  /// The same engine, run again.
  Prediction prediction;
  /// The share of the time that it saves.
  double gain = 0;
};

/// The flags that make it.
std::string change_flags(const Change& change);

/// A measured time beside the predictions for one config.
struct MeasuredComparison {
  double measured_us = 0;
  /// Absent if the machine has no residuals.
  std::optional<bool> in_interval;
  /// Under the other cache states and regimes.
  std::vector<Prediction> other_conditions;
  /// If the time lies outside the interval: those of them whose interval holds it and that halve the error,
  /// the closest first.
  std::vector<Prediction> explained_by;
};

struct ExplainOptions {
  /// The most changes to list. With 0, none is sought.
  std::size_t changes = 3;
  std::optional<double> measured_us{};
};

struct Explanation {
  Prediction prediction;
  /// Largest gain first. Each gains 1% or more.
  std::vector<Change> changes;
  std::optional<MeasuredComparison> measured{};
};

/// Of the config that `predict` picks.
Explanation explain(const Problem& problem, const Config& pins = {}, const ExplainOptions& what = {},
                    const Options& options = {});

/// Each is written unless it is empty.
struct SimulationFiles {
  /// The first CTA as Chrome trace JSON, which Perfetto opens.
  std::string trace{};
  /// One page that needs no network.
  std::string html{};
};

Simulation simulate_to_files(const Problem& problem, const Config& pins, const SimulationFiles& files,
                             const Options& options = {});

}  // namespace wsmodel
