#include "compiler/passes/formula.h"

#include <fmt/format.h>

#include <algorithm>

namespace wsmodel::compiler {

using NodeKind = Node::Kind;

namespace {

Number number_of(Formula literal) { return {literal->whole.value(), literal->real}; }
bool holds_expressions(Type type) { return type == Type::I1 || type == Type::I32 || type == Type::I64; }

/// Its divisor is at least 1, so it needs none of the scaling that a division has for tiny ones.
bool is_sigmoid(const Node& node) {
  const auto is_one = [](Formula each) { return each->is_literal() && each->real == 1; };
  const auto is_power = [](Formula each) { return each->is("exp") || each->is("exp2"); };
  if (!node.is("div") || !is_one(node.operands[0]) || !node.operands[1]->is("add")) return false;
  const std::vector<Formula>& terms = node.operands[1]->operands;
  return std::ranges::any_of(terms, is_one) && std::ranges::any_of(terms, is_power);
}

}  // namespace

std::vector<Formula> nodes_of(const std::vector<Formula>& roots, const std::function<bool(Formula)>& enters) {
  FormulaSet found;
  for (std::vector<Formula> open = roots; !open.empty();) {
    const Formula node = open.back();
    open.pop_back();
    if (found.insert(node).second && (!enters || enters(node)))
      open.insert(open.end(), node->operands.begin(), node->operands.end());
  }
  return {found.begin(), found.end()};
}

std::optional<Expr> as_expr(const Node& map, const std::vector<Expr>& operands) {
  const Expr& a = operands.front();
  const Expr& b = operands.back();
  const Type type = map.operands[0]->type;
  if (!holds_expressions(type)) return std::nullopt;
  if (map.is("ne") || (type == Type::I1 && map.is("xor"))) return !equal(a, b);
  if (type == Type::I1 && (map.is("and") || map.is("or"))) return map.is("and") ? a && b : a || b;
  if (map.is("neg")) return 0 - a;
  if (map.is("abs")) return max(a, 0 - a);
  if (map.is("shl") && b.is_constant() && 0 <= b.value() && b.value() < 31) return a * (Int{1} << b.value());
  static const std::map<std::string_view, Op> ops = {
      {"add", Op::Add},       {"sub", Op::Subtract}, {"mul", Op::Multiply}, {"div", Op::Divide},
      {"rem", Op::Remainder}, {"min", Op::Min},      {"max", Op::Max},      {"lt", Op::Less},
      {"le", Op::LessEqual},  {"eq", Op::Equal}};
  const auto found = ops.find(map.op->name);
  if (found == ops.end() || (type == Type::I1 && !map.op->compares)) return std::nullopt;
  return Expr::make(found->second, {a, b});
}

Formulas::Formulas(const Program& program) : program_(program) {
  for_each_operation(program.body, [&](const Operation& operation) {
    if (writes_memory(operation)) written_storages_.insert(program.arguments[operation.numbers[0]].storage);
  });
}

bool Formulas::may_be_written(int argument) const {
  return written_storages_.contains(program_.arguments[argument].storage);
}

Formula Formulas::keep(Node node) {
  std::string key =
      fmt::format("{} {} {} {} {} {:a}", static_cast<int>(node.kind), static_cast<int>(node.type), node.id,
                  node.op != nullptr ? node.op->name : "", node.whole.text(), node.real);
  for (const Formula operand : node.operands) key += fmt::format(" {}", operand->serial);
  const auto [entry, is_new] = by_key_.try_emplace(std::move(key));
  if (!is_new) return entry->second;

  if (node.kind == NodeKind::Coordinate) node.coordinates = 1U << node.id;
  if (node.kind == NodeKind::ProgramId) node.program_ids = 1U << node.id;
  if (node.kind == NodeKind::Counter) node.counters = {node.id};
  if (node.kind == NodeKind::Element) node.variables = {node.id};
  if (node.kind == NodeKind::Shared) node.tiles = {node.id};
  if (node.kind >= NodeKind::Read) node.reads_memory = true, node.is_volatile = may_be_written(node.id);
  for (const Formula operand : node.operands) {
    node.coordinates |= operand->coordinates, node.program_ids |= operand->program_ids;
    node.counters.insert(operand->counters.begin(), operand->counters.end());
    node.variables.insert(operand->variables.begin(), operand->variables.end());
    node.tiles.insert(operand->tiles.begin(), operand->tiles.end());
    node.reads_memory |= operand->reads_memory, node.is_volatile |= operand->is_volatile;
  }
  node.serial = static_cast<int>(nodes_.size());
  return entry->second = &nodes_.emplace_back(std::move(node));
}

Formula Formulas::constant(Type type, const Expr& whole, double real) {
  Expr value = whole;
  // The compiler's own knobs are not among the listed ones.
  if ((whole.symbols() >> program_.symbols.symbols.size()).none()) {
    const Int first = whole.evaluate(program_.configs.front());
    const auto agrees = [&](const Values& config) { return whole.evaluate(config) == first; };
    if (std::ranges::all_of(program_.configs, agrees))
      value = is_real(type) ? 0 : whole_number(type, first).whole;
  }
  return keep({.type = type, .whole = value, .real = real});
}

Formula Formulas::leaf(NodeKind kind, Type type, int id, std::vector<Formula> operands) {
  if (kind == NodeKind::Argument && program_.arguments.at(id).is_one) return constant(type, 1);
  return make({kind, type, id, std::move(operands)});
}

std::vector<Formula> Formulas::coordinates(std::size_t rank) {
  std::vector<Formula> all;
  while (all.size() < rank) all.push_back(coordinate(static_cast<int>(all.size())));
  return all;
}

Formula Formulas::map(std::string_view op, std::vector<Formula> operands) {
  const ScalarOp* found = find_scalar_op(op);
  const Type type = found->result(operands[0]->type);
  return make({NodeKind::Map, type, 0, std::move(operands), found});
}

Formula Formulas::atomic(const ScalarOp& op, int argument, std::vector<Formula> operands) {
  return keep({NodeKind::Atomic, program_.arguments[argument].type, argument, std::move(operands), &op});
}

Formula Formulas::select(Formula condition, Formula yes, Formula no) {
  return make({NodeKind::Select, yes->type, 0, {condition, yes, no}});
}

Formula Formulas::convert(Formula value, Type to) { return make({NodeKind::Convert, to, 0, {value}}); }

Formula Formulas::make(Node node) {
  std::vector<Formula>& x = node.operands;
  Formula folded = nullptr;
  if (node.kind == NodeKind::Map) {
    const bool commutes = node.is("add") || node.is("mul") || node.is("and") || node.is("or");
    // A constant goes last, where the identities look for it.
    const auto place = [](Formula operand) { return std::pair{operand->is_literal(), operand->serial}; };
    if (commutes && place(x[1]) < place(x[0])) std::swap(x[0], x[1]);
    folded = fold_map(node);
  }
  if (node.kind == NodeKind::Convert) folded = fold_conversion(node);
  if (node.kind == NodeKind::Select && (x[0]->is_literal() || x[1] == x[2]))
    folded = x[x[0]->equals(0) ? 2 : 1];
  if (node.kind == NodeKind::Read && x[1]->equals(0)) folded = x[2];
  return folded != nullptr ? folded : keep(std::move(node));
}

Formula Formulas::fold_map(const Node& node) {
  std::vector<Number> numbers;
  std::vector<Expr> exprs;
  for (const Formula operand : node.operands) {
    if (operand->is_literal()) numbers.push_back(number_of(operand));
    if (operand->kind == NodeKind::Constant) exprs.push_back(operand->whole);
  }
  const Type type = node.operands[0]->type;
  if (numbers.size() == node.operands.size()) {
    const Number result = node.op->evaluate(type, numbers);
    return constant(node.type, result.whole, result.real);
  }
  if (exprs.size() == node.operands.size()) {
    if (const std::optional<Expr> expr = as_expr(node, exprs)) return constant(node.type, *expr);
  }
  if (is_sigmoid(node)) return map("rcp", {node.operands[1]});
  return is_real(type) || node.operands.size() != 2 ? nullptr : fold_identity(node);
}

Formula Formulas::fold_identity(const Node& node) {
  const Formula a = node.operands[0];
  const Formula b = node.operands[1];
  if (b->equals(0) && (node.is("add") || node.is("sub") || node.is("or") || node.is("xor"))) return a;
  if (b->equals(0) && (node.is("mul") || node.is("and"))) return b;
  if (b->equals(1) && (node.is("mul") || node.is("div") || (node.is("and") && node.type == Type::I1)))
    return a;
  if (b->equals(1) && node.is("rem")) return constant(node.type, 0);
  if (b->equals(1) && node.is("or") && node.type == Type::I1) return b;
  if (a == b && (node.is("and") || node.is("or") || node.is("min") || node.is("max"))) return a;
  if (a == b && (node.is("sub") || node.op->compares))
    return constant(node.type, Int{node.is("eq") || node.is("le")});
  return nullptr;
}

Formula Formulas::fold_conversion(const Node& node) {
  const Formula value = node.operands[0];
  if (value->type == node.type) return value;
  if (value->is_literal()) {
    const Number result = converted(number_of(value), value->type, node.type);
    return constant(node.type, result.whole, result.real);
  }
  if (value->kind == NodeKind::Constant && (node.type == Type::I32 || node.type == Type::I64))
    return constant(node.type, value->whole);
  return nullptr;
}

Formula Formulas::rewritten(Formula formula, const std::function<Formula(Formula)>& replacement) {
  std::map<Formula, Formula> done;
  const auto rewrite = [&](const auto& self, Formula node) -> Formula {
    if (const auto known = done.find(node); known != done.end()) return known->second;
    if (const Formula other = replacement(node)) return done[node] = other;
    std::vector<Formula> operands;
    operands.reserve(node->operands.size());
    for (const Formula operand : node->operands) operands.push_back(self(self, operand));
    return done[node] = operands == node->operands
                            ? node
                            : make({node->kind, node->type, node->id, operands, node->op});
  };
  return rewrite(rewrite, formula);
}

Formula Formulas::replaced(Formula formula, Formula part, Formula by) {
  return rewritten(formula, [&](Formula node) { return node == part ? by : nullptr; });
}

Formula Formulas::at_origin(Formula formula, unsigned dimensions) {
  return rewritten(formula, [&](Formula node) -> Formula {
    if ((node->coordinates & dimensions) == 0) return node;
    return node->kind == NodeKind::Coordinate ? constant(Type::I32, 0) : nullptr;
  });
}

}  // namespace wsmodel::compiler
