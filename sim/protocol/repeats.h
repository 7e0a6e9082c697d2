#pragma once

#include <optional>
#include <vector>

#include "model/expr/expr.h"

namespace wsmodel::sim {

/// Finds where a run repeats itself, by Brent's method: it compares with a mark, which it moves up at
/// doubling intervals. The places where skips land may repeat too, so each level has another above it.
template <class Mark>
class RepeatFinder {
 public:
  /// The first mark comes so many visits after the start, or after a skip.
  explicit RepeatFinder(Int settling) : settling_(settling) {}

  /// `skip` returns whether the run has come back to a mark's state, and has skipped ahead.
  template <class TakeMark, class Skip>
  void visit(const TakeMark& take_mark, const Skip& skip) {
    for (std::size_t depth = 0;; ++depth) {
      const Int first_window = depth == 0 ? settling_ : 1;
      if (depth == levels_.size()) levels_.push_back({first_window});
      Level& level = levels_[depth];
      if (level.mark && skip(*level.mark)) {
        level = {first_window};
        continue;
      }
      if (++level.age >= level.window)
        level = {level.mark ? 2 * level.window : (first_window + 1) / 2, 0, take_mark()};
      return;
    }
  }

 private:
  struct Level {
    Int window;
    Int age = 0;
    std::optional<Mark> mark{};
  };

  Int settling_;
  std::vector<Level> levels_;
};

/// Bounds a check's work. It counts what about takes a nanosecond, and not time, so verdicts do not depend on
/// the computer.
class Effort {
 public:
  struct Spent : std::exception {};

  explicit Effort(Int most) : left_(most), granted_(most) {}

  /// Throws `Spent`.
  void spend(Int amount) {
    if ((left_ -= amount) < 0) throw Spent();
  }
  void add(Int amount) { left_ += amount, granted_ += amount; }
  [[nodiscard]] Int spent() const { return granted_ - left_; }

 private:
  Int left_;
  Int granted_;
};

}  // namespace wsmodel::sim
