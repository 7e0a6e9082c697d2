#include "cli/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace wsmodel::cli {

std::string flag_of(std::string key) {
  std::replace(key.begin(), key.end(), '_', '-');
  return "--" + key;
}

Problem Arguments::problem() const {
  const std::vector<std::string> names = kernels();
  if (std::find(names.begin(), names.end(), subject) != names.end()) return {subject, sizes};
  std::error_code ignored;
  if (!std::filesystem::exists(subject, ignored)) {
    throw InputError(
        fmt::format("'{}' is neither a kernel ({}) nor a problem file", subject, fmt::join(names, ", ")));
  }
  const Problem from_file = read_problem(subject);
  return {from_file.kernel, override_settings(from_file.kernel, from_file.settings, sizes)};
}

Config Arguments::pins(const Problem& problem) const {
  if (config_file.empty()) return knobs;
  return override_settings(problem.kernel, read_config(problem.kernel, config_file), knobs);
}

void Arguments::protect_inputs(const std::string& key, const std::string& path) const {
  for (const std::string& input : {subject, config_file, options.machine}) {
    std::error_code ignored;
    if (std::filesystem::equivalent(path, input, ignored))
      throw InputError(key, "writing it would replace " + input);
  }
}

}  // namespace wsmodel::cli
