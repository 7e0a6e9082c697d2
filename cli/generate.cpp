#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/json.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_generate(const Arguments& arguments) {
  const Problem problem = arguments.problem();
  const std::string& path = arguments.output;
  arguments.protect_inputs("output", path);
  const std::string name = arguments.name.empty() ? "wsmodel_" + problem.kernel : arguments.name;
  const GeneratedKernel kernel = generate(problem, arguments.pins(problem), name, arguments.options);
  if (!path.empty()) write_file(path, kernel.source);
  if (arguments.json) return print_json(kernel, name, path);
  if (path.empty()) return fmt::print("{}", kernel.source);
  print_prediction(kernel.prediction);
  print_line("wrote", fmt::format("{}, which exports {}()", path, name));
}

}  // namespace wsmodel::cli
