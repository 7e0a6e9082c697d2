#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

void print_steps(const std::vector<StepComparison>& steps) {
  const auto cycles = [](const std::optional<double>& mean) {
    return mean ? fmt::format("{:.0f}", *mean) : "-";
  };
  std::vector<std::vector<std::string>> rows = {
      {"role", "step", "count", "measured", "simulated", "difference"}};
  for (const StepComparison& s : steps) {
    const std::string count = s.measured_count == s.simulated_count
                                  ? std::to_string(s.measured_count)
                                  : fmt::format("{}/{}", s.measured_count, s.simulated_count);
    rows.push_back({s.role, s.step, count, cycles(s.measured_cycles), cycles(s.simulated_cycles),
                    fmt::format("{:+.2f} us", s.difference_us)});
  }
  fmt::print("\nCTA 0: each step's mean cycles, and the time that it adds to a copy beyond the simulated\n");
  print_table(rows);
}

void print_cta_times(const Trace& trace) {
  const auto text = [](const std::optional<TimeSpread>& s) {
    return s ? fmt::format("{:.2f} / {:.2f} / {:.2f}", s->first_us, s->median_us, s->last_us) : "-";
  };
  const auto row = [&](const char* side, const CtaTimes& ctas) {
    return std::vector<std::string>{side, std::to_string(ctas.count), text(ctas.start), text(ctas.end)};
  };
  fmt::print("\nAll CTAs: the first, median and last, in us from the kernel's entry\n");
  print_table({{"", "CTAs", "start", "end"},
               row("measured", trace.measured_ctas),
               row("simulated", trace.simulated_ctas)});
}

void print_trace(const Trace& trace, double plain_us, const std::string& path) {
  print_line("traced", fmt::format("{:.2f} us with stamps, {:+.1f}% on the plain kernel",
                                   trace.instrumented_us, 100 * (trace.instrumented_us / plain_us - 1)));
  print_line("wrote", path + ", which Perfetto opens");
  for (const std::string& note : trace.notes) print_line("note", note);
  print_steps(trace.steps);
  print_cta_times(trace);
}

void run_traced(const Arguments& arguments, const std::string& path) {
  if (path.empty()) throw InputError("trace", "expected a file name");
  arguments.protect_inputs("trace", path);
  const auto [problem, pins] = arguments.request_to_generate();
  const TracedValidation traced = validate_traced(problem, pins, path, arguments.options);
  const Validation& validation = traced.validation;
  if (arguments.json) {
    print_json(traced, path);
  } else {
    print_validation(validation);
    if (traced.trace) print_trace(*traced.trace, validation.measured_us.value_or(0), path);
  }
  if (!validation.correct) throw CheckFailed(validation.fault);
  if (!traced.trace) throw CheckFailed("the instrumented kernel failed: " + traced.trace_fault);
}

}  // namespace

void run_validate(const Arguments& arguments) {
  if (arguments.trace) return run_traced(arguments, *arguments.trace);
  const auto [problem, pins] = arguments.request_to_generate();
  const Validation validation = validate(problem, pins, arguments.options);
  if (arguments.json) {
    print_json(validation);
  } else {
    print_validation(validation);
  }
  if (!validation.correct) throw CheckFailed(validation.fault);
}

}  // namespace wsmodel::cli
