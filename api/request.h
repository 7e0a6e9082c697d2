#pragma once

#include "kernels/family.h"
#include "solver/solve.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// Checks the options, and loads their machine.
Machine machine_for(const Options& options);

/// The same for a command that measures. Unless the options name a machine, it is the built-in one that was
/// calibrated on this kind of GPU, if there is a GPU and such a machine.
Machine machine_for_this_gpu(const Options& options);

/// For a command that measures. Throws `MissingResource` without a GPU.
void warn_unless_this_gpu(const Machine& machine, const Options& options);

void warn(const Options& options, const std::string& message);
void report_progress(const Options& options, const std::string& task, std::size_t done, std::size_t total);

/// A problem with its pins, checked and bound to a machine.
class Request {
 public:
  Request(const Problem& problem, const Config& pins, const Machine& machine);

  [[nodiscard]] const Family& family() const { return family_; }
  [[nodiscard]] Subject subject() const { return {family_.pipeline, family_.demand, machine_}; }
  [[nodiscard]] Space space(Legality legality) const { return {family_.pipeline, binding_, legality}; }

  /// Prefers configs that heed the advice, then those that can be generated, and settles for `least`. Throws
  /// `InputError`, which names the conflicting rules, if there is none.
  [[nodiscard]] Ranking rank(const Query& query, Legality least) const;

  /// Configs over every knob, derived ones too. They do not heed advice.
  [[nodiscard]] Space whole_space(Legality legality = Legality::Generatable) const;
  /// Random configs of that space.
  [[nodiscard]] std::vector<Values> draw(std::size_t wanted, std::mt19937_64& random,
                                         Legality legality = Legality::Generatable,
                                         std::vector<Values> taken = {}) const;

  [[nodiscard]] Prediction describe(const Values& values, Engine engine, const Estimate& estimate) const;

 private:
  const Family& family_;
  const Machine& machine_;
  Binding binding_;
};

}  // namespace wsmodel
