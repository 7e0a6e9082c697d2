#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "calibrate/score/accuracy.h"
#include "calibrate/score/residuals.h"
#include "formats/sweep_results.h"
#include "workflows/request.h"

namespace wsmodel {
namespace {

using Estimates = std::map<Engine, std::vector<Estimate>>;

std::string format_scored_rows(const SavedMeasurements& saved, const Estimates& estimates,
                               const Residuals& residuals) {
  const auto column_of = [](Engine engine) { return fmt::format("{}_us", name_of(engine)); };
  std::vector<std::string> added(all_engines.size());
  std::transform(all_engines.begin(), all_engines.end(), added.begin(), column_of);
  added.insert(added.end(), {"clock_mhz", "low_us", "high_us", "kind", "version"});
  std::vector<std::string> columns = saved.columns;
  for (const std::string& column : added) {
    std::erase(columns, column);
    columns.push_back(column);
  }

  std::vector<CsvRow> rows = saved.rows;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    auto& cells = rows[i].cells;
    for (const auto& [engine, own] : estimates)
      cells[column_of(engine)] = fmt::format("{:.3f}", own[i].time_us);
    const Estimate& simulated = estimates.at(Engine::Sim)[i];
    cells["clock_mhz"] = fmt::format("{:.0f}", simulated.clock_mhz);
    const auto interval = interval_of(residuals, Engine::Sim, saved.measurements[i], simulated.time_us);
    cells["low_us"] = interval ? fmt::format("{:.3f}", interval->low_us) : "";
    cells["high_us"] = interval ? fmt::format("{:.3f}", interval->high_us) : "";
    cells["kind"] = "scored_rows";
    cells["version"] = "1";
  }
  return format_csv(columns, rows);
}

std::vector<std::vector<Contender>> contenders_by_problem(const SavedMeasurements& saved) {
  std::map<ProblemKey, std::size_t> places;
  std::vector<std::vector<Contender>> problems;
  for (std::size_t i = 0; i < saved.measurements.size(); ++i) {
    const auto [place, is_new] = places.try_emplace(problem_of(saved.measurements[i]), problems.size());
    if (is_new) problems.emplace_back();
    problems[place->second].push_back(saved.contenders[i]);
  }
  return problems;
}

}  // namespace

Score score_files(const std::vector<std::string>& csv_paths, const std::string& rows_path,
                  const Options& options) {
  const Machine machine = machine_for(options);
  if (!rows_path.empty()) {
    for (const std::string& path : csv_paths) check_output(rows_path, path);
    check_output(rows_path, options.machine);
  }
  const SavedMeasurements saved = load_measurement_files(csv_paths, machine, options);
  Score result;
  Estimates estimates;
  const bool has_files = std::any_of(saved.measurements.begin(), saved.measurements.end(),
                                     [](const Measurement& m) { return m.family->is_from_file(); });
  for (const Engine engine : all_engines) {
    if (engine == Engine::Paper && has_files) continue;
    estimates[engine] = estimate_all(engine, saved.measurements, machine);
    result.accuracy.push_back(accuracy_of(engine, saved.measurements, estimates[engine], machine.residuals));
  }
  result.picks = judge_picks(contenders_by_problem(saved));
  if (!rows_path.empty()) write_text_file(rows_path, format_scored_rows(saved, estimates, machine.residuals));
  return result;
}

std::vector<Accuracy> score(const std::string& csv_path, const Options& options) {
  return score_files({csv_path}, {}, options).accuracy;
}

}  // namespace wsmodel
