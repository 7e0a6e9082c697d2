#include "model/tape.h"

#include "wsmodel/error.h"

namespace wsmodel {

Tape::Register Tape::add(const Expr& expr) {
  if (const auto known = added_.find(expr.identity()); known != added_.end()) return known->second.second;
  const Register result = append(expr);
  added_.try_emplace(expr.identity(), expr, result);
  return result;
}

Tape::Register Tape::append(const Expr& expr) {
  if (expr.op() == Op::Named) return add(expr.operands()[0]);
  std::array<Register, 3> operands{};
  for (std::size_t i = 0; i < expr.operands().size(); ++i) operands[i] = add(expr.operands()[i]);

  const auto result = static_cast<Register>(known_.size());
  const auto [entry, is_new] = known_.try_emplace({expr.op(), expr.value(), operands}, result);
  if (!is_new) return entry->second;
  if (result >= std::tuple_size_v<Registers>) throw InputError("the pipeline's expressions are too many");

  if (expr.is_constant()) {
    constants_.push_back({result, expr.value()});
  } else if (expr.op() == Op::Symbol) {
    symbols_.push_back({result, expr.value()});
  } else {
    operations_.push_back({expr.op(), result, operands});
  }
  return result;
}

void Tape::run(const Values& values, Registers& registers) const {
  for (const Input& constant : constants_) registers[constant.result] = constant.value;
  for (const Input& symbol : symbols_) registers[symbol.result] = values[symbol.value];
  for (const auto& [op, result, operands] : operations_) {
    const Int first = registers[operands[0]];
    registers[result] =
        op == Op::Select ? registers[operands[first != 0 ? 1 : 2]] : apply(op, first, registers[operands[1]]);
  }
}

}  // namespace wsmodel
