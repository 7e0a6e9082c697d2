#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_export(const Arguments& arguments) {
  const auto [problem, pins] = arguments.request_to_generate();
  const std::string& path = arguments.output;
  arguments.protect_inputs("output", path);
  const ExportedPipeline exported = export_pipeline(problem, pins, arguments.options);
  if (!path.empty()) write_file(path, exported.text);
  if (arguments.json) return print_json(exported, path);
  if (path.empty()) return fmt::print("{}", exported.text);
  print_prediction(exported.prediction);
  print_line("wrote", path + ", which every command takes in place of " + problem.kernel);
}

}  // namespace wsmodel::cli
