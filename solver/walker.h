#pragma once

#include <functional>
#include <random>
#include <vector>

#include "model/expr/tape.h"
#include "solver/space.h"

namespace wsmodel {

/// Sets some open knobs one after another, and checks each rule as soon as it has all of its knobs. It
/// leaves derived knobs stale.
class Walker {
 public:
  /// The `earlier` knobs are set already, and the rules over them alone are taken to hold.
  Walker(const Space& space, const std::vector<int>& knobs, const std::vector<int>& earlier = {});

  /// Visits each combination that breaks no rule, from the largest values down.
  void for_each(Values values, const std::function<void(const Values&)>& visit) const;
  /// Whether there is such a combination.
  [[nodiscard]] bool finds_any(Values values) const;
  /// Where there is none: a combination that comes as far as any before it breaks a rule.
  [[nodiscard]] Values furthest(Values values) const;
  /// Draws each knob up to `tries` times, and returns whether that broke no rule. One try is uniform.
  bool draw(std::mt19937_64& random, Values& values, int tries) const;

 private:
  struct Level {
    int slot;
    const std::vector<Int>* domain;
    Tape::Register holds;
  };
  /// Whether the level's rules hold. If they do, it readies the registers for the next level.
  bool accepts(std::size_t depth, const Values& values, Tape::Registers& registers) const;
  /// Stops, and returns true, as soon as `is_last` does.
  template <class IsLast>
  bool descend(std::size_t depth, Values& values, Tape::Registers& registers, const IsLast& is_last) const;
  template <class IsLast>
  bool walk(Values& values, const IsLast& is_last) const;

  Tape tape_;
  std::vector<Level> levels_;
  /// Whether the rules that need no open knob hold.
  bool possible_ = true;
};

}  // namespace wsmodel
