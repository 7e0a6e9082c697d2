#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "model/expr/tape.h"
#include "model/pipeline/loops.h"

namespace wsmodel {

/// A run-time symbol, which takes the values from 0 up to `count`.
struct Counter {
  int slot;
  Expr count;
};

/// Sums up values that only the running kernel knows, such as a tile's length or whether a branch is taken.
/// It looks at every value of the counters, or at an even sample if they have too many. Each answer is a
/// symbol in a spare slot, which `run` fills.
class Survey {
 public:
  /// Answers count in parts of this size.
  static constexpr Int unit = 1 << 16;

  enum class Statistic : std::uint8_t { Mean, Most, Deviation };

  /// A statistic over the `outer` counters of a statistic over the `inner` one.
  struct Question {
    Expr value;
    Counter inner;
    Statistic of_inner;
    std::vector<Counter> outer;
    Statistic of_outer;
    /// Whether the outer counter's first values stand for all of them better than a spread does.
    bool starts_typically = false;
    /// If there are any, their total stands for `value`, which then only shows what they read.
    std::vector<NestedSum> sums{};
  };

  explicit Survey(int first_spare_slot) : first_slot_(first_spare_slot) {}

  /// Nothing if no slot is left.
  std::optional<Expr> ask(Question question);

  [[nodiscard]] Survey after(Substitution& substitution) const;
  /// An expression that depends on every size and knob that an answer does.
  [[nodiscard]] Expr inputs() const;

  /// Runs a tape that may read the answers. With `at_least`, a mean from a sample is lowered by its likely
  /// error. Returns whether any answer came from a sample.
  bool run(const Tape& tape, const Values& values, Tape::Registers& registers, bool at_least = false) const;

 private:
  struct Answer {
    Int likely;
    Int least;
  };
  /// A search asks about thousands of configs that differ in nothing that the questions read.
  struct Memory {
    std::mutex mutex;
    std::map<std::vector<Int>, std::vector<Answer>> answers;
  };

  void add(Question question);
  /// `closeness` multiplies the inner counter's points.
  static Answer work_out(const Question& question, Values values, Int closeness = 1);

  int first_slot_;
  std::vector<Question> questions_;
  std::vector<Expr> inputs_;
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
};

/// Whether a step of the main loop works or loads at all, as far as its tile's place decides that.
Expr busy_condition(const Pipeline& pipeline);

}  // namespace wsmodel
