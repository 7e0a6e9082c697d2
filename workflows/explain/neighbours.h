#pragma once

#include <vector>

#include "model/expr/tape.h"
#include "solver/space.h"

namespace wsmodel {

/// The legal configs one move away from another. A move sets one knob to a nearby or another value, and
/// changes as few of the others, and by as little, as the rules demand.
class Neighbours {
 public:
  explicit Neighbours(const Space& space);

  /// Distinct, and in a fixed order.
  [[nodiscard]] std::vector<Values> of(const Values& config) const;

 private:
  struct Condition {
    Tape tape{};
    Tape::Register result = 0;
    std::vector<int> knobs{};

    [[nodiscard]] bool holds(const Values& values) const;
  };
  void repair(const Values& values, SymbolSet settled, int changes, std::vector<Values>& repaired) const;

  const Space& space_;
  std::vector<Condition> conditions_;
};

}  // namespace wsmodel
