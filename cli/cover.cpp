#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {
namespace {

std::string loss_of(double us, double own_us) { return fmt::format("{:.1f}%", 100 * (us / own_us - 1)); }

std::string verdict_on(const Cover& result) {
  if (result.optimal) return "proved optimal";
  if (result.least_objective_us <= 0) return "NOT proved: time ran out,";
  return fmt::format("NOT proved, as time ran out, but within {:.2g}% of the best",
                     100 * (result.objective_us / result.least_objective_us - 1));
}

void print_kernels(const Cover& result) {
  for (std::size_t kernel = 0; kernel < result.kernels.size(); ++kernel) {
    const auto served = std::count_if(result.shapes.begin(), result.shapes.end(),
                                      [&](const CoveredShape& s) { return s.kernel == kernel; });
    const Prediction& p = result.kernels[kernel];
    print_line(fmt::format("kernel {}", kernel + 1),
               fmt::format("serves {}: {} {}", served, problem_flags(p), config_flags(p)));
  }
}

}  // namespace

void run_cover(const Arguments& arguments) {
  const auto [problem, pins] = arguments.request();
  arguments.protect_inputs("emit_smt2", arguments.search.smt2_path);
  const std::vector<WeightedShape> shapes = read_shapes(problem, arguments.shapes_file, arguments.options);
  SolveOptions search = arguments.search;
  // The best set is found early. Proving it can take any time, so that gets time in step with the input.
  if (!arguments.has_timeout) search.timeout_s = 5 + static_cast<double>(shapes.size()) / 100;
  const Cover result = cover(problem.kernel, shapes, arguments.kernel_count, pins, search, arguments.options);
  if (arguments.json) return print_json(result, arguments.search.method);

  print_kernels(result);
  print_line(
      "total",
      fmt::format("{:.2f} us, weighted, against {:.2f} with a kernel for each shape: a loss of {}",
                  result.total_us, result.own_total_us, loss_of(result.total_us, result.own_total_us)));
  print_line("search",
             fmt::format("{} among {}{} candidates ({})", verdict_on(result),
                         result.has_every_config ? "all " : "", result.candidates, arguments.search.method));
  std::vector<std::vector<std::string>> rows = {{"kernel", "weight", "us", "own us", "loss", "shape"}};
  for (const CoveredShape& s : result.shapes) {
    rows.push_back({std::to_string(s.kernel + 1), fmt::format("{:g}", s.weight),
                    fmt::format("{:.2f}", s.prediction.predicted_us), fmt::format("{:.2f}", s.own_us),
                    loss_of(s.prediction.predicted_us, s.own_us), problem_flags(s.prediction)});
  }
  fmt::print("\n");
  print_table(rows);
}

}  // namespace wsmodel::cli
