#include "calibrate/score/accuracy.h"

#include <numeric>

#include "base/parallel.h"
#include "calibrate/measure/statistics.h"
#include "calibrate/score/residuals.h"
#include "model/machine/conditions.h"
#include "model/pipeline/binding.h"

namespace wsmodel {
namespace {

std::optional<double> mean(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

ProblemKey problem_of(const Measurement& measurement) {
  const Pipeline& pipeline = measurement.family->pipeline;
  return {pipeline.name, settings_of(pipeline, SymbolKind::Size, measurement.values), measurement.conditions};
}

Accuracy summarize(const std::string& engine, const std::vector<Comparison>& comparisons) {
  constexpr double near_best = 1.5;
  std::vector<double> errors;
  std::vector<double> ranked_errors;
  std::vector<double> near_best_errors;
  std::vector<double> hits;
  for (const Comparison& c : comparisons) {
    errors.push_back(std::abs(c.predicted_us / c.measured_us - 1));
    if (c.ranked) ranked_errors.push_back(errors.back());
    if (c.measured_us <= near_best * c.best_us) near_best_errors.push_back(errors.back());
    if (c.in_interval) hits.push_back(*c.in_interval ? 1 : 0);
  }
  return {engine,
          errors.size(),
          mean(errors).value_or(0),
          quantile(errors, 0.5),
          quantile(errors, 0.95),
          quantile(errors, 1),
          mean(ranked_errors),
          near_best_errors.size(),
          mean(near_best_errors).value_or(0),
          quantile(near_best_errors, 0.95),
          quantile(near_best_errors, 1),
          mean(hits)};
}

std::optional<double> geometric_mean(std::vector<double> ratios) {
  for (double& ratio : ratios) ratio = std::log(ratio);
  const std::optional<double> logarithm = mean(ratios);
  return logarithm ? std::optional(std::exp(*logarithm)) : std::nullopt;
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
                     const std::vector<Estimate>& estimates, const Residuals& residuals) {
  std::map<ProblemKey, double> best_us;
  for (const Measurement& m : measurements) {
    double& best = best_us.try_emplace(problem_of(m), m.time_us).first->second;
    best = std::min(best, m.time_us);
  }
  std::vector<Comparison> comparisons;
  for (std::size_t i = 0; i < measurements.size(); ++i) {
    const Measurement& m = measurements[i];
    Comparison& c = comparisons.emplace_back(
        Comparison{estimates[i].time_us, m.time_us, m.ranked, best_us.at(problem_of(m))});
    if (const auto interval = interval_of(residuals, engine, m, c.predicted_us))
      c.in_interval = interval->holds(m.time_us);
  }
  return summarize(name_of(engine), comparisons);
}

std::vector<Accuracy> score_engines(const std::vector<Measurement>& measurements, const Machine& machine) {
  std::vector<Accuracy> scores;
  scores.reserve(all_engines.size());
  for (const Engine engine : all_engines)
    scores.push_back(
        accuracy_of(engine, measurements, estimate_all(engine, measurements, machine), machine.residuals));
  return scores;
}

}  // namespace wsmodel
