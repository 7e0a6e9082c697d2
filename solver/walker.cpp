#include "solver/walker.h"

#include <algorithm>

namespace wsmodel {

Walker::Walker(const Space& space, const std::vector<int>& knobs, const std::vector<int>& earlier) {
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
    Level& level = levels_.emplace_back(Level{slot, &space.domain(slot)});
    level.holds = level.tape.add(take_ready());
  }
}

bool Walker::Level::accepts(const Values& values) const {
  Tape::Registers registers;
  tape.run(values, registers);
  return registers[holds] != 0;
}

void Walker::for_each(Values values, const std::function<void(const Values&)>& visit) const {
  if (possible_) descend(0, values, visit);
}

void Walker::descend(std::size_t depth, Values& values,
                     const std::function<void(const Values&)>& visit) const {
  if (depth == levels_.size()) return visit(values);
  const Level& level = levels_[depth];
  for (std::size_t i = level.domain->size(); i-- > 0;) {
    values[level.slot] = (*level.domain)[i];
    if (level.accepts(values)) descend(depth + 1, values, visit);
  }
}

bool Walker::draw(std::mt19937_64& random, Values& values) const {
  return possible_ && std::all_of(levels_.begin(), levels_.end(), [&](const Level& level) {
           // The standard's distributions differ between libraries; this is the same everywhere.
           values[level.slot] = (*level.domain)[random() % level.domain->size()];
           return level.accepts(values);
         });
}

}  // namespace wsmodel
