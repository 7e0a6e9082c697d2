#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

void print_changes(const std::vector<Change>& changes) {
  if (changes.empty()) print_line("changes", "none was found that gains 1%");
  std::string label = "changes";
  for (const Change& change : changes) {
    print_line(label,
               fmt::format("{:+5.1f}%  {:.2f} us  {}{}", -100 * change.gain, change.prediction.predicted_us,
                           change_flags(change), change.is_solvers_pick ? "  (the solver's pick)" : ""));
    label.clear();
  }
}

void print_comparison(const MeasuredComparison& measured, const Prediction& prediction) {
  const double off = 100 * (measured.measured_us / prediction.predicted_us - 1);
  const char* place = !measured.in_interval   ? "the machine has no interval to hold it against"
                      : *measured.in_interval ? "inside the interval"
                      : off > 0               ? "OUTSIDE the interval, and slower"
                                              : "OUTSIDE the interval, and faster";
  print_line("measured",
             fmt::format("{:.2f} us, {:+.1f}% on the prediction: {}", measured.measured_us, off, place));
  if (measured.in_interval.value_or(false)) return;
  const auto conditions = [](const Prediction& p) {
    const std::string interval =
        p.low_us && p.high_us ? fmt::format(", from {:.2f} to {:.2f}", *p.low_us, *p.high_us) : "";
    return fmt::format("--l2 {} --regime {} ({:.2f} us{})", p.l2, p.regime, p.predicted_us, interval);
  };
  for (const Prediction& p : measured.explained_by)
    print_line("", "it would be explained by " + conditions(p));
  if (!measured.explained_by.empty()) return;
  print_line(
      "", measured.in_interval ? "no other cache state or regime explains it:" : "under other conditions:");
  for (const Prediction& p : measured.other_conditions) print_line("", "  " + conditions(p));
}

}  // namespace

void run_predict(const Arguments& arguments) {
  const auto [problem, pins] = arguments.request();
  const Explanation explanation = explain(problem, pins, arguments.explanation, arguments.options);
  if (arguments.json) return print_json(explanation);
  print_prediction(explanation.prediction);
  print_breakdown(explanation.prediction);
  if (arguments.explanation.changes > 0) print_changes(explanation.changes);
  if (explanation.measured) print_comparison(*explanation.measured, explanation.prediction);
}

}  // namespace wsmodel::cli
