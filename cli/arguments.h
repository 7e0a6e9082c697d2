#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wsmodel/cover.h"
#include "wsmodel/explain.h"
#include "wsmodel/llm.h"
#include "wsmodel/pipelines.h"
#include "wsmodel/sweeps.h"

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
  std::optional<std::string> html;
  std::string name;
  std::optional<std::string> cutlass;
  std::string shapes_file;
  std::size_t kernel_count = 0;
  std::size_t tuned_count = 8;
  bool clears_tuning = false;
  bool json = false;
  Options options;
  SolveOptions search;
  bool has_timeout = false;
  ExplainOptions explanation;
  CalibrateOptions calibration;
  LlmOptions llm;
  SweepOptions sweep;

  /// From the family's name or the file, with flags taking precedence.
  [[nodiscard]] PinnedProblem request() const;
  /// The same, but a CUTLASS kernel's name stands for wsmodel's own kernel with those knobs.
  [[nodiscard]] PinnedProblem request_to_generate() const;
  /// Throws `InputError` for the flag `key` if `path` is a file that the command reads.
  void protect_inputs(const std::string& key, const std::string& path) const;
};

/// Returns nothing once it has printed help or the version. Throws `InputError`.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

/// The problem that a kernel's name or a file stands for. Throws `InputError`.
Problem problem_named(const std::string& subject);

void run_predict(const Arguments& arguments);
void run_simulate(const Arguments& arguments);
void run_solve(const Arguments& arguments);
void run_cover(const Arguments& arguments);
void run_export(const Arguments& arguments);
void run_generate(const Arguments& arguments);
void run_validate(const Arguments& arguments);
void run_tune(const Arguments& arguments);
void run_cache(const Arguments& arguments);
void run_llm(const Arguments& arguments);
void run_calibrate(const Arguments& arguments);
void run_sweep(const Arguments& arguments);
void run_merge(const Arguments& arguments);
void run_score(const Arguments& arguments);

}  // namespace wsmodel::cli
