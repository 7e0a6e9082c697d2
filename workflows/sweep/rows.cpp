#include "workflows/sweep/rows.h"

#include <bit>

#include "base/parallel.h"
#include "sim/protocol/protocol.h"

namespace wsmodel {
namespace {

Subject subject_of(const SweepPoint& point) {
  return {point.family->pipeline, point.family->demand, point.on->machine};
}

/// SplitMix64's finalizer. Unlike `std::hash`, it is the same on every computer that runs a shard.
std::uint64_t mixed(std::uint64_t mark, std::uint64_t word) {
  mark += word + 0x9E3779B97F4A7C15U;
  mark = (mark ^ mark >> 30) * 0xBF58476D1CE4E5B9U;
  mark = (mark ^ mark >> 27) * 0x94D049BB133111EBU;
  return mark ^ mark >> 31;
}

std::uint64_t mark_of(const Pipeline& pipeline, SymbolKind kind, const Values& values) {
  std::uint64_t mark = 0;
  for (std::size_t slot = builtin::SlotCount; slot < pipeline.symbols.size(); ++slot) {
    if (pipeline.symbols[slot].kind == kind) mark = mixed(mark, values[slot]);
  }
  return mark;
}

}  // namespace

std::mt19937_64 generator_for(std::uint64_t seed, const Pipeline& pipeline, const Values& values) {
  std::vector<Int> words = {static_cast<Int>(seed), static_cast<Int>(seed >> 32)};
  for (const int slot : pipeline.slots_of(SymbolKind::Size)) words.push_back(values[slot]);
  std::seed_seq sequence(words.begin(), words.end());
  return std::mt19937_64(sequence);
}

std::uint64_t problem_mark(const SweepPoint& point) {
  const Machine& machine = point.on->machine;
  std::uint64_t mark = mark_of(point.family->pipeline, SymbolKind::Size, point.binding.values);
  for (const bool flag : {machine.conditions.warm_l2, machine.conditions.sustained, point.baseline})
    mark = mixed(mark, flag ? 1 : 0);
  const auto add_text = [&](const std::string& text) {
    for (const unsigned char letter : text) mark = mixed(mark, letter);
  };
  add_text(point.family->pipeline.name);
  add_text(machine.name);
  for (const auto& [name, value] : point.on->values)
    add_text(name), mark = mixed(mark, std::bit_cast<std::uint64_t>(value));
  return mixed(mark, point.on->index);
}

std::uint64_t config_mark(const SweepPoint& point, const Values& values) {
  return mark_of(point.family->pipeline, SymbolKind::Knob, values);
}

const FewOpenKnobs* RowPicker::quick_way(const SweepPoint& point) {
  if (least_ != Legality::Hardware || point.choice->best > 1 || point.choice->random > 0) return nullptr;
  return quick_ways_.find(subject_of(point), point.binding, point.choice->steady);
}

bool RowPicker::is_quick(const SweepPoint& point) {
  return engine_ != Engine::Sim && quick_way(point) != nullptr;
}

SweepRow RowPicker::predicted(const SweepPoint& point, const Values& values, Origin origin,
                              const Estimate& estimate, const Demand& demand) const {
  const Machine& machine = point.on->machine;
  const ResidualGroup group = group_of(demand, machine.conditions);
  return {{values, ~SymbolSet()},
          origin,
          0,
          estimate,
          interval_of(machine.residuals, engine_, group, estimate.time_us)};
}

SweepRow RowPicker::row_of(const SweepPoint& point, const Values& values, Origin origin) const {
  try {
    if (point.family->is_from_file()) sim::require_sound(point.family->pipeline, values);
    const Demand demand = point.family->demand.evaluate(values);
    return predicted(point, values, origin, estimate(engine_, subject_of(point), values, demand), demand);
  } catch (const Error& refusal) {
    return {.config = {values, ~SymbolSet()}, .origin = origin, .status = refusal.what()};
  }
}

std::vector<SweepRow> RowPicker::searched(const SweepPoint& point, Origin origin) const {
  const ConfigChoice& choice = *point.choice;
  const Request request(*point.family, point.binding, point.on->machine);
  // This throws if nothing is legal, and otherwise shows which rules can be met.
  const bool wants_best = choice.best > 0 || choice.random == 0;
  const Ranking ranking = request.rank(
      {wants_best ? engine_ : Engine::Analytic, Method::Enumerate, std::max<std::size_t>(1, choice.best)},
      least_);
  std::vector<SweepRow> rows;
  std::vector<Values> taken;
  for (std::size_t i = 0; wants_best && i < ranking.candidates.size(); ++i) {
    const Ranked& candidate = ranking.candidates[i];
    rows.emplace_back(predicted(point, candidate.values, origin, candidate.estimate,
                                point.family->demand.evaluate(candidate.values)))
        .rank = choice.best > 0 ? i + 1 : 0;
    taken.push_back(candidate.values);
  }
  if (choice.random == 0) return rows;
  std::mt19937_64 random = generator_for(choice.seed, point.family->pipeline, point.binding.values);
  const std::vector<Values> drawn = request.draw(choice.random, random, ranking.legality, taken);
  rows.resize(taken.size() + drawn.size());
  parallel_for(drawn.size(),
               [&](std::size_t i) { rows[taken.size() + i] = row_of(point, drawn[i], Origin::Random); });
  return rows;
}

std::vector<SweepRow> RowPicker::rows_of(const SweepPoint& point) {
  const ConfigChoice& choice = *point.choice;
  const Origin origin = choice.best > 0 ? Origin::Best : choice.random > 0 ? Origin::Random : Origin::Grid;
  std::vector<SweepRow> rows;
  const auto refuse = [&](const std::string& reason) {
    rows.push_back({.config = point.binding, .origin = origin, .status = reason});
  };
  try {
    const FewOpenKnobs* quick = quick_way(point);
    if (quick == nullptr) return searched(point, origin);
    const FewOpenKnobs::Pick pick = quick->pick(point.on->machine, point.binding.values);
    if (pick.refusal.empty()) {
      rows.emplace_back(predicted(point, pick.values, origin, pick.estimate, pick.demand)).rank = choice.best;
    } else {
      refuse(pick.refusal);
    }
  } catch (const Error& refusal) {
    refuse(refusal.what());
  }
  return rows;
}

}  // namespace wsmodel
