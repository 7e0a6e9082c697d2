#include "solver/space.h"

#include <algorithm>
#include <set>

#include "solver/walker.h"

namespace wsmodel {
namespace {

bool applies(const Rule& rule, Legality legality, const SymbolSet& pinned, bool minds_smem) {
  if (rule.source == Rule::Source::Advice)
    return legality == Legality::Advised && (rule.waived_by & pinned).none() &&
           !(rule.costs_smem && minds_smem);
  return rule.source != Rule::Source::Generator || legality != Legality::Hardware;
}

SymbolSet underived_symbols(const Pipeline& pipeline, SymbolSet given, const SymbolSet& opened) {
  for (const int slot : pipeline.slots_of(SymbolKind::Knob)) {
    if (opened[slot] && !pipeline.symbols[slot].domain.empty()) given.set(slot);
  }
  return given;
}

}  // namespace

Space::Space(const Pipeline& pipeline, const Binding& binding, Legality legality, bool opens_derived,
             const Requirements* requirements)
    : pipeline_(pipeline),
      base_(binding.values),
      underived_(underived_symbols(pipeline, binding.given,
                                   opens_derived             ? ~SymbolSet()
                                   : requirements != nullptr ? requirements->opened
                                                             : SymbolSet())),
      resolve_([&pipeline, binding, underived = underived_](int slot) -> std::optional<Expr> {
        if (binding.given[slot]) return binding.values[slot];
        // A survey's answers lie beyond the pipeline's own symbols.
        return underived[slot] || slot >= std::ssize(pipeline.symbols) ? std::nullopt
                                                                       : pipeline.symbols[slot].fallback;
      }) {
  for (const Rule& rule : pipeline.rules) {
    if (applies(rule, legality, binding.given, requirements != nullptr && requirements->minds_smem))
      rules_.push_back(&rule);
  }
  if (requirements != nullptr) {
    for (const Rule& rule : requirements->rules) rules_.push_back(&rule);
  }
  for (const int slot : pipeline.slots_of(SymbolKind::Knob)) {
    if (binding.given[slot] || is_derived(slot)) continue;
    open_.push_back(slot);
    base_[slot] = domain(slot).front();
  }
  base_ = derived(base_);
}

Space Space::for_any_values(const Pipeline& pipeline, const Binding& like, const SymbolSet& free,
                            Legality legality) {
  Space space(pipeline, like, legality);
  space.resolve_ = Substitution([&pipeline, like, free](int slot) -> std::optional<Expr> {
    if (free[slot] || slot >= std::ssize(pipeline.symbols)) return std::nullopt;
    return like.given[slot] ? like.values[slot] : pipeline.symbols[slot].fallback;
  });
  return space;
}

std::vector<int> Space::support(const Expr& expr) const {
  const SymbolSet symbols = resolve_(expr).symbols();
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
  const Walker walker(*this, open_);
  // After 20 tries for each config, the chance that a given one was never drawn is one in 500 million.
  const std::size_t patience = std::min<std::size_t>(20 * count(open_), 20'000'000);
  Values values = base_;
  const auto draw_with = [&](int tries, std::size_t most_misses) {
    for (std::size_t misses = 0; misses < most_misses && taken.size() < wanted; ++misses) {
      if (!walker.draw(random, values, tries)) continue;
      const auto [config, is_new] = seen.insert(derived(values));
      if (!is_new) continue;
      taken.push_back(*config);
      misses = 0;
    }
  };
  draw_with(1, patience);
  // Where legal configs are too rare for uniform draws, each knob is drawn until it fits those before it.
  constexpr int tries = 32;
  if (seen.empty()) draw_with(tries, patience / tries);
  return taken;
}

}  // namespace wsmodel
