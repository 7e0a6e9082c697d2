#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_tune(const Arguments& arguments) {
  const auto [problem, pins] = arguments.request_to_generate();
  const Tuning tuning = tune(problem, pins, arguments.tuned_count, arguments.options);
  if (arguments.json) return print_json(tuning);

  print_validation(tuning.winner);
  print_line("wrote",
             fmt::format("{}, so that launches take rank {}", tuning.record_path, tuning.winner_rank));
  std::vector<std::vector<std::string>> rows = {{"rank", "predicted", "measured", "config"}};
  for (const Validation& v : tuning.candidates) {
    rows.push_back({std::to_string(rows.size()), fmt::format("{:.2f}", v.prediction.predicted_us),
                    v.measured_us ? fmt::format("{:.2f}", *v.measured_us) : "failed",
                    config_flags(v.prediction) + (v.correct ? "" : "  (" + v.fault + ")")});
  }
  fmt::print("\n");
  print_table(rows);
}

}  // namespace wsmodel::cli
