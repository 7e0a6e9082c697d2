#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/arguments.h"
#include "cli/report.h"

namespace wsmodel::cli {

void run_calibrate(const Arguments& arguments) {
  const Calibration calibration = calibrate(arguments.output, arguments.calibration, arguments.options);
  if (arguments.json) return print_json(calibration, arguments.output);
  std::string files = calibration.measurements_path;
  for (const std::string& path : arguments.calibration.also_from) files += ", " + path;
  if (arguments.calibration.keep_rates) {
    print_line("wrote", fmt::format("{}, with intervals from {}\n", arguments.output, files));
    return print_accuracy(calibration.accuracy);
  }
  print_line("wrote", fmt::format("{}, fitted to {}", arguments.output, files));
  const std::vector<std::string>& others = arguments.calibration.intervals_from;
  if (others.empty()) {
    fmt::print(
        "\nError on those measurements, of which three quarters were fitted; `score` gives it on others.\n");
  } else {
    fmt::print("\nError on {}, outside the fit.\n", fmt::join(others, ", "));
  }
  print_accuracy(calibration.accuracy);
}

}  // namespace wsmodel::cli
