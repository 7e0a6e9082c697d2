#include "cli/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace wsmodel::cli {

Problem problem_named(const std::string& subject) {
  std::vector<std::string> names = kernels();
  for (const std::string& name : shipped_kernels()) names.push_back(name);
  if (std::find(names.begin(), names.end(), subject) != names.end()) return {subject, {}};
  std::error_code ignored;
  if (!std::filesystem::exists(subject, ignored)) {
    throw InputError(fmt::format("'{}' is neither a kernel ({}) nor a problem or pipeline file", subject,
                                 fmt::join(names, ", ")));
  }
  if (subject.ends_with(".py"))
    throw InputError(subject + " is Python; a kernel's `export` writes the file that commands take");
  return read_problem(subject);
}

PinnedProblem Arguments::request() const {
  const auto [kernel, settings] = problem_named(subject);
  PinnedProblem given = {{kernel, settings.empty() ? sizes : override_settings(kernel, settings, sizes)},
                         knobs};
  if (!config_file.empty()) given.pins = override_settings(kernel, read_config(kernel, config_file), knobs);
  if (!cutlass) return given;
  if (kernel != "gemm" && kernel != "cutlass")
    throw InputError("cutlass", "names a GEMM, so it goes with gemm or cutlass");
  return from_cutlass(*cutlass, given, options);
}

PinnedProblem Arguments::request_to_generate() const { return cutlass ? as_gemm(request()) : request(); }

void Arguments::protect_inputs(const std::string& key, const std::string& path) const {
  for (const std::string& input :
       {subject, problem_named(subject).kernel, config_file, shapes_file, options.machine}) {
    std::error_code ignored;
    if (std::filesystem::equivalent(path, input, ignored))
      throw InputError(key, "writing it would replace " + input);
  }
}

}  // namespace wsmodel::cli
