#include "model/pipeline/loops.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "wsmodel/error.h"

namespace wsmodel {
namespace {

/// Unlike a `Substitution`, it leaves the symbol in its replacement alone.
Expr replaced(const Expr& expr, int slot, const Expr& replacement) {
  if (!expr.symbols()[slot]) return expr;
  if (expr.op() == Op::Symbol) return replacement;
  std::vector<Expr> operands;
  for (const Expr& operand : expr.operands()) operands.push_back(replaced(operand, slot, replacement));
  return expr.op() == Op::Named ? operands.front() : Expr::make(expr.op(), std::move(operands));
}

void gather_trips(const Steps& steps, const NestedSum& outer, std::vector<NestedSum>& found) {
  for (const Step& step : steps) {
    NestedSum inner = outer;
    if (const auto* loop = std::get_if<ForSteps>(&step)) {
      inner.nest.push_back(bounds_of(*loop));
      if (!has_loops(loop->body)) found.push_back(inner);
    } else if (const auto* repeat = std::get_if<Repeat>(&step)) {
      inner.value = inner.value * repeat->count;
    } else if (const auto* branch = std::get_if<If>(&step)) {
      // Instances that take turns count as one team, which runs every item.
      const SymbolSet& read = branch->condition.symbols();
      if (follows_from_place(read) && !read[builtin::ItemIndex])
        inner.value = select(branch->condition, inner.value, 0);
    }
    step.visit([&](const auto& kind) {
      if constexpr (requires { kind.body; }) gather_trips(kind.body, inner, found);
    });
  }
}

}  // namespace

LoopBounds bounds_of(const ForSteps& loop) {
  return loop.bounds.value_or(
      LoopBounds{builtin::symbol(builtin::StepIndex), 0, builtin::symbol(builtin::ItemSteps)});
}

bool has_loops(const Steps& steps) {
  return any_step(steps, [](const Step& step) { return std::holds_alternative<ForSteps>(step); });
}

bool has_own_loops(const Pipeline& pipeline) {
  const auto is_own = [](const Step& step) {
    const auto* loop = std::get_if<ForSteps>(&step);
    return loop != nullptr && loop->bounds;
  };
  return std::ranges::any_of(pipeline.roles, [&](const Role& role) { return any_step(role.body, is_own); });
}

Expr counted_from_zero(const Expr& expr, const Nest& nest) {
  Expr counted = expr;
  std::for_each(nest.rbegin(), nest.rend(), [&](const auto& loop) {
    if (!loop.begin.is(0)) counted = replaced(counted, loop.slot(), loop.begin + loop.counter);
  });
  return counted;
}

Nest with_first_trips(Nest nest, const std::function<bool(std::size_t depth)>& keeps) {
  for (std::size_t depth = 0; depth < nest.size(); ++depth) {
    if (!keeps(depth)) nest[depth].end = min(nest[depth].end, nest[depth].begin + 1);
  }
  return nest;
}

Expr NestedSum::inputs() const {
  Expr all = value;
  for (const LoopBounds& loop : nest) all = max(all, max(loop.begin, loop.end));
  return all;
}

NestedSum NestedSum::rewritten(const std::function<Expr(const Expr&)>& rewrite) const {
  NestedSum changed = {rewrite(value), nest, counts_trips};
  for (LoopBounds& loop : changed.nest) loop.begin = rewrite(loop.begin), loop.end = rewrite(loop.end);
  return changed;
}

double Adder::add_up(const std::vector<NestedSum>& sums, Values& values) {
  constexpr Int most_points = 256;
  double all = 0;
  for (const NestedSum& sum : sums) all += add_up(sum, 0, most_points, values);
  if (all > static_cast<double>(most_trips) && sums.front().counts_trips)
    throw InputError("an item's loops make more than " + std::to_string(most_trips) + " trips");
  return all;
}

double Adder::add_up(const NestedSum& sum, std::size_t depth, Int points, Values& values) {
  if (depth == sum.nest.size()) return static_cast<double>(sum.value.evaluate(values));
  const LoopBounds& loop = sum.nest[depth];
  const Int begin = loop.begin.evaluate(values);
  const Int trips = loop.end.evaluate(values) - begin;
  if (trips <= 0) return 0;
  SymbolSet read = sum.value.symbols();
  for (std::size_t inner = depth + 1; inner < sum.nest.size(); ++inner)
    read |= sum.nest[inner].begin.symbols() | sum.nest[inner].end.symbols();
  const bool trips_differ = read[loop.slot()];
  const Int taken = trips_differ ? std::min(trips, std::max<Int>(points / 4, 2)) : 1;
  const double stretch = static_cast<double>(trips) / static_cast<double>(taken);
  double all = 0;
  for (Int i = 0; i < taken; ++i) {
    // An even stride could keep in step with a condition's period.
    const double within = trips_differ && taken < trips
                              ? std::fmod(static_cast<double>(++samples_) * std::numbers::phi, 1.0)
                              : 0;
    values[loop.slot()] = begin + static_cast<Int>((static_cast<double>(i) + within) * stretch);
    all += add_up(sum, depth + 1, points / taken, values);
  }
  return all * stretch * (share_ ? share_(depth, begin, trips) : 1);
}

bool follows_from_place(const SymbolSet& running) {
  return !running[builtin::ArrivedLast] && !running[builtin::ItemParts] && !running[builtin::ItemPart] &&
         !running[builtin::ItemFirstRow] && !running[builtin::ItemEndRow];
}

std::vector<NestedSum> innermost_trips(const Role& role) {
  std::vector<NestedSum> found;
  gather_trips(role.body, {0 < role.instances, {}}, found);
  return found;
}

}  // namespace wsmodel
