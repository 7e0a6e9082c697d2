#pragma once

#include "calibrate/score/residuals.h"
#include "solver/few_open_knobs.h"
#include "workflows/request.h"
#include "workflows/sweep/plan.h"

// From a point of a sweep to its predicted rows.

namespace wsmodel {

/// What selected a row.
enum class Origin : std::uint8_t { Best, Random, Grid, Climb };

struct SweepRow {
  /// Without a legal config, only the problem and the pins are given.
  Binding config;
  Origin origin = Origin::Grid;
  /// 0 unless among the best.
  std::size_t rank = 0;
  /// Absent without a legal config.
  std::optional<Estimate> estimate{};
  std::optional<TimeInterval> interval{};
  std::string status = "ok";

  /// What the GPU said. Its prediction is empty.
  std::optional<Validation> result{};
  /// On a problem's fastest row. The least of many noisy times is too low, so it is timed again. After a
  /// climb, the first ranks are timed beside it, and have no `retimed_baseline_us`.
  std::optional<double> retimed_us{};
  std::optional<double> retimed_baseline_us{};
};

/// Threads may share it.
class RowPicker {
 public:
  RowPicker(Engine engine, Legality least) : engine_(engine), least_(least) {}

  [[nodiscard]] std::vector<SweepRow> rows_of(const SweepPoint& point);
  [[nodiscard]] SweepRow row_of(const SweepPoint& point, const Values& values, Origin origin) const;
  /// Whether the point takes microseconds.
  [[nodiscard]] bool is_quick(const SweepPoint& point);

 private:
  [[nodiscard]] const FewOpenKnobs* quick_way(const SweepPoint& point);
  [[nodiscard]] SweepRow predicted(const SweepPoint& point, const Values& values, Origin origin,
                                   const Estimate& estimate, const Demand& demand) const;
  [[nodiscard]] std::vector<SweepRow> searched(const SweepPoint& point, Origin origin) const;

  Engine engine_;
  Legality least_;
  QuickWays quick_ways_{engine_};
};

/// Seeded by the problem's sizes too, so that adding a problem to a sweep leaves the others' draws alone.
std::mt19937_64 generator_for(std::uint64_t seed, const Pipeline& pipeline, const Values& values);

/// Equal for points of one problem that are predicted and measured in one way, and for equal configs.
std::uint64_t problem_mark(const SweepPoint& point);
std::uint64_t config_mark(const SweepPoint& point, const Values& values);

}  // namespace wsmodel
