#include "solver/space.h"

#include <algorithm>
#include <set>

namespace wsmodel {

Space::Space(const Pipeline& pipeline, const Binding& binding, Legality legality)
    : pipeline_(pipeline), base_(binding.values), given_(binding.given) {
  for (const Rule& rule : pipeline.rules) {
    if (legality == Legality::Generatable || rule.source == Rule::Source::Hardware) rules_.push_back(&rule);
  }
  for (const int slot : pipeline.slots_of(SymbolKind::Knob)) {
    if (given_[slot] || derivation(slot) != nullptr) continue;
    open_.push_back(slot);
    base_[slot] = domain(slot).front();
  }
  derive(base_);
}

const Expr* Space::derivation(int slot) const {
  const std::optional<Expr>& fallback = pipeline_.symbols[slot].fallback;
  return fallback && !given_[slot] ? &*fallback : nullptr;
}

std::vector<int> Space::support(SymbolSet symbols) const {
  for (int slot = static_cast<int>(pipeline_.symbols.size()) - 1; slot >= 0; --slot) {
    if (const Expr* definition = symbols[slot] ? derivation(slot) : nullptr) symbols |= definition->symbols();
  }
  std::vector<int> knobs;
  std::copy_if(open_.begin(), open_.end(), std::back_inserter(knobs),
               [&](int slot) { return symbols[slot]; });
  return knobs;
}

std::size_t Space::count(const std::vector<int>& knobs) const {
  std::size_t combinations = 1;
  for (const int slot : knobs) combinations *= domain(slot).size();
  return combinations;
}

void Space::for_each(const std::vector<int>& knobs, Values values,
                     const std::function<void(const Values&)>& visit) const {
  const std::size_t combinations = count(knobs);
  for (std::size_t index = 0; index < combinations; ++index) {
    std::size_t rest = index;
    for (const int slot : knobs) {
      values[slot] = domain(slot)[rest % domain(slot).size()];
      rest /= domain(slot).size();
    }
    derive(values);
    visit(values);
  }
}

bool Space::is_legal(const Values& values) const {
  return std::all_of(rules_.begin(), rules_.end(),
                     [&](const Rule* rule) { return rule->holds.evaluate(values) != 0; });
}

std::vector<Values> Space::draw(std::size_t wanted, std::mt19937_64& random,
                                std::vector<Values> taken) const {
  std::set<Values> seen(taken.begin(), taken.end());
  taken.clear();
  // By then, the chance that a given config was never drawn is one in 500 million.
  for (std::size_t tries = 20 * count(open_); tries > 0 && taken.size() < wanted; --tries) {
    Values values = base_;
    // The standard's distributions differ between libraries; this is the same everywhere.
    for (const int slot : open_) values[slot] = domain(slot)[random() % domain(slot).size()];
    derive(values);
    if (is_legal(values) && seen.insert(values).second) taken.push_back(values);
  }
  return taken;
}

}  // namespace wsmodel
