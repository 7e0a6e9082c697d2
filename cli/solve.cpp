#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/json.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_solve(const Arguments& arguments) {
  const Problem problem = arguments.problem();
  const Solution solution = solve(problem, arguments.pins(problem), arguments.search, arguments.options);
  if (arguments.json) return print_json(solution, arguments.search.method);

  print_prediction(solution.candidates.front());
  print_line("search", fmt::format("least closed-form time {:.2f} us, {} ({}, {} configs scored)",
                                   solution.objective_us,
                                   solution.optimal ? "proved optimal" : "NOT proved: time ran out",
                                   arguments.search.method, solution.configs_scored));
  std::vector<std::vector<std::string>> rows = {{"rank", "us", "bound", "config"}};
  for (const Prediction& p : solution.candidates) {
    rows.push_back(
        {std::to_string(rows.size()), fmt::format("{:.2f}", p.predicted_us), p.bound, config_flags(p)});
  }
  fmt::print("\n");
  print_table(rows);
}

}  // namespace wsmodel::cli
