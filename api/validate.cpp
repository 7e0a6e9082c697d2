#include "base/files.h"
#include "calibrate/stamps/trace_comparison.h"
#include "workflows/clean_pick.h"
#include "workflows/on_gpu.h"
#include "workflows/report/chrome_trace.h"
#include "workflows/request.h"

namespace wsmodel {
namespace {

/// Throws `CheckFailed` if the instrumented kernel is faulty.
Trace run_trace(Contest& contest, const Trial& trial, const Machine& machine) {
  const Instrumented instrumented = instrument(trial.family->pipeline);
  const StampBuffer stamps;
  const DeviceFunction kernel(stamps.compile(instrumented, trial), StampBuffer::kernel_symbol);
  stamps.clear();
  const auto [verdict, timing] = contest.run_aside(kernel, trial.values);
  if (!timing) throw CheckFailed(verdict.fault);
  Trace trace =
      compare_stamps(instrumented, stamps.read(trial), simulate_stamps(instrumented, trial.values, machine));
  trace.instrumented_us = timing->median_us;
  return trace;
}

TracedValidation run_validation(const Problem& problem, const Config& pins, const Options& options,
                                bool with_trace) {
  const ContextKeeper keeper;
  // Bad input is reported as such on a computer without a GPU too.
  const Machine machine = machine_for_this_gpu(options);
  const Request request(problem, pins, machine);
  const Engine engine = parse_engine(options.engine);
  const Ranked best = pick_to_generate(request, options);
  warn_before_measuring(machine, options);

  const Trial trial = {&request.family(), best.values};
  Bench bench;
  bench.compile_next({trial});
  Contest contest(bench, trial, {repetitions_of(options), machine.conditions});
  contest.run_heat({trial});
  warn_of_gaps(bench, contest.result(), options);
  TracedValidation result;
  result.validation.prediction = request.describe(best, engine);
  record_result(bench, contest.result(), 0, result.validation);
  if (!with_trace || !result.validation.correct) return result;

  try {
    result.trace = run_trace(contest, trial, machine);
  } catch (const GpuLost&) {
    throw;
  } catch (const CheckFailed& failure) {
    result.trace_fault = failure.what();
  }
  return result;
}

}  // namespace

Validation validate(const Problem& problem, const Config& pins, const Options& options) {
  return run_validation(problem, pins, options, false).validation;
}

TracedValidation validate_traced(const Problem& problem, const Config& pins, const std::string& trace_path,
                                 const Options& options) {
  if (!trace_path.empty()) check_writable(trace_path);
  TracedValidation traced = run_validation(problem, pins, options, true);
  if (traced.trace && !trace_path.empty()) write_text_file(trace_path, chrome_trace(traced.trace->tracks));
  return traced;
}

}  // namespace wsmodel
