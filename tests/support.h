#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>

#include "workflows/request.h"

namespace wsmodel::test {

using testing::AllOf;
using testing::HasSubstr;

inline const Options closed_form = {.engine = "analytic"};

const Machine& h100();
/// A 1 GHz machine on which nothing takes time, for a test to add only the costs that it is about.
Machine ideal_machine(Int sms);

const Family& gemm();
const Family& attention_family();
Problem attention_problem(Int batch, Int heads, Int seq, Int head_dim, const Settings& more = {});
Problem gemm_problem(Int m, Int n, Int k, const Settings& more = {});
Config with(const Config& config, const Config& changes);
/// The closed form's best config with these pins.
Values gemm_values(const Problem& problem, const Config& pins, const Machine& machine = h100());
Values gemm_values(Int m, Int n, Int k, const Config& pins, const Machine& machine = h100());
double gemm_us(Engine engine, const Values& values, const Machine& machine = h100());

/// The name of what a launch refuses these arguments as, or "". With `sizes_only`, what it would even if
/// empty.
std::string refusal_of(const Family& family, const Values& values, const void* arguments,
                       bool sizes_only = false);

/// The message of the `E` that `action` throws.
template <class E>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// A folder that lasts as long as a test.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  std::string write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path folder_;
};

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

Outcome shell(const std::string& command);
/// `environment` is as `env` takes it.
Outcome run_wsmodel(const std::string& arguments, const std::string& environment = "");

/// Builds tests/codegen/stand_in_cuda.c as the driver and CUPTI, and returns the folder for `CUDA_HOME`.
std::string stand_in_toolkit(const Scratch& scratch, const std::string& flags = "");

/// Each returns why a test that needs it must be skipped, or "".
std::string lacks_gpu();
std::string lacks_nvrtc();
std::string lacks_nvcc();

}  // namespace wsmodel::test

#define SKIP_IF(reason) \
  if (const std::string why = (reason); !why.empty()) GTEST_SKIP() << why
