#include "workflows/on_gpu.h"

#include <fmt/format.h>

#include <algorithm>

#include "calibrate/measure/health.h"
#include "formats/options.h"
#include "model/machine/conditions.h"

namespace wsmodel {
namespace {

void warn_unless_this_gpu(const Machine& machine, const Options& options) {
  const Gpu& gpu = Gpu::get();
  if (machine.calibration.gpu != gpu.name() || machine.limits.sms != gpu.sms()) {
    warn(options,
         fmt::format(
             "machine {} does not describe this {} with {} SMs; `wsmodel calibrate` makes one that does",
             machine.name, gpu.name(), gpu.sms()));
  }
}

}  // namespace

Machine machine_for_this_gpu(const Options& options) {
  Machine machine = machine_for(options);
  if (!options.machine.empty()) return machine;
  try {
    if (const auto name = builtin_machine_for(Gpu::get().name()))
      return under(machine.conditions, load_machine(*name));
  } catch (const MissingResource&) {
    return machine;  // Bad input is reported ahead of a missing GPU.
  }
  return machine;
}

int repetitions_of(const Options& options) {
  constexpr int usual = 21;
  return options.repetitions > 0 ? options.repetitions : usual;
}

void record_result(const Bench& bench, const BenchResult& result, std::size_t trial, Validation& validation) {
  static const std::string driver = Gpu::get().driver_version();
  const auto& [verdict, timing] = result.trials[trial];
  validation.correct = verdict.correct;
  validation.fault = verdict.fault;
  validation.worst_error = verdict.worst_error;
  if (timing) {
    validation.measured_us = timing->median_us;
    validation.spread = timing->spread;
    if (timing->sm_mhz > 0) validation.sm_mhz = timing->sm_mhz;
  }
  if (result.baseline) {
    validation.baseline = result.baseline_name;
    validation.baseline_us = result.baseline->median_us;
  }
  validation.gpu = Gpu::get().name();
  validation.driver = driver;
  validation.timer = bench.timer().method();
}

void warn_of_health(bool idle, const Options& options) {
  for (const std::string& complaint : gpu_complaints(idle)) warn(options, complaint);
}

void warn_before_measuring(const Machine& machine, const Options& options) {
  warn_unless_this_gpu(machine, options);
  warn_of_health(true, options);
}

void warn_of_gaps(const Bench& bench, const BenchResult& result, const Options& options) {
  if (!result.baseline_gap.empty()) warn(options, result.baseline_gap);
  const auto is_late = [](const TrialResult& trial) { return trial.timing && trial.timing->late; };
  if ((result.baseline && result.baseline->late) ||
      std::any_of(result.trials.begin(), result.trials.end(), is_late)) {
    warn(options,
         "the host was too slow to queue a call behind the blocking kernel, so its time may be too long");
  }
  if (const std::string& failure = bench.timer().cupti_failure(); !failure.empty()) {
    warn(options, "timed with CUDA events, which add a few microseconds, because " + failure);
  }
}

}  // namespace wsmodel
