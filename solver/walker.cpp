#include "solver/walker.h"

#include <algorithm>

namespace wsmodel {

Walker::Walker(const Space& space, const std::vector<int>& knobs, const std::vector<int>& earlier)
    : tape_(knobs) {
  std::vector<Expr> waiting;
  for (const Rule* rule : space.rules()) waiting.push_back(space.resolve()(rule->holds));
  possible_ = std::none_of(waiting.begin(), waiting.end(), [](const Expr& holds) { return holds.is(0); });

  SymbolSet set;
  const auto take_ready = [&] {
    Expr all = 1;
    std::erase_if(waiting, [&](const Expr& holds) {
      const bool ready = (holds.symbols() & ~set).none();
      if (ready) all = all && holds;
      return ready;
    });
    return all;
  };
  for (const int slot : earlier) set.set(slot);
  take_ready();
  for (const int slot : knobs) {
    set.set(slot);
    levels_.push_back({slot, &space.domain(slot), tape_.add(take_ready(), levels_.size() + 1)});
  }
}

bool Walker::accepts(std::size_t depth, const Values& values, Tape::Registers& registers) const {
  tape_.run_own(depth + 1, values, registers);
  if (registers[levels_[depth].holds] == 0) return false;
  tape_.run_for_inner(depth + 1, values, registers);
  return true;
}

template <class IsLast>
bool Walker::descend(std::size_t depth, Values& values, Tape::Registers& registers,
                     const IsLast& is_last) const {
  if (depth == levels_.size()) return is_last(values);
  const Level& level = levels_[depth];
  for (std::size_t i = level.domain->size(); i-- > 0;) {
    values[level.slot] = (*level.domain)[i];
    if (accepts(depth, values, registers) && descend(depth + 1, values, registers, is_last)) return true;
  }
  return false;
}

template <class IsLast>
bool Walker::walk(Values& values, const IsLast& is_last) const {
  if (!possible_) return false;
  Tape::Registers registers;
  tape_.run_for_inner(0, values, registers);
  return descend(0, values, registers, is_last);
}

void Walker::for_each(Values values, const std::function<void(const Values&)>& visit) const {
  walk(values, [&](const Values& each) { return visit(each), false; });
}

bool Walker::finds_any(Values values) const {
  return walk(values, [](const Values& /*first*/) { return true; });
}

Values Walker::furthest(Values values) const {
  for (const Level& level : levels_) values[level.slot] = level.domain->front();
  Values best = values;
  std::size_t reached = 0;
  Tape::Registers registers;
  tape_.run_for_inner(0, values, registers);
  const std::function<void(std::size_t)> try_level = [&](std::size_t depth) {
    if (depth == levels_.size()) return;
    for (const Int value : *levels_[depth].domain) {
      values[levels_[depth].slot] = value;
      if (depth >= reached) best = values, reached = depth + 1;
      if (accepts(depth, values, registers)) try_level(depth + 1);
    }
  };
  try_level(0);
  return best;
}

bool Walker::draw(std::mt19937_64& random, Values& values, int tries) const {
  if (!possible_) return false;
  Tape::Registers registers;
  tape_.run_for_inner(0, values, registers);
  for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
    const Level& level = levels_[depth];
    bool is_legal = false;
    for (int tried = 0; tried < tries && !is_legal; ++tried) {
      // The standard's distributions differ between libraries; this is the same everywhere.
      values[level.slot] = (*level.domain)[random() % level.domain->size()];
      is_legal = accepts(depth, values, registers);
    }
    if (!is_legal) return false;
  }
  return true;
}

}  // namespace wsmodel
