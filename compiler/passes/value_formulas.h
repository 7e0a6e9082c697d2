#pragma once

#include "compiler/passes/slot_tiles.h"

namespace wsmodel::compiler {

/// A program's values as formulas, over the variables and shared tiles that hold some of them so far.
class ValueFormulas {
 public:
  using Indices = std::vector<Formula>;

  ValueFormulas(Kernel& kernel, const std::vector<ValueFacts>& facts, const SlotTiles& slots)
      : k_(kernel), f_(kernel.f), facts_(facts), slots_(slots) {}

  Formula element(ValueId id, Indices at);
  Formula whole(ValueId id) { return element(id, f_.coordinates(value(id).shape.size())); }
  Formula trips_of(const Operation& loop);
  /// Has every formula worked out again, and so checked again, once a value has lost its slot.
  void forget() { elements_.clear(); }

  /// By value: its variable, the shared tile that holds it, and the tile that it is gathered from.
  std::map<ValueId, int> variables, shared, gathered;
  std::map<const Operation*, int> loops;
  /// Of the operation that is being translated.
  int line = 0;

 private:
  [[nodiscard]] const Value& value(ValueId id) const { return k_.program.values[id]; }
  Formula worked_out(ValueId id, const Indices& at);
  Formula moved(Formula start, Formula trips, Formula step);
  /// A loop's counter, or a value that each trip moves by the same amount.
  Formula induction(ValueId id, const Indices& at);
  Formula step_of(const Operation& loop, std::size_t place, const Indices& at);
  /// What a value adds to the carried one, or null if it is not made from that.
  Formula beyond(ValueId id, ValueId carried, const Region& body, const Indices& at);

  Kernel& k_;
  Formulas& f_;
  const std::vector<ValueFacts>& facts_;
  const SlotTiles& slots_;
  std::map<std::pair<ValueId, Indices>, Formula> elements_;
};

}  // namespace wsmodel::compiler
