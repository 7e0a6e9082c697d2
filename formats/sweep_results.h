#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/csv.h"
#include "calibrate/fit/fit.h"
#include "calibrate/score/picks.h"
#include "wsmodel/wsmodel.h"

// Saved measurements, from the CSV that a sweep writes.

namespace wsmodel {

constexpr std::int64_t sweep_results_version = 1;
inline const char* const sweep_results_kind = "sweep_results";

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
  /// By date, as `Measurement` counts them.
  std::map<std::string, int> cards{};
};

SavedMeasurements read_measurements(const std::string& path, const Limits& limits);
/// Several files of one GPU, as one.
SavedMeasurements read_measurement_files(const std::vector<std::string>& paths, const Limits& limits);

/// The same, with a warning about the rows that it leaves out.
SavedMeasurements load_measurement_files(const std::vector<std::string>& paths, const Machine& machine,
                                         const Options& options);

}  // namespace wsmodel
