#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wsmodel/wsmodel.h"

namespace wsmodel::cli {

struct Arguments {
  void (*command)(const Arguments&) = nullptr;
  /// The positional argument: a kernel family or a file.
  std::string subject;
  /// The same, for a command that takes several files.
  std::vector<std::string> files;
  Settings sizes;
  Config knobs;
  std::string config_file;
  std::string output;
  std::optional<std::string> trace;
  std::string name;
  bool json = false;
  bool measure = false;
  Options options;
  SolveOptions search;
  CalibrateOptions calibration;

  /// From the family's name or the file, with flags taking precedence.
  [[nodiscard]] Problem problem() const;
  [[nodiscard]] Config pins(const Problem& problem) const;
  /// Throws `InputError` for the flag `key` if `path` is the problem, config or machine file.
  void protect_inputs(const std::string& key, const std::string& path) const;
};

/// Returns nothing once it has printed help or the version. Throws `InputError`.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

/// `math_warpgroups` as `--math-warpgroups`.
std::string flag_of(std::string key);

void run_predict(const Arguments& arguments);
void run_simulate(const Arguments& arguments);
void run_solve(const Arguments& arguments);
void run_generate(const Arguments& arguments);
void run_validate(const Arguments& arguments);
void run_calibrate(const Arguments& arguments);
void run_sweep(const Arguments& arguments);
void run_score(const Arguments& arguments);

}  // namespace wsmodel::cli
