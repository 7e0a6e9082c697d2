#include "compiler/passes/value_formulas.h"

namespace wsmodel::compiler {

Formula ValueFormulas::element(ValueId id, Indices at) {
  at.resize(value(id).shape.size());
  if (variables.contains(id)) return k_.element(variables.at(id), at);
  slots_.check_read(id, line);
  if (shared.contains(id)) return k_.shared(shared.at(id), at);
  const auto [entry, is_new] = elements_.try_emplace({id, at});
  if (is_new) entry->second = worked_out(id, at);
  return entry->second;
}

Formula ValueFormulas::worked_out(ValueId id, const Indices& at) {
  const Operation& definer = *facts_[id].definer;
  const Type type = value(id).type;
  const int number = definer.numbers.empty() ? 0 : definer.numbers[0];
  const auto operands = [&](std::size_t first = 0) {
    Indices all;
    for (const ValueId operand : std::span(definer.operands).subspan(first))
      all.push_back(element(operand, at));
    return all;
  };
  using enum Operation::Kind;
  switch (definer.kind) {
    case Constant: return f_.constant(type, definer.whole, definer.real);
    case Argument: return f_.leaf(Node::Kind::Argument, type, number);
    case ProgramId: return f_.leaf(Node::Kind::ProgramId, type, number);
    case GridSize: return f_.leaf(Node::Kind::GridSize, type, number);
    case Iota: return at[0];
    case Map: return f_.map(definer.op->name, operands());
    case Select: return f_.leaf(Node::Kind::Select, type, 0, operands());
    case Convert: return f_.convert(operands()[0], type);
    case Reinterpret: return f_.leaf(Node::Kind::Reinterpret, type, 0, operands());
    case Fill:
    case Load: return f_.leaf(Node::Kind::Read, type, number, operands());
    case Gather:
      return gathered.contains(id) ? k_.shared(gathered.at(id), operands(1))
                                   : element(definer.operands[0], operands(1));
    case View: {
      Indices inner;
      for (const int dimension : definer.numbers) inner.push_back(at[dimension]);
      return element(definer.operands[0], inner);
    }
    case If:
      return f_.select(whole(definer.operands[0]), element(definer.regions[0].yields[facts_[id].index], at),
                       element(definer.regions[1].yields[facts_[id].index], at));
    default: return induction(id, at);
  }
}

Formula ValueFormulas::trips_of(const Operation& loop) {
  const Formula begin = whole(loop.operands[0]);
  const Formula end = whole(loop.operands[1]);
  const Formula step = whole(loop.operands[2]);
  const Formula zero = f_.constant(step->type, 0);
  const Formula falls = f_.map("lt", {step, zero});
  const Formula span = f_.select(falls, f_.map("sub", {begin, end}), f_.map("sub", {end, begin}));
  const Formula stride = f_.select(falls, f_.map("neg", {step}), step);
  const Formula raised = f_.map("add", {span, f_.map("sub", {stride, f_.constant(step->type, 1)})});
  return f_.convert(f_.map("max", {f_.map("div", {raised, stride}), zero}), Type::I32);
}

Formula ValueFormulas::moved(Formula start, Formula trips, Formula step) {
  return f_.map("add", {start, f_.map("mul", {f_.convert(trips, step->type), step})});
}

Formula ValueFormulas::induction(ValueId id, const Indices& at) {
  const ValueFacts& own = facts_[id];
  const Operation& loop = *own.definer;
  const Formula trips =
      own.is_region_argument ? f_.leaf(Node::Kind::Counter, Type::I32, loops.at(&loop)) : trips_of(loop);
  if (own.is_region_argument && own.index == 0)
    return moved(whole(loop.operands[0]), trips, whole(loop.operands[2]));
  const std::size_t place = own.index - (own.is_region_argument ? 1 : 0);
  return moved(element(loop.operands[3 + place], at), trips, step_of(loop, place, at));
}

Formula ValueFormulas::step_of(const Operation& loop, std::size_t place, const Indices& at) {
  const Region& body = loop.regions[0];
  return beyond(body.yields[place], body.arguments[1 + place], body, at);
}

Formula ValueFormulas::beyond(ValueId id, ValueId carried, const Region& body, const Indices& at) {
  if (id == carried) return f_.constant(value(id).type, 0);
  const ValueFacts& own = facts_[id];
  const Operation& definer = *own.definer;
  if (own.region != &body || own.is_region_argument) return nullptr;
  if (definer.kind == Operation::Kind::For) {
    const Formula start = beyond(definer.operands[3 + own.index], carried, body, at);
    return start == nullptr ? nullptr : moved(start, trips_of(definer), step_of(definer, own.index, at));
  }
  for (std::size_t side = 0; definer.kind == Operation::Kind::Map && side < definer.operands.size(); ++side) {
    if (const Formula start = beyond(definer.operands[side], carried, body, at))
      return f_.map(definer.op->name, {start, element(definer.operands[1 - side], at)});
  }
  return nullptr;
}

}  // namespace wsmodel::compiler
