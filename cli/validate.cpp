#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/json.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

void print_validation(const Validation& v) {
  print_prediction(v.prediction);
  print_line("gpu", fmt::format("{}, driver {}", v.gpu, v.driver));
  print_line(
      "correct",
      v.correct ? fmt::format("yes: the worst element is at {:.2f} of its tolerance", v.worst_error) : "NO");
  if (!v.measured_us) return;
  const double us = *v.measured_us;
  const std::string clock = v.sm_mhz ? fmt::format(" at {:.0f} MHz", *v.sm_mhz) : "";
  print_line("measured",
             fmt::format("{:.2f} us{}, spread {:.1f}% ({}); the prediction is off by {:+.1f}%", us, clock,
                         100 * v.spread.value_or(0), v.timer, 100 * (v.prediction.predicted_us / us - 1)));
  if (!v.baseline_us) return;
  print_line("baseline", fmt::format("{:.2f} us ({}); the kernel runs at {:.3f}x its speed", *v.baseline_us,
                                     v.baseline.value_or(""), *v.baseline_us / us));
}

}  // namespace

void run_validate(const Arguments& arguments) {
  const Problem problem = arguments.problem();
  const Validation validation = validate(problem, arguments.pins(problem), arguments.options);
  if (arguments.json) {
    print_json(validation);
  } else {
    print_validation(validation);
  }
  if (!validation.correct) throw CheckFailed(validation.fault);
}

}  // namespace wsmodel::cli
