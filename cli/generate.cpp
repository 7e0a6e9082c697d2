#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_generate(const Arguments& arguments) {
  const auto [problem, pins] = arguments.request_to_generate();
  const std::string& path = arguments.output;
  arguments.protect_inputs("output", path);
  const std::vector<std::string> builtin = kernels();
  const std::string name = !arguments.name.empty() ? arguments.name
                           : std::count(builtin.begin(), builtin.end(), problem.kernel) > 0
                               ? "wsmodel_" + problem.kernel
                               : "wsmodel_pipeline";
  const GeneratedKernel kernel = generate(problem, pins, name, arguments.options);
  if (!path.empty()) write_file(path, kernel.source);
  if (arguments.json) return print_json(kernel, name, path);
  if (path.empty()) return fmt::print("{}", kernel.source);
  print_prediction(kernel.prediction);
  print_line("wrote", fmt::format("{}, which exports {}()", path, name));
}

}  // namespace wsmodel::cli
