#include "model/tape.h"

#include <algorithm>
#include <utility>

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

  const bool commutes =
      expr.op() == Op::Add || expr.op() == Op::Multiply || expr.op() == Op::And || expr.op() == Op::Or;
  if (commutes && operands[1] < operands[0]) std::swap(operands[0], operands[1]);
  if (expr.op() == Op::Select && operands[1] == operands[2]) return operands[1];

  const auto result = static_cast<Register>(known_.size());
  const auto [entry, is_new] = known_.try_emplace({expr.op(), expr.value(), operands}, result);
  if (!is_new) return entry->second;
  if (result >= std::tuple_size_v<Registers>) throw InputError("the pipeline's expressions are too many");

  batch_of_register_.push_back(0);
  if (expr.is_constant()) {
    constants_.push_back({result, expr.value()});
  } else if (expr.op() == Op::Symbol) {
    symbols_.push_back({result, expr.value()});
  } else {
    std::size_t earliest = 0;
    for (const Register operand : operands) earliest = std::max(earliest, batch_of_register_[operand]);
    batch_of_register_[result] = schedule(expr.op(), {result, operands}, earliest);
  }
  return result;
}

template <Op op>
void Tape::run_batch(const std::vector<Operation>& operations, Registers& registers) {
  for (const auto& [result, operands] : operations) {
    const Int first = registers[operands[0]];
    const Int second = registers[operands[1]];
    if constexpr (op == Op::Select) {
      const Int third = registers[operands[2]];
      registers[result] = first != 0 ? second : third;
    } else {
      registers[result] = apply(op, first, second);
    }
  }
}

std::size_t Tape::schedule(Op op, const Operation& operation, std::size_t earliest) {
  static constexpr auto runners = []<std::size_t... kind>(std::index_sequence<kind...>) {
    return std::array{&run_batch<static_cast<Op>(kind)>...};
  }
  (std::make_index_sequence<static_cast<std::size_t>(Op::Select) + 1>());
  const auto runner = runners.at(static_cast<std::size_t>(op));

  std::size_t index = earliest;
  while (index < batches_.size() && batches_[index].run != runner) ++index;
  if (index == batches_.size()) batches_.push_back({runner, {}});
  batches_[index].operations.push_back(operation);
  return index;
}

void Tape::run(const Values& values, Registers& registers) const {
  for (const Input& constant : constants_) registers[constant.result] = constant.value;
  for (const Input& symbol : symbols_) registers[symbol.result] = values[symbol.value];
  for (const Batch& batch : batches_) batch.run(batch.operations, registers);
}

}  // namespace wsmodel
