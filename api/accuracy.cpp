#include "api/accuracy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "api/request.h"
#include "calibrate/statistics.h"
#include "model/conditions.h"
#include "model/parallel.h"

namespace wsmodel {
namespace {

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

Accuracy summarize(const std::string& engine, const std::vector<Comparison>& comparisons) {
  std::vector<double> errors;
  std::vector<double> ranked_errors;
  for (const Comparison& c : comparisons) {
    errors.push_back(std::abs(c.predicted_us / c.measured_us - 1));
    if (c.ranked) ranked_errors.push_back(errors.back());
  }
  return {engine,
          errors.size(),
          mean(errors),
          quantile(errors, 0.5),
          quantile(errors, 0.95),
          quantile(errors, 1),
          ranked_errors.empty() ? std::nullopt : std::optional(mean(ranked_errors))};
}

std::vector<Estimate> estimate_all(Engine engine, const std::vector<Measurement>& measurements,
                                   const Machine& machine) {
  std::vector<Estimate> estimates(measurements.size());
  parallel_for(estimates.size(), [&](std::size_t i) {
    const Measurement& m = measurements[i];
    estimates[i] =
        estimate(engine, {m.family->pipeline, m.family->demand, under(m.conditions, machine)}, m.values);
  });
  return estimates;
}

Accuracy accuracy_of(Engine engine, const std::vector<Measurement>& measurements,
                     const std::vector<Estimate>& estimates) {
  std::vector<Comparison> comparisons;
  comparisons.reserve(measurements.size());
  for (std::size_t i = 0; i < measurements.size(); ++i)
    comparisons.push_back({estimates[i].time_us, measurements[i].time_us, measurements[i].ranked});
  return summarize(name_of(engine), comparisons);
}

std::vector<Accuracy> score_engines(const SavedMeasurements& saved, const Machine& machine) {
  std::vector<Accuracy> scores;
  scores.reserve(all_engines.size());
  for (const Engine engine : all_engines)
    scores.push_back(
        accuracy_of(engine, saved.measurements, estimate_all(engine, saved.measurements, machine)));
  return scores;
}

SavedMeasurements load_measurement_files(const std::vector<std::string>& paths, const Machine& machine,
                                         const Options& options) {
  SavedMeasurements saved = read_measurement_files(paths, machine.limits);
  if (saved.skipped > 0)
    warn(options, fmt::format("{}: left out {} rows with no time, a wrong result or another timer",
                              fmt::join(paths, ", "), saved.skipped));
  return saved;
}

SavedMeasurements load_measurements(const std::string& path, const Machine& machine, const Options& options) {
  return load_measurement_files({path}, machine, options);
}

}  // namespace wsmodel
