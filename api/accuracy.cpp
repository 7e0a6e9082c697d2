#include "api/accuracy.h"

#include <fmt/format.h>

#include <numeric>

#include "api/request.h"
#include "calibrate/statistics.h"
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

std::vector<Accuracy> score_engines(const SavedMeasurements& saved, const Machine& machine) {
  std::vector<Accuracy> scores;
  for (const Engine engine : {Engine::Sim, Engine::Ode, Engine::Analytic, Engine::Paper}) {
    std::vector<Comparison> comparisons(saved.measurements.size());
    parallel_for(comparisons.size(), [&](std::size_t i) {
      const Measurement& m = saved.measurements[i];
      comparisons[i] = {estimate(engine, {m.family->pipeline, m.family->demand, machine}, m.values).time_us,
                        m.time_us, saved.measurements[i].ranked};
    });
    scores.push_back(summarize(name_of(engine), comparisons));
  }
  return scores;
}

SavedMeasurements load_measurements(const std::string& path, const Machine& machine, const Options& options) {
  SavedMeasurements saved = read_measurements(path, machine.limits);
  if (saved.skipped > 0)
    warn(options, fmt::format("{}: left out {} rows with no time, a wrong result or another timer", path,
                              saved.skipped));
  return saved;
}

std::vector<Accuracy> score(const std::string& csv_path, const Options& options) {
  const Machine machine = machine_for(options);
  return score_engines(load_measurements(csv_path, machine, options), machine);
}

}  // namespace wsmodel
