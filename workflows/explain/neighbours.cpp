#include "workflows/explain/neighbours.h"

#include <algorithm>
#include <set>

namespace wsmodel {
namespace {

constexpr int most_repairs = 3;

/// A knob's other values: those below `value` and those above it, each from the nearest on. Labels have no
/// order, so each is a direction of its own.
std::vector<std::vector<Int>> directions(const Symbol& knob, Int value) {
  std::vector<std::vector<Int>> all(2);
  for (const Int other : knob.domain) {
    if (other == value) continue;
    (knob.labels.empty() ? all[other < value ? 0 : 1] : all.emplace_back()).push_back(other);
  }
  std::sort(all[0].rbegin(), all[0].rend());
  std::sort(all[1].begin(), all[1].end());
  return all;
}

/// The adjacent values, and any from half the value to twice it.
std::vector<Int> moves(const Symbol& knob, Int value) {
  std::vector<Int> targets;
  for (const std::vector<Int>& direction : directions(knob, value)) {
    for (const Int other : direction) {
      if (other == direction.front() || (value <= 2 * other && other <= 2 * value)) targets.push_back(other);
    }
  }
  return targets;
}

}  // namespace

Neighbours::Neighbours(const Space& space) : space_(space) {
  for (const Rule* rule : space.rules()) {
    Condition& condition = conditions_.emplace_back();
    condition.result = condition.tape.add(space.resolve()(rule->holds));
    condition.knobs = space.support(rule->holds);
  }
}

bool Neighbours::Condition::holds(const Values& values) const {
  Tape::Registers registers;
  tape.run(values, registers);
  return registers[result] != 0;
}

/// Mends the first broken rule by each knob that can, and then the next.
void Neighbours::repair(const Values& values, SymbolSet settled, int changes,
                        std::vector<Values>& repaired) const {
  const auto broken = std::find_if(conditions_.begin(), conditions_.end(),
                                   [&](const Condition& condition) { return !condition.holds(values); });
  if (broken == conditions_.end()) return repaired.push_back(space_.derived(values));
  if (changes == 0) return;
  for (const int slot : broken->knobs) {
    if (settled[slot]) continue;
    Values changed = values;
    for (const std::vector<Int>& direction : directions(space_.pipeline().symbols[slot], values[slot])) {
      for (const Int value : direction) {
        changed[slot] = value;
        if (!broken->holds(changed)) continue;
        repair(changed, SymbolSet(settled).set(slot), changes - 1, repaired);
        break;
      }
    }
  }
}

std::vector<Values> Neighbours::of(const Values& config) const {
  std::set<Values> found;
  for (const int slot : space_.open()) {
    Values moved = config;
    for (const Int value : moves(space_.pipeline().symbols[slot], config[slot])) {
      moved[slot] = value;
      std::vector<Values> repaired;
      for (int changes = 0; changes <= most_repairs && repaired.empty(); ++changes)
        repair(moved, SymbolSet().set(slot), changes, repaired);
      found.insert(repaired.begin(), repaired.end());
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace wsmodel
