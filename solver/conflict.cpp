#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "base/text.h"
#include "model/expr/tape.h"
#include "solver/encoder.h"
#include "solver/smt.h"
#include "solver/smtlib.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

/// A space's rules, each behind a switch. Z3 gets a rule only once one of its answers breaks it, because
/// some rules take it seconds to read, and a conflict needs few.
class RuleSet {
 public:
  explicit RuleSet(const Space& space) : space_(space), encoder_(space) {}

  /// A config that meets all of `rules` but `waived`, with the switch `also` on.
  std::optional<Values> meet(std::vector<std::size_t> rules, std::size_t waived,
                             const std::optional<z3::expr>& also = {}) {
    std::erase(rules, waived);
    for (;;) {
      z3::expr_vector assumed(encoder_.context());
      if (also) assumed.push_back(*also);
      for (const std::size_t rule : rules) {
        if (switches_.contains(rule)) assumed.push_back(switches_.at(rule));
      }
      const z3::check_result answer = encoder_.solver().check(assumed);
      if (answer == z3::unsat) return std::nullopt;
      if (answer == z3::unknown)
        throw InputError("no legal config, and Z3 cannot tell why: " + encoder_.solver().reason_unknown());
      const Values config = space_.derived(encoder_.config());
      const auto broken = std::ranges::find_if(rules, [&](std::size_t rule) {
        return !switches_.contains(rule) && space_.rules()[rule]->holds.evaluate(config) == 0;
      });
      if (broken == rules.end()) return config;
      encode(*broken);
    }
  }

  /// Of the configs that meet the other `rules`, the one in which `used <= available` comes closest to
  /// holding, so that the figures in its explanation are the ones that the user has to beat.
  Values closest_miss(const std::vector<std::size_t>& rules, std::size_t missed) {
    Values closest = meet(rules, missed).value_or(space_.base());
    const Expr& holds = space_.rules()[missed]->holds;
    if (holds.op() != Op::LessEqual && holds.op() != Op::Less) return closest;
    const Expr excess = holds.operands()[0] - holds.operands()[1];
    const z3::expr term = encoder_.number(excess);
    // Z3 finds a closer config far sooner than it proves that there is none, which bisection would often ask.
    const z3::expr searching = encoder_.context().bool_const(fmt::format("closer{}", missed).c_str());
    for (;;) {
      const Int least = excess.evaluate(closest);
      encoder_.solver().add(z3::implies(searching, term < encoder_.context().real_val(least)));
      const std::optional<Values> closer = meet(rules, missed, searching);
      if (!closer || excess.evaluate(*closer) >= least) return closest;
      closest = *closer;
    }
  }

  /// With every switch on.
  std::string as_smt2() {
    for (std::size_t rule = 0; rule < space_.rules().size(); ++rule) encode(rule);
    for (const auto& [rule, own] : switches_) encoder_.solver().add(own);
    return "; Is there a config that meets every rule?\n" + as_smtlib(encoder_.solver());
  }

 private:
  void encode(std::size_t index) {
    const Rule& rule = *space_.rules()[index];
    const z3::expr own = encoder_.context().bool_const(fmt::format("rule{} {}", index, rule.name).c_str());
    encoder_.solver().add(z3::implies(own, encoder_.condition(rule.holds)));
    switches_.emplace(index, own);
  }

  const Space& space_;
  Encoder encoder_;
  std::map<std::size_t, z3::expr> switches_;
};

std::string reason(const Rule& rule, const Values& values) {
  if (rule.source == Rule::Source::User) return fmt::format("{} ({})", rule.explain(values), rule.name);
  const char* source = rule.source == Rule::Source::Generator ? ", a limit of the generator" : "";
  return fmt::format("{} (rule {}{})", rule.explain(values), rule.name, source);
}

/// Ends an explanation with the knobs on which its rules depend.
std::string hint_on(const Space& space, const Expr& involved) {
  std::vector<std::string> tried;
  for (const int slot : space.support(involved)) tried.push_back(space.pipeline().symbols[slot].name);
  return tried.empty() ? ""
                       : ". No searched value of " + one_of(tried) + " helps, but a pin may go beyond them";
}

/// If a limit is passed whatever the knobs are, the config that comes closest. Z3 can be very slow to prove
/// that of a product of many knobs, which a count through them shows at once.
std::optional<Values> closest_to_unreachable(const Space& space, const Rule& limit) {
  constexpr std::size_t most_configs = 1 << 22;
  const std::vector<int> knobs = space.support(limit.holds);
  if (limit.holds.op() != Op::LessEqual || space.count(knobs) > most_configs) return std::nullopt;
  Tape tape;
  const Tape::Register excess =
      tape.add(space.resolve()(limit.holds.operands()[0] - limit.holds.operands()[1]));
  Tape::Registers registers;
  Int least = std::numeric_limits<Int>::max();
  Values closest{};
  space.for_each(knobs, space.base(), [&](const Values& values) {
    if (least <= 0) return;
    tape.run(values, registers);
    if (registers[excess] < least) least = registers[excess], closest = values;
  });
  return least > 0 ? std::optional(space.derived(closest)) : std::nullopt;
}

}  // namespace

std::string explain_refusal(const Rule& rule, const Values& values) {
  return "no legal config: " + reason(rule, values);
}

std::string explain_conflict(const Space& space, std::string* smt2) {
  if (smt2 != nullptr) *smt2 = RuleSet(space).as_smt2();
  for (const Rule* rule : space.rules()) {
    if (space.resolve()(rule->holds).is(0)) return explain_refusal(*rule, space.base());
  }
  for (auto rule = space.rules().rbegin(); rule != space.rules().rend(); ++rule) {
    if (const std::optional<Values> closest = closest_to_unreachable(space, **rule))
      return explain_refusal(**rule, *closest) + hint_on(space, (*rule)->holds);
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
    const Rule& rule = *space.rules()[index];
    involved = involved && rule.holds;
    const std::string number = core.size() > 1 ? fmt::format("({}) ", reasons.size() + 1) : "";
    reasons.push_back(number + reason(rule, rules.closest_miss(core, index)));
  }
  const std::string lead =
      core.size() > 1
          ? fmt::format("{} conditions conflict, and each fails where the rest are met: ", core.size())
          : "";
  return fmt::format("no legal config: {}{}{}", lead, fmt::join(reasons, "; "), hint_on(space, involved));
}

}  // namespace wsmodel
