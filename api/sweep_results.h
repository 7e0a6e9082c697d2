#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/csv.h"
#include "api/picks.h"
#include "calibrate/fit.h"
#include "wsmodel/wsmodel.h"

// The CSV that a sweep writes, which is also the format of saved measurements.

namespace wsmodel {

/// What selected a row.
enum class Origin : std::uint8_t { Best, Random, Grid, Climb };

struct SweepRow {
  /// Without a legal config, its prediction holds only the problem and the pins.
  Validation result;
  std::optional<Values> values;
  /// 0 unless among the best.
  std::size_t rank = 0;
  std::string status = "ok";
  bool checked = false;
  /// On a problem's fastest row. The least of many noisy times is too low, so it is timed again. After a
  /// climb, the first ranks are timed beside it, and have no `retimed_baseline_us`.
  std::optional<double> retimed_us{};
  std::optional<double> retimed_baseline_us{};
  Origin origin = Origin::Grid;
};

std::string format_results(const std::vector<const SweepRow*>& rows, bool measured, const std::string& date);

struct SavedMeasurements {
  std::vector<Measurement> measurements;
  Provenance provenance;
  /// Rows with no time, a wrong result, or CUDA events' time among CUPTI's.
  std::size_t skipped = 0;
  /// The files' columns, and the row of each measurement.
  std::vector<std::string> columns{};
  std::vector<CsvRow> rows{};
  /// Also one for each measurement.
  std::vector<Contender> contenders{};
  /// Rows of the CUTLASS profiler whose kernel failed, or is of a kind that is not modelled.
  std::size_t unmodelled = 0;
};

SavedMeasurements read_measurements(const std::string& path, const Limits& limits);
/// Several files of one GPU, as one.
SavedMeasurements read_measurement_files(const std::vector<std::string>& paths, const Limits& limits);

}  // namespace wsmodel
