#include "solver/few_open_knobs.h"

#include "solver/keepers.h"
#include "solver/smt.h"

namespace wsmodel {
namespace {

bool has_few_open_knobs(const Pipeline& pipeline, const Binding& like, Engine engine) {
  constexpr std::size_t most_combinations = 4'096;
  // A file's configs each need the protocol check, and the finer engines a short list.
  if (!pipeline.file.empty()) return false;
  const Space space(pipeline, like, Legality::Hardware);
  return space.count(space.open()) <=
         (engine == Engine::Sim || engine == Engine::Ode ? 1 : most_combinations);
}

}  // namespace

const FewOpenKnobs* QuickWays::find(const Subject& subject, const Binding& like, const SymbolSet& steady) {
  // Labels, and sizes at their defaults, seldom vary, and folding them in removes most of each expression.
  const Pipeline& pipeline = subject.pipeline;
  SymbolSet free;
  Values kind{};
  for (std::size_t slot = 0; slot < pipeline.symbols.size(); ++slot) {
    if (!like.given[slot]) continue;
    const Symbol& symbol = pipeline.symbols[slot];
    const bool is_folded =
        steady[slot] || !symbol.labels.empty() ||
        (symbol.kind == SymbolKind::Size && symbol.fallback && symbol.fallback->is(like.values[slot]));
    free[slot] = !is_folded;
    kind[slot] = is_folded ? 1 + like.values[slot] : -1;
  }
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = known_[&pipeline].try_emplace(kind);
  if (is_new && has_few_open_knobs(pipeline, like, engine_))
    entry->second = std::make_unique<FewOpenKnobs>(subject, like, free, engine_);
  return entry->second.get();
}

FewOpenKnobs::FewOpenKnobs(const Subject& subject, const Binding& like, const SymbolSet& free, Engine engine)
    : engine_(engine),
      hardware_(Space::for_any_values(subject.pipeline, like, free, Legality::Hardware)),
      demand_(subject.demand.after(hardware_.resolve())) {
  const Pipeline& pipeline = subject.pipeline;
  std::vector<int> given;
  for (int slot = 0; slot < std::ssize(pipeline.symbols); ++slot) {
    if (like.given[slot]) given.push_back(slot);
    if (!like.given[slot] && hardware_.is_derived(slot))
      derived_.emplace_back(slot, derived_tape_.add(hardware_.resolve()(*pipeline.symbols[slot].fallback)));
  }
  for (const Rule* rule : hardware_.rules())
    rules_.push_back(rule_tape_.add(hardware_.resolve()(rule->holds)));
  for (const Legality legality : {Legality::Advised, Legality::Generatable, Legality::Hardware}) {
    if (hardware_.open().empty() && legality != Legality::Hardware) continue;
    const Space space = Space::for_any_values(pipeline, like, free, legality);
    Expr possible = 1;
    for (const Rule* rule : space.rules()) {
      if (space.support(rule->holds).empty()) possible = possible && space.resolve()(rule->holds);
    }
    levels_.push_back({Walker(space, space.open(), given), given_tape_.add(possible)});
  }
}

void FewOpenKnobs::derive(Values& values) const {
  Tape::Registers registers;
  derived_tape_.run(values, registers);
  for (const auto& [slot, place] : derived_) values[slot] = registers[place];
}

std::optional<FewOpenKnobs::Pick> FewOpenKnobs::best_of(const Walker& walker, const Subject& subject,
                                                        const Values& values) const {
  std::optional<Pick> best;
  const auto scored = [&](const Pick& pick) {
    Scored score = {pick.values, pick.estimate.time_us, pick.estimate.time_us, 0, {}};
    for (const auto& each : derived_) score.values[each.first] = 0;
    Demand::each_resource(pick.demand, [&](double resource) { score.resources.push_back(resource); });
    return score;
  };
  walker.for_each(values, [&](const Values& open) {
    Pick pick = {open};
    derive(pick.values);
    pick.demand = subject.demand.evaluate(pick.values);
    pick.estimate = estimate(engine_, subject, pick.values, pick.demand);
    if (!best || pick.estimate.time_us < best->estimate.time_us ||
        (pick.estimate.time_us == best->estimate.time_us && scored(pick).beats(scored(*best))))
      best = std::move(pick);
  });
  return best;
}

FewOpenKnobs::Pick FewOpenKnobs::pick(const Machine& machine, const Values& values) const {
  const Subject subject = {hardware_.pipeline(), demand_, machine};
  Tape::Registers registers;
  given_tape_.run(values, registers);
  for (const Level& level : levels_) {
    if (registers[level.is_possible] == 0) continue;
    if (std::optional<Pick> best = best_of(level.walker, subject, values)) return std::move(*best);
  }
  Pick refused = {levels_.back().walker.furthest(values)};
  derive(refused.values);
  rule_tape_.run(refused.values, registers);
  for (std::size_t i = 0; i < rules_.size() && refused.refusal.empty(); ++i) {
    if (registers[rules_[i]] == 0) refused.refusal = explain_refusal(*hardware_.rules()[i], refused.values);
  }
  return refused;
}

}  // namespace wsmodel
