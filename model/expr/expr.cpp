#include "model/expr/expr.h"

#include <optional>
#include <utility>

namespace wsmodel {
namespace {

const Expr& definition_of(const Expr& e) { return e.op() == Op::Named ? definition_of(e.operands()[0]) : e; }

std::optional<Expr> cancel_share(const Expr& factor, const Expr& other) {
  const Expr& quotient = definition_of(other);
  if (quotient.op() != Op::Share || quotient.operands()[1].identity() != factor.identity())
    return std::nullopt;
  return quotient.operands()[0];
}

std::optional<Expr> fold_product(const Expr& a, const Expr& b) {
  if (a.is(0) || b.is(1)) return a;
  if (b.is(0) || a.is(1)) return b;
  if (auto total = cancel_share(a, b)) return total;
  return cancel_share(b, a);
}

/// The same truth, as 0 or 1.
Expr as_condition(const Expr& e) {
  const Op op = definition_of(e).op();
  return op >= Op::Less && op <= Op::Or ? e : !!e;
}

std::optional<Expr> fold_logic(Op op, const Expr& a, const Expr& b) {
  if (!a.is_constant() && !b.is_constant()) return std::nullopt;
  const bool known = (a.is_constant() ? a : b).value() != 0;
  if (known == (op == Op::Or)) return Expr(known ? 1 : 0);
  return as_condition(a.is_constant() ? b : a);
}

std::optional<Expr> fold(Op op, const std::vector<Expr>& operands) {
  const Expr& a = operands[0];
  const Expr& b = operands[1];
  if (op == Op::Select) {
    if (b.is_constant() && operands[2].is(b.value())) return b;
    if (!a.is_constant()) return std::nullopt;
    return a.value() != 0 ? b : operands[2];
  }
  if (a.is_constant() && b.is_constant()) return Expr(apply(op, a.value(), b.value()));
  if (op == Op::Multiply) return fold_product(a, b);
  if (op == Op::And || op == Op::Or) return fold_logic(op, a, b);
  if (op == Op::Add && a.is(0)) return b;
  if ((op == Op::Add || op == Op::Subtract) && b.is(0)) return a;
  if ((op == Op::Divide || op == Op::CeilDivide || op == Op::Share) && b.is(1)) return a;
  return std::nullopt;
}

struct Spelling {
  const char* token;
  int precedence;
};

constexpr int call_precedence = 9;

Spelling spelling(Op op) {
  switch (op) {
    case Op::Multiply: return {" * ", 6};
    case Op::Divide:
    case Op::Share: return {" / ", 6};
    case Op::Remainder: return {" % ", 6};
    case Op::Add: return {" + ", 5};
    case Op::Subtract: return {" - ", 5};
    case Op::Less: return {" < ", 4};
    case Op::LessEqual: return {" <= ", 4};
    case Op::Equal: return {" == ", 3};
    case Op::And: return {" && ", 2};
    case Op::Or: return {" || ", 1};
    case Op::Select: return {"", 0};
    case Op::CeilDivide: return {"ceil_div", call_precedence};
    case Op::GroupTiles: return {"group_tiles", call_precedence};
    case Op::Lookup: return {"look_up", call_precedence};
    case Op::Min: return {"least", call_precedence};
    case Op::Max: return {"greatest", call_precedence};
    default: return {"", call_precedence};
  }
}

std::string operand_text(const Expr& e, int least_precedence) {
  return spelling(e.op()).precedence < least_precedence ? "(" + e.text() + ")" : e.text();
}

}  // namespace

Expr::Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Expr::Expr(Int value) : Expr(Node{Op::Constant, value, {}, {}, {}}) {}

Expr Expr::symbol(std::string name, int slot) {
  return Expr(Node{Op::Symbol, slot, {}, SymbolSet().set(slot), std::move(name)});
}

Expr Expr::named(std::string name, const Expr& definition) {
  return Expr(Node{Op::Named, 0, {definition}, definition.symbols(), std::move(name)});
}

Expr Expr::make(Op op, std::vector<Expr> operands) {
  if (auto folded = fold(op, operands)) return *folded;
  SymbolSet symbols;
  for (const Expr& operand : operands) symbols |= operand.symbols();
  return Expr(Node{op, 0, std::move(operands), symbols, {}});
}

Int Expr::evaluate_operation(const Values& values) const {
  const Node& node = *node_;
  switch (node.op) {
    case Op::Named: return node.operands[0].evaluate(values);
    case Op::Select: return node.operands[node.operands[0].evaluate(values) != 0 ? 1 : 2].evaluate(values);
    default: return apply(node.op, node.operands[0].evaluate(values), node.operands[1].evaluate(values));
  }
}

Expr Expr::bind(const Values& values, const SymbolSet& known) const {
  if ((symbols() & ~known).none()) return evaluate(values);
  if (op() == Op::Symbol) return *this;
  if (op() == Op::Named) return operands()[0].bind(values, known);
  if (op() == Op::Select && (operands()[0].symbols() & ~known).none())
    return operands()[operands()[0].evaluate(values) != 0 ? 1 : 2].bind(values, known);
  std::vector<Expr> bound;
  for (const Expr& operand : operands()) bound.push_back(operand.bind(values, known));
  return make(op(), std::move(bound));
}

Expr Substitution::operator()(const Expr& expr) {
  if (expr.is_constant()) return expr;
  if (const auto known = done_.find(expr.identity()); known != done_.end()) return known->second.second;
  Expr result = rewrite(expr);
  done_.try_emplace(expr.identity(), expr, result);
  return result;
}

Expr Substitution::rewrite(const Expr& expr) {
  if (expr.op() == Op::Symbol) {
    const std::optional<Expr> replaced = replacement_(static_cast<int>(expr.value()));
    return replaced ? (*this)(*replaced) : expr;
  }
  if (expr.op() == Op::Named) return (*this)(expr.operands()[0]);
  std::vector<Expr> operands;
  for (const Expr& operand : expr.operands()) operands.push_back((*this)(operand));
  return Expr::make(expr.op(), std::move(operands));
}

std::string Expr::text() const {
  if (is_constant()) return std::to_string(value());
  if (op() == Op::Symbol || op() == Op::Named) return name();
  const std::vector<Expr>& x = operands();
  if (op() == Op::Select) {
    return operand_text(x[0], 1) + " ? " + operand_text(x[1], 1) + " : " + operand_text(x[2], 1);
  }
  if (op() == Op::Equal && x[1].is(0) && x[0].op() == Op::Equal)
    return operand_text(x[0].operands()[0], 3) + " != " + operand_text(x[0].operands()[1], 4);
  if (op() == Op::Equal && x[1].is(0) && (x[0].op() == Op::Named || spelling(x[0].op()).precedence < 5))
    return "!" + operand_text(x[0], call_precedence);
  const auto [token, precedence] = spelling(op());
  if (precedence == call_precedence) return token + ("(" + x[0].text() + ", " + x[1].text() + ")");
  // Compilers warn of && within || that has no brackets.
  const auto side = [&](const Expr& own, int least) {
    return operand_text(own, op() == Op::Or && own.op() == Op::And ? call_precedence : least);
  };
  return side(x[0], precedence) + token + side(x[1], precedence + 1);
}

bool is_same(const Expr& a, const Expr& b) {
  if (a.identity() == b.identity()) return true;
  return a.op() == b.op() && a.value() == b.value() &&
         std::equal(a.operands().begin(), a.operands().end(), b.operands().begin(), b.operands().end(),
                    is_same);
}

}  // namespace wsmodel
