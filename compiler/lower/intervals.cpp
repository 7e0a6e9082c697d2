#include "compiler/lower/intervals.h"

namespace wsmodel::compiler {
namespace {

Interval scaled(const Interval& a, const Expr& factor) {
  if (a.low.is(0)) return {min(0, factor) * a.high, max(0, factor) * a.high};
  return {min(a.low * factor, a.high * factor), max(a.low * factor, a.high * factor)};
}

std::optional<Interval> mapped(Formula node, const Interval& a, const Interval& b) {
  if (node->is("add")) return Interval{a.low + b.low, a.high + b.high};
  if (node->is("sub")) return Interval{a.low - b.high, a.high - b.low};
  if (node->is("neg")) return Interval{0 - a.high, 0 - a.low};
  if (node->is("min")) return Interval{min(a.low, b.low), min(a.high, b.high)};
  if (node->is("max")) return Interval{max(a.low, b.low), max(a.high, b.high)};
  if (node->is("div")) return Interval{a.low / max(1, b.high), a.high / max(1, b.low)};
  if (const std::optional<Int> unit = bit_unit_of(node); unit && node->is("shr"))
    return Interval{a.low / *unit, a.high / *unit};
  if (node->is("and") && node->type != Type::I1) return Interval{0, min(a.high, b.high)};
  if (node->is("rem")) return Interval{0, min(a.high, b.high - 1)};
  if (node->is("mul") && is_same(b.low, b.high)) return scaled(a, b.low);
  if (node->is("mul") && is_same(a.low, a.high)) return scaled(b, a.low);
  return std::nullopt;
}

}  // namespace

std::optional<Int> bit_unit_of(Formula node) {
  if (!(node->is("shr") || node->is("and")) || node->type == Type::I1 || !node->operands[1]->is_literal())
    return std::nullopt;
  const Int given = node->operands[1]->whole.value();
  if (node->is("shr")) return 0 <= given && given < 31 ? std::optional(Int{1} << given) : std::nullopt;
  return 0 <= given && given < most_items && (given & (given + 1)) == 0 ? std::optional(given + 1)
                                                                        : std::nullopt;
}

Interval hull_of(const Interval& a, const Interval& b) {
  return {is_same(a.low, b.low) ? a.low : min(a.low, b.low),
          is_same(a.high, b.high) ? a.high : max(a.high, b.high)};
}

std::optional<Interval> interval_of(Formula formula,
                                    const std::function<std::optional<Interval>(Formula)>& known) {
  // Expressions are walked as trees, which a long formula may double at each step.
  constexpr Int most_parts = 2000;
  std::map<Formula, std::optional<Interval>> done;
  std::map<Formula, Int> parts;
  for (const Formula node : nodes_of({formula})) {
    for (const Formula operand : node->operands)
      parts[node] += (parts[operand] + 1) * (node->is("mul") ? 2 : 1);
    if (parts[node] > most_parts) return std::nullopt;
    std::optional<Interval>& own = done[node];
    if ((own = known(node)) || node->operands.empty()) continue;
    const std::optional<Interval>& a = done[node->operands[node->kind == Node::Kind::Select ? 1 : 0]];
    const std::optional<Interval>& b = done[node->operands.back()];
    if (!a || !b) continue;
    if (node->kind == Node::Kind::Convert && node->type != Type::I1) own = a;
    if (node->kind == Node::Kind::Select) own = hull_of(*a, *b);
    if (node->kind == Node::Kind::Map) own = mapped(node, *a, *b);
  }
  return done[formula];
}

}  // namespace wsmodel::compiler
