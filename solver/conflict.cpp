#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "model/text.h"
#include "solver/encoder.h"
#include "solver/smt.h"
#include "solver/smtlib.h"

namespace wsmodel {
namespace {

/// A space's rules, each behind a switch.
class RuleSet {
 public:
  explicit RuleSet(const Space& space) : space_(space), encoder_(space) {
    for (const Rule* rule : space.rules()) {
      switches_.push_back(
          encoder_.context().bool_const(fmt::format("rule{} {}", switches_.size(), rule->name).c_str()));
      encoder_.solver().add(z3::implies(switches_.back(), encoder_.condition(rule->holds)));
    }
  }

  /// A config that meets all of `rules` but `waived`.
  std::optional<Values> meet(const std::vector<std::size_t>& rules, std::size_t waived) {
    z3::expr_vector assumed(encoder_.context());
    for (const std::size_t rule : rules) {
      if (rule != waived) assumed.push_back(switches_[rule]);
    }
    if (encoder_.solver().check(assumed) != z3::sat) return std::nullopt;
    return space_.derived(encoder_.config());
  }

  /// With every switch on.
  std::string as_smt2() {
    for (const z3::expr& each : switches_) encoder_.solver().add(each);
    return "; Is there a config that meets every rule?\n" + as_smtlib(encoder_.solver());
  }

 private:
  const Space& space_;
  Encoder encoder_;
  std::vector<z3::expr> switches_;
};

/// Moves each open knob in turn to where a rule `used <= available` comes closest to holding, so that the
/// figures in its explanation are the ones that the user has to beat.
Values closest_miss(const Space& space, const Rule& rule, const std::vector<const Rule*>& kept,
                    Values values) {
  if (rule.holds.op() != Op::LessEqual && rule.holds.op() != Op::Less) return values;
  const Expr excess = rule.holds.operands()[0] - rule.holds.operands()[1];
  for (const int slot : space.open()) {
    space.for_each({slot}, values, [&](const Values& stale) {
      const Values moved = space.derived(stale);
      const bool allowed = std::all_of(kept.begin(), kept.end(),
                                       [&](const Rule* other) { return other->holds.evaluate(moved) != 0; });
      if (allowed && excess.evaluate(moved) < excess.evaluate(values)) values = moved;
    });
  }
  return values;
}

std::string reason(const Rule& rule, const Values& values) {
  if (rule.source == Rule::Source::User) return fmt::format("{} ({})", rule.explain(values), rule.name);
  const char* source = rule.source == Rule::Source::Generator ? ", a limit of the generator" : "";
  return fmt::format("{} (rule {}{})", rule.explain(values), rule.name, source);
}

}  // namespace

bool is_satisfiable(const Space& space) {
  Encoder encoder(space);
  for (const Rule* rule : space.rules()) encoder.solver().add(encoder.condition(rule->holds));
  return encoder.solver().check() != z3::unsat;
}

std::string explain_conflict(const Space& space, std::string* smt2) {
  if (smt2 != nullptr) *smt2 = RuleSet(space).as_smt2();
  for (const Rule* rule : space.rules()) {
    if (space.resolve()(rule->holds).is(0)) return "no legal config: " + reason(*rule, space.base());
  }
  RuleSet rules(space);
  std::vector<std::size_t> all(space.rules().size());
  std::iota(all.begin(), all.end(), 0);

  // Dropping the earlier rules first keeps a conflict in the resources, which says the most.
  std::vector<std::size_t> core = all;
  for (const std::size_t rule : all) {
    if (!rules.meet(core, rule)) std::erase(core, rule);
  }

  std::vector<std::string> reasons;
  Expr involved = 1;
  for (const std::size_t index : core) {
    std::vector<const Rule*> kept;
    for (const std::size_t other : core) {
      if (other != index) kept.push_back(space.rules()[other]);
    }
    const Rule& rule = *space.rules()[index];
    involved = involved && rule.holds;
    const Values witness = closest_miss(space, rule, kept, rules.meet(core, index).value_or(space.base()));
    reasons.push_back(reason(rule, witness));
  }
  std::vector<std::string> tried;
  for (const int slot : space.support(involved)) tried.push_back(space.pipeline().symbols[slot].name);
  const std::string hint =
      tried.empty() ? "" : "No searched value of " + one_of(tried) + " helps, but a pin may go beyond them";
  if (reasons.size() == 1) return "no legal config: " + reasons[0] + (hint.empty() ? "" : ". " + hint);
  return fmt::format(
      "no legal config: these {} conditions conflict. Each fails where the rest are met:\n  - {}{}",
      reasons.size(), fmt::join(reasons, "\n  - "), hint.empty() ? "" : "\n" + hint);
}

}  // namespace wsmodel
