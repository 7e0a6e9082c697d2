#pragma once

#include <set>

#include "model/expr/tape.h"
#include "solver/selection.h"
#include "workflows/request.h"

namespace wsmodel {

/// Candidate kernels, each priced by the closed form on every shape. A kernel is a config with all that is
/// compiled in: its derived knobs, and the settings that are no run-time arguments.
class KernelPool {
 public:
  KernelPool(const std::vector<Request>& shapes, std::vector<double> weights, Engine engine);

  /// Adds those that are new, and sound.
  void add(const std::vector<Values>& configs);

  /// The shape as this kernel runs it, if it can.
  [[nodiscard]] std::optional<Values> serving(const Values& kernel, std::size_t shape) const;

  [[nodiscard]] const std::vector<Values>& kernels() const { return kernels_; }
  /// Unweighted.
  [[nodiscard]] const CostTable& times_us() const { return times_us_; }
  [[nodiscard]] CostTable weighted_us() const;

 private:
  /// What is compiled in, and last, whether the config is legal.
  [[nodiscard]] std::vector<Int> identity(const Values& values) const;
  [[nodiscard]] std::optional<Values> serving(const Values& kernel, const std::vector<Int>& own,
                                              std::size_t shape) const;

  const Family& family_;
  const Machine& machine_;
  Engine engine_;
  std::vector<Values> shapes_;
  std::vector<double> weights_;
  std::vector<int> knobs_;
  Tape tape_;
  std::vector<Tape::Register> constants_;
  std::set<std::vector<Int>> seen_;
  std::vector<Values> kernels_;
  CostTable times_us_;
};

}  // namespace wsmodel
