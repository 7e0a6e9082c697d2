#include "workflows/request.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "calibrate/score/coverage.h"
#include "calibrate/score/residuals.h"
#include "formats/families.h"
#include "model/cost/floor.h"
#include "model/expr/formula.h"
#include "model/machine/conditions.h"
#include "sim/protocol/protocol.h"
#include "solver/smt.h"
#include "solver/walker.h"

namespace wsmodel {

namespace {

Expr parse_condition(const std::string& text, const Pipeline& pipeline) {
  Expr holds;
  try {
    holds = parse_formula(text, pipeline);
  } catch (const InputError& error) {
    throw InputError("require", error.reason());
  }
  if ((holds.symbols() & pipeline.runtime_symbols()).any())
    throw InputError("require", quote(text) + " names a value that changes while the kernel runs");
  return holds;
}

/// The symbols that stand in it by their own names, and not behind a definition's.
SymbolSet named_outright(const Expr& expr) {
  if (expr.op() == Op::Symbol) return expr.symbols();
  SymbolSet named;
  if (expr.op() == Op::Named) return named;
  for (const Expr& operand : expr.operands()) named |= named_outright(operand);
  return named;
}

/// A whole config keeps its meaning, so then there are none.
SymbolSet searched_for_the_problem(const Pipeline& pipeline, const Binding& binding) {
  SymbolSet searched;
  bool is_whole = true;
  for (const int slot : pipeline.slots_of(SymbolKind::Knob)) {
    const Symbol& knob = pipeline.symbols[slot];
    is_whole &= binding.given[slot] || knob.fallback;
    if (knob.searched_if && knob.searched_if->evaluate(binding.values) != 0) searched.set(slot);
  }
  return is_whole || (searched & binding.given).any() ? SymbolSet() : searched;
}

}  // namespace

void check_engine(const Family& family, Engine engine) {
  if (engine == Engine::Paper && family.is_from_file())
    throw InputError("engine",
                     "paper models only the built-in kernels; a pipeline file takes sim, ode or analytic");
}

void check_generatable(const Family& family) {
  if (family.draft != nullptr) return;
  throw InputError(family.pipeline.name +
                   " names no family, whose device functions its steps would call, so it cannot be "
                   "generated; `wsmodel export` writes a pipeline that can");
}

Request::Request(const Problem& problem, const Config& pins, const Machine& machine)
    : Request(family_of(problem.kernel), problem.settings, pins, machine) {}

Request::Request(const Family& family, const Settings& settings, const Config& pins, const Machine& machine)
    : family_(family),
      machine_(machine),
      binding_(bind_settings(family.pipeline, machine.limits, settings, pins)) {}

void Request::require(const std::vector<std::string>& conditions, bool minds_smem) {
  const Pipeline& pipeline = family_.pipeline;
  const SymbolSet of_smem = pipeline.lookup("smem_bytes")->symbols();
  SymbolSet involved = minds_smem ? of_smem : SymbolSet();
  for (const std::string& text : conditions) {
    const Expr holds = parse_condition(text, pipeline);
    requirements_.rules.push_back(requirement(text, holds));
    requirements_.opened |= named_outright(holds);
    involved |= holds.symbols();
  }
  requirements_.minds_smem = (of_smem & ~involved).none();
  for (const int slot : pipeline.slots_of(SymbolKind::Knob)) {
    if (involved[slot] && pipeline.symbols[slot].yields) requirements_.opened.set(slot);
  }
}

Request Request::with_settings(const Settings& changes) const {
  Request changed = *this;
  for (const auto& [name, value] : changes) {
    const int slot = *family_.pipeline.find(name);
    changed.binding_.values[slot] = parse_setting(family_.pipeline.symbols[slot], to_string(value));
  }
  return changed;
}

Request Request::unpinned() const {
  Request open = *this;
  for (const int slot : family_.pipeline.slots_of(SymbolKind::Knob)) {
    const Symbol& knob = family_.pipeline.symbols[slot];
    if ((knob.domain.size() > 1 || knob.fallback) && !knob.is_fixed) open.binding_.given.reset(slot);
  }
  return open;
}

Requirements Request::searched_requirements() const {
  Requirements widened = requirements_;
  widened.opened |= searched_for_the_problem(family_.pipeline, binding_);
  return widened;
}

Ranking Request::rank(const Query& query, Legality least) const {
  check_engine(family_, query.engine);
  const Requirements widened = searched_requirements();
  for (const Legality legality : {Legality::Advised, Legality::Generatable, Legality::Hardware}) {
    if (legality > least) break;
    const Space configs(family_.pipeline, binding_, legality, false, &widened);
    // A search would price every cell before it found that.
    if (!requirements_.rules.empty() && !Walker(configs, configs.open()).finds_any(configs.base())) continue;
    Ranking ranking = rank_configs(subject(), configs, query);
    ranking.legality = legality;
    if (!ranking.candidates.empty()) return ranking;
  }
  throw InputError(explain_conflict(space(least), query.smt2));
}

void Request::vouch_for(const Ranking& ranking, const Options& options) const {
  if (!family_.is_from_file()) return;
  if (ranking.faulty > 0)
    warn(options, fmt::format("passed over {} configs that have a fault, such as {}", ranking.faulty,
                              ranking.first_fault));
  for (const std::string& note : sim::protocol_notes(family_.pipeline, ranking.candidates.front().values))
    warn(options, note);
}

Ranked Request::pick(const Options& options, Legality least) const {
  const Ranking ranking = rank({parse_engine(options.engine)}, least);
  vouch_for(ranking, options);
  return ranking.candidates.front();
}

double Request::useful_flop(const Demand& demand, const Values& values) const {
  if (family_.flop != nullptr) return family_.flop(family_.pipeline, values);
  if (const std::optional<Expr> stated = family_.pipeline.lookup("flop"))
    return static_cast<double>(stated->evaluate(values));
  return issued_flop(demand) * filled_share(demand);
}

Space Request::whole_space(Legality legality) const {
  return {family_.pipeline, binding_, std::max(legality, Legality::Generatable), true, &requirements_};
}

std::vector<Values> Request::draw(std::size_t wanted, std::mt19937_64& random, Legality legality,
                                  std::vector<Values> taken) const {
  return whole_space(legality).draw(wanted, random, std::move(taken));
}

Prediction Request::describe(const Values& values, Engine engine, const Estimate& estimate) const {
  const Pipeline& pipeline = family_.pipeline;
  const Demand demand = family_.demand.evaluate(values);
  const double flop = useful_flop(demand, values);
  const SplitKPlan split_plan = split_plan_of(demand);
  const Floor floor = physical_floor(family_.pipeline, family_.demand, values, demand, machine_, flop);

  Prediction p;
  p.problem = {pipeline.name, settings_of(pipeline, SymbolKind::Size, values)};
  p.config = settings_of(pipeline, SymbolKind::Knob, values);
  p.machine = machine_.name;
  p.engine = name_of(engine);
  p.l2 = l2_name(machine_.conditions);
  p.regime = regime_name(machine_.conditions);
  p.predicted_us = estimate.time_us;
  p.tflops = flop / estimate.time_us / 1e6;
  p.gb_per_s = floor.operand_bytes / estimate.time_us / 1e3;
  p.bound = name_of(estimate.bound);
  p.bound_meaning = meaning_of(estimate.bound);
  p.clock_mhz = estimate.clock_mhz;
  p.smem_bytes = pipeline.value_of("smem_bytes", values);
  p.threads = pipeline.value_of("threads", values);
  p.ctas = static_cast<Int>((demand.persistent != 0 ? split_plan.clusters : split_plan.dealt()) *
                            cluster_size_of(demand));
  p.waves = (streams_k(demand) ? split_plan.whole_tiles + split_plan.shared_tiles : split_plan.dealt()) /
            static_cast<double>(split_plan.clusters);
  p.active_lane_share = active_lane_share(demand);
  p.lane_utilization =
      issued_flop(demand) > 0 ? floor.flop / issued_flop(demand) : filled_share(demand) * p.active_lane_share;
  p.floor_us = floor.us;
  p.floor_bound = name_of(floor.bound);
  p.math_wait_us = math_wait_us(demand, machine_);
  for (int phase = 0; phase < phase_count && engine != Engine::Paper; ++phase)
    p.breakdown_us.emplace_back(name_of(static_cast<Phase>(phase)), estimate.phases_us[phase]);
  for (const Rule& rule : pipeline.rules) {
    if (rule.source != Rule::Source::Generator || rule.holds.evaluate(values) != 0) continue;
    const std::string limit = rule.explain(values);
    if (std::count(p.generator_limits.begin(), p.generator_limits.end(), limit) == 0)
      p.generator_limits.push_back(limit);
  }
  for (std::size_t slot = builtin::SlotCount; slot < pipeline.symbols.size(); ++slot) {
    const Symbol& symbol = pipeline.symbols[slot];
    if (goes_without_saying(symbol, values[slot], values)) p.usual_settings.push_back(symbol.name);
  }
  if (const auto interval =
          interval_of(machine_.residuals, engine, group_of(demand, machine_.conditions), estimate.time_us)) {
    p.low_us = interval->low_us;
    p.high_us = interval->high_us;
  }
  p.outside_calibration = outside_calibration(machine_, family_, p);
  return p;
}

}  // namespace wsmodel
