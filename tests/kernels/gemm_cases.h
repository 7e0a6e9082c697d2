#pragma once

#include <vector>

#include "tests/support.h"

// Inputs on which GEMM kernels are known to go wrong. The host runs each through the protocol checker, and a
// GPU checks every element.

namespace wsmodel::test {

struct GemmCase {
  std::string kind;
  Problem problem;
  std::vector<Config> pins;

  /// The closed form's best config under each set of pins.
  [[nodiscard]] std::vector<Values> configs() const;
};

const std::vector<GemmCase>& gemm_cases();

}  // namespace wsmodel::test
