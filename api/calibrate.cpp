#include <fmt/format.h>

#include <filesystem>

#include "api/accuracy.h"
#include "api/request.h"
#include "api/sweep.h"
#include "calibrate/bench.h"
#include "model/files.h"
#include "model/text.h"

namespace wsmodel {
namespace {

/// Measures the built-in sweep, and gives `machine` the GPU's limits.
void measure(Machine& machine, const std::string& csv_path, Options options) {
  machine.limits = with_cluster_limits(Gpu::get().limits(machine.limits));
  const char* file = "configs/sweeps/calibration.yaml";
  options.engine = "analytic";
  const SweepSummary summary = run_sweep(parse_sweep(YamlNode::parse(std::string(embedded_file(file)), file)),
                                         machine, csv_path, true, options);
  if (summary.failed > 0)
    throw CheckFailed(fmt::format("{} kernels failed; {} says how", summary.failed, csv_path));
}

}  // namespace

Calibration calibrate(const std::string& machine_path, const CalibrateOptions& how, const Options& options) {
  Machine machine = machine_for(options);
  if (!how.from.empty() && !how.measurements.empty())
    throw InputError("measurements", "nothing is measured when refitting");
  std::string csv_path = how.from.empty() ? how.measurements : how.from;
  if (csv_path.empty()) csv_path = machine_path + ".csv";
  check_output(machine_path, csv_path);
  if (how.from.empty()) {
    check_output(csv_path, options.machine);
    measure(machine, csv_path, options);
  }

  const SavedMeasurements saved = load_measurements(csv_path, machine, options);
  if (saved.measurements.size() < rate_fields().size()) {
    throw InputError(fmt::format("{}: {} measurements are too few to fit {} rates", csv_path,
                                 saved.measurements.size(), rate_fields().size()));
  }
  FitOptions fit;
  fit.on_progress = [&](std::size_t done, std::size_t total) {
    report_progress(options, "fitting", done, total);
  };
  machine = fit_machine(machine, saved.measurements, fit);
  machine.name = how.name.empty() ? std::filesystem::path(machine_path).stem().string() : how.name;
  machine.calibration = saved.provenance;
  write_text_file(machine_path, machine_yaml(machine));
  return {machine.name, csv_path, score_engines(saved, machine)};
}

}  // namespace wsmodel
