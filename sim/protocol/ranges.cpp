#include "sim/protocol/ranges.h"

#include <algorithm>
#include <numeric>

namespace wsmodel::sim {
namespace {

/// Two values within it add up without overflow.
constexpr Int largest = Int{1} << 60;
constexpr Int longest_period = Int{1} << 31;

constexpr Range unbounded = {std::numeric_limits<Int>::min(), std::numeric_limits<Int>::max(), {}};

bool is_bounded(const Range& r) { return -largest < r.low && r.high < largest; }
bool is_true(const Range& r) { return r.low > 0 || r.high < 0; }
bool is_false(const Range& r) { return r.low == 0 && r.high == 0; }
/// Division rounds towards zero, and so repeats on each side of it alone.
bool keeps_sign(const Range& r) { return r.low >= 0 || r.high <= 0; }

std::optional<Int> common_drift(const Range& a, const Range& b) {
  return a.drift == b.drift ? a.drift : std::nullopt;
}

/// Of an operation that is monotonic in each operand.
Range between_corners(Op op, const Range& a, const Range& b) {
  const auto [low, high] = std::minmax({apply(op, a.low, b.low), apply(op, a.low, b.high),
                                        apply(op, a.high, b.low), apply(op, a.high, b.high)});
  return {low, high, {}};
}

Range sum(Op op, const Range& a, const Range& b) {
  Range result = between_corners(op, a, b);
  if (a.drift && b.drift) result.drift = apply(op, *a.drift, *b.drift);
  return result;
}

Range multiple(const Range& a, const Range& b) {
  Range result = between_corners(Op::Multiply, a, b);
  if (!is_bounded(result)) return unbounded;
  if (a.is_point() && b.drift) result.drift = product(a.low, *b.drift);
  if (b.is_point() && a.drift) result.drift = product(b.low, *a.drift);
  return result;
}

bool drifts_by_multiples(const Range& a, const Range& divisor) {
  return divisor.is_point() && keeps_sign(a) && a.drift && *a.drift % divisor.low == 0;
}

Range quotient(const Range& a, const Range& b) {
  if (!is_true(b)) return unbounded;
  Range result = between_corners(Op::Divide, a, b);
  if (drifts_by_multiples(a, b)) result.drift = a.drift.value_or(0) / b.low;
  return result;
}

Range remainder(const Range& a, const Range& b) {
  if (b.low <= 0) return unbounded;
  if (quotient(a, b).is_point() && (b.is_point() || a.high / b.low == 0))
    return {a.low % b.low, a.high % b.low, a.drift};
  return {a.low < 0 ? 1 - b.high : 0, a.high > 0 ? b.high - 1 : 0,
          drifts_by_multiples(a, b) ? std::optional<Int>(0) : std::nullopt};
}

Range extreme(Op op, const Range& a, const Range& b) {
  if (a.high <= b.low) return op == Op::Min ? a : b;
  if (b.high <= a.low) return op == Op::Min ? b : a;
  Range result = between_corners(op, a, b);
  result.drift = common_drift(a, b);
  return result;
}

Range comparison(Op op, const Range& a, const Range& b) {
  Range result =
      op == Op::Equal ? Range{0, Int{a.low <= b.high && b.low <= a.high}, {}} : between_corners(op, a, b);
  if (common_drift(a, b)) result.drift = 0;
  return result;
}

Range combined(Op op, const Range& a, const Range& b) {
  if (a.is_point() && b.is_point()) return between_corners(op, a, b);
  if (op == Op::And) return {Int{is_true(a) && is_true(b)}, Int{!is_false(a) && !is_false(b)}, {}};
  if (op == Op::Or) return {Int{is_true(a) || is_true(b)}, Int{!is_false(a) || !is_false(b)}, {}};
  if (op == Op::Min || op == Op::Max) return extreme(op, a, b);
  if (op == Op::Less || op == Op::LessEqual || op == Op::Equal) return comparison(op, a, b);
  if (!is_bounded(a) || !is_bounded(b)) return unbounded;
  switch (op) {
    case Op::Add:
    case Op::Subtract: return sum(op, a, b);
    case Op::Multiply: return multiple(a, b);
    case Op::Divide:
    case Op::Share: return quotient(a, b);
    case Op::CeilDivide: {
      const Range raised = sum(Op::Add, a, {b.low - 1, b.high - 1, b.drift});
      return quotient(raised, b);
    }
    case Op::Remainder: return remainder(a, b);
    default: return unbounded;
  }
}

/// `modulus` is that of a remainder which the expression is under, or 0.
void add_parts(std::vector<Expr>& parts, const Expr& expr, const SymbolSet& varying, const Region& region,
               Int modulus) {
  const auto is_natural = [&](const Expr& e) {
    const Range range = range_of(e, region);
    return range.low >= 0 && is_bounded(range);
  };
  if ((expr.symbols() & varying).none())
    return add_distinct(parts, modulus > 0 && modulus < longest_period ? expr % modulus : expr);
  const Op op = expr.op();
  const std::vector<Expr>& operands = expr.operands();
  Int inner = op == Op::Add || op == Op::Subtract || op == Op::Multiply ? modulus : 0;
  if ((op == Op::Remainder || op == Op::Divide) && operands[1].is_constant() && is_natural(operands[0]))
    inner = op == Op::Remainder ? operands[1].value() : product(modulus, operands[1].value());
  for (const Expr& operand : operands) add_parts(parts, operand, varying, region, inner);
}

}  // namespace

Range range_of(const Expr& expr, const Region& region, const Stride& stride) {
  const std::vector<Expr>& operands = expr.operands();
  const auto operand = [&](int index) { return range_of(operands[index], region, stride); };
  Range result = {expr.value(), expr.value(), 0};
  if (expr.op() == Op::Named) return operand(0);
  if (expr.op() == Op::Symbol) {
    result = {region.low[expr.value()], region.high[expr.value()],
              expr.value() == stride.slot ? stride.length : 0};
  } else if (expr.op() == Op::Select) {
    const Range condition = operand(0);
    if (is_true(condition) || is_false(condition)) return operand(is_true(condition) ? 1 : 2);
    const Range yes = operand(1);
    const Range no = operand(2);
    result = {std::min(yes.low, no.low), std::max(yes.high, no.high),
              condition.drift == 0 ? common_drift(yes, no) : std::nullopt};
  } else if (!expr.is_constant()) {
    const Range a = operand(0);
    const Range b = operand(1);
    result = combined(expr.op(), a, b);
    if (a.drift == 0 && b.drift == 0) result.drift = 0;
  }
  if (result.is_point()) result.drift = 0;
  return result;
}

bool are_periodic(const std::vector<Expr>& exprs, const Region& region, const Stride& stride) {
  return std::all_of(exprs.begin(), exprs.end(),
                     [&](const Expr& expr) { return range_of(expr, region, stride).drift == 0; });
}

Int repeats_ahead(const std::vector<Expr>& exprs, Region region, const Stride& stride, Int now, Int least) {
  Int most = (region.high[stride.slot] - now) / stride.length;
  const auto holds_for = [&](Int strides) {
    region.set(stride.slot, now - stride.length, now + strides * stride.length);
    return are_periodic(exprs, region, stride);
  };
  if (most < least || !holds_for(least)) return 0;
  if (holds_for(most)) return most;
  if (holds_for(most - 1)) return most - 1;
  while (least + 1 < most) {
    const Int middle = std::midpoint(least, most);
    (holds_for(middle) ? least : most) = middle;
  }
  return least;
}

Int likely_period(const Expr& expr, int slot) {
  if (!expr.symbols()[slot]) return 1;
  const std::vector<Expr>& operands = expr.operands();
  Int period = 1;
  for (const Expr& operand : operands)
    period = std::min(std::lcm(period, likely_period(operand, slot)), longest_period);
  const bool divides = expr.op() >= Op::Divide && expr.op() <= Op::Remainder;
  if (divides && operands[1].is_constant() && operands[1].value() > 0)
    period = std::min(product(period, operands[1].value()), longest_period);
  return period;
}

void add_distinct(std::vector<Expr>& list, const Expr& expr) {
  if (expr.symbols().any() &&
      std::none_of(list.begin(), list.end(), [&](const Expr& other) { return is_same(expr, other); }))
    list.push_back(expr);
}

void add_settling_parts(std::vector<Expr>& parts, const Expr& expr, const SymbolSet& varying,
                        const Region& region) {
  add_parts(parts, expr, varying, region, 0);
}

}  // namespace wsmodel::sim
