#include "api/request.h"

#include <fmt/format.h>

#include "api/coverage.h"
#include "api/residuals.h"
#include "codegen/runtime/gpu.h"
#include "model/conditions.h"
#include "model/text.h"
#include "solver/smt.h"

namespace wsmodel {

Machine machine_for(const Options& options) {
  parse_engine(options.engine);
  const Conditions conditions = {parse_l2(options.l2), parse_regime(options.regime)};
  parse_integer("repetitions", std::to_string(options.repetitions), 0, 1000);
  return under(conditions, load_machine(options.machine.empty() ? "h100" : options.machine));
}

Machine machine_for_this_gpu(const Options& options) {
  Machine machine = machine_for(options);
  if (!options.machine.empty()) return machine;
  try {
    if (const auto name = builtin_machine_for(Gpu::get().name()))
      return under(machine.conditions, load_machine(*name));
  } catch (const MissingResource&) {
    return machine;  // Bad input is reported ahead of a missing GPU.
  }
  return machine;
}

void warn_unless_this_gpu(const Machine& machine, const Options& options) {
  const Gpu& gpu = Gpu::get();
  if (machine.calibration.gpu != gpu.name() || machine.limits.sms != gpu.sms()) {
    warn(options,
         fmt::format(
             "machine {} does not describe this {} with {} SMs; `wsmodel calibrate` makes one that does",
             machine.name, gpu.name(), gpu.sms()));
  }
}

void warn(const Options& options, const std::string& message) {
  if (options.on_warning) options.on_warning(message);
}

void report_progress(const Options& options, const std::string& task, std::size_t done, std::size_t total) {
  if (options.on_progress) options.on_progress(task, done, total);
}

Request::Request(const Problem& problem, const Config& pins, const Machine& machine)
    : family_(find_family(problem.kernel)),
      machine_(machine),
      binding_(bind_settings(family_.pipeline, machine.limits, problem.settings, pins)) {}

Ranking Request::rank(const Query& query, Legality least) const {
  for (const Legality legality : {Legality::Advised, Legality::Generatable, Legality::Hardware}) {
    if (legality > least) break;
    Ranking ranking = rank_configs(subject(), space(legality), query);
    ranking.legality = legality;
    if (!ranking.candidates.empty()) return ranking;
  }
  throw InputError(explain_conflict(space(least)));
}

Space Request::whole_space(Legality legality) const {
  return {family_.pipeline, binding_, std::max(legality, Legality::Generatable), true};
}

std::vector<Values> Request::draw(std::size_t wanted, std::mt19937_64& random, Legality legality,
                                  std::vector<Values> taken) const {
  return whole_space(legality).draw(wanted, random, std::move(taken));
}

Prediction Request::describe(const Values& values, Engine engine, const Estimate& estimate) const {
  const Pipeline& pipeline = family_.pipeline;
  const Demand demand = family_.demand.evaluate(values);
  const double flop = family_.flop(pipeline, values);
  const Deal deal = deal_of(demand);
  double step_flop = 0;
  for (const Demand::RoleDemand& role : demand.roles) step_flop += role.step.flop * demand.density;

  Prediction p;
  p.problem = {pipeline.name, settings_of(pipeline, SymbolKind::Size, values)};
  p.config = settings_of(pipeline, SymbolKind::Knob, values);
  p.machine = machine_.name;
  p.engine = name_of(engine);
  p.l2 = l2_name(machine_.conditions);
  p.regime = regime_name(machine_.conditions);
  p.predicted_us = estimate.time_us;
  p.tflops = flop / estimate.time_us / 1e6;
  p.bound = name_of(estimate.bound);
  p.bound_meaning = meaning_of(estimate.bound);
  p.clock_mhz = estimate.clock_mhz;
  p.smem_bytes = pipeline.value_of("smem_bytes", values);
  p.threads = pipeline.value_of("threads", values);
  p.ctas =
      static_cast<Int>((demand.persistent != 0 ? deal.clusters : deal.dealt()) * cluster_size_of(demand));
  p.waves = (streams_k(demand) ? deal.whole_tiles + deal.shared_tiles : deal.dealt()) /
            static_cast<double>(deal.clusters);
  p.lane_utilization = flop / (total_steps(demand) * step_flop);
  for (const Rule& rule : pipeline.rules) {
    if (rule.source == Rule::Source::Generator && rule.holds.evaluate(values) == 0)
      p.generator_limits.push_back(rule.explain(values));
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
  p.outside_calibration = outside_calibration(machine_, p);
  return p;
}

}  // namespace wsmodel
