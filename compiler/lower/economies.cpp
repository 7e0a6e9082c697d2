#include <algorithm>

#include "compiler/lower/lowering.h"
#include "model/machine/machine.h"
#include "model/pipeline/binding.h"
#include "model/pipeline/liveness.h"

namespace wsmodel::compiler {
namespace {

/// Over the listed configs, with rings of `stages` and up to two warpgroups, which get the most registers.
Int least_of(const Terms& t, const Expr& amount, const Values& limits, Int stages = 1) {
  const std::size_t own = t.k.program.symbols.symbols.size();
  Int least = std::numeric_limits<Int>::max();
  for (Values values : t.k.program.configs) {
    std::copy_n(limits.begin(), builtin::SlotCount, values.begin());
    for (std::size_t slot = own; slot < t.p.symbols.size(); ++slot)
      values[slot] = t.p.symbols[slot].domain.empty() ? 0 : t.p.symbols[slot].domain.front();
    if (!t.stages.is(0)) values[t.stages.value()] = stages;
    for (const Int warpgroups : {1, 2}) {
      values[t.math_warpgroups.value()] = warpgroups;
      derive_knobs(t.p, {}, values);
      least = std::min(least, amount.evaluate(values));
    }
  }
  return least;
}

}  // namespace

std::optional<Economies> further_economies(const Terms& t) {
  const Kernel& k = t.k;
  if (!k.has_large_dots) return std::nullopt;
  // Every Hopper GPU has the same SM.
  static const Limits of_hopper = load_machine("h100").limits;
  const Values limits = bind_presets(t.p, of_hopper).values;
  Economies further = k.economies;

  Expr is_one_band = 1;
  for_each_statement(k.body, [&](const Statement& dot) {
    if (dot.is_dot()) is_one_band = is_one_band && dot.shape[0] <= 64;
  });
  const auto is_packed_if_operand = [](const Variable& each) { return each.is_packed == each.is_operand; };
  further.shares_first_operands |=
      std::ranges::any_of(k.variables, &Variable::is_packed) &&
      std::ranges::all_of(k.variables, is_packed_if_operand) && k.always(is_one_band) &&
      least_of(t, peak_registers(t.p, t.p.roles.back()), limits) + spare_registers >
          limits[builtin::MaxRegisters];
  if (further.shares_first_operands != k.economies.shares_first_operands) return further;

  const auto is_for_lanes = [](const SharedTile& tile) {
    return tile.is_fetched() && tile.is_swizzled() && !tile.is_multiplied;
  };
  const auto fetches = static_cast<int>(std::ranges::count_if(k.tiles, is_for_lanes));
  const Expr smem = *t.p.lookup("smem_bytes");
  const auto fits = [&](const Expr& bytes, Int stages) {
    return least_of(t, bytes, limits, stages) <= limits[builtin::MaxSmem];
  };
  if (fetches > 0 && !fits(smem, 1)) {
    further.most_lane_fetches = std::min(further.most_lane_fetches, fetches) - 1;
    if (further.most_lane_fetches >= 0) return further;
  }

  // A loop gains more from a second slot than stores do from staging.
  const Int stages = holds_any(k.body, Statement::Kind::For) ? 2 : 1;
  if (t.store_buffers.is(0) || fits(smem, stages)) return std::nullopt;
  const Staging& staging = t.p.stagings[t.staging];
  further.stages_stores = !fits(smem - staging.instances * staging.depth * staging.slot_bytes, stages);
  return further.stages_stores ? std::nullopt : std::optional(further);
}

}  // namespace wsmodel::compiler
