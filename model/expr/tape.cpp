#include "model/expr/tape.h"

#include <algorithm>
#include <utility>

#include "wsmodel/error.h"

namespace wsmodel {

namespace {

/// The operands change from config to config, so a branch on them would mostly be mispredicted.
Int choose(bool first, Int a, Int b) { return b ^ ((a ^ b) & -static_cast<Int>(first)); }

/// Many processors divide 32 bits several times as fast as 64.
Int quotient(Int a, Int b) {
  if (static_cast<std::uint64_t>(a | (b - 1)) >> 31 != 0) return apply(Op::Divide, a, b);
  return static_cast<std::uint32_t>(a) / static_cast<std::uint32_t>(b);
}

}  // namespace

Tape::Tape(const std::vector<int>& loop_slots) : sections_(2 * (loop_slots.size() + 1)) {
  for (std::size_t i = 0; i < loop_slots.size(); ++i) loop_of_slot_.at(loop_slots[i]) = i + 1;
}

Tape::Register Tape::add(const Expr& expr, std::size_t loop) {
  if (const auto known = added_.find(expr.identity()); known != added_.end()) return known->second.second;
  const Register result = append(expr, loop);
  added_.try_emplace(expr.identity(), expr, result);
  return result;
}

Tape::Register Tape::append(const Expr& expr, std::size_t loop) {
  if (expr.op() == Op::Named) return add(expr.operands()[0], loop);
  const std::size_t count = expr.operands().size();
  std::array<Register, 3> operands{};
  for (std::size_t i = 0; i < count; ++i) operands[i] = add(expr.operands()[i], loop);

  const bool commutes =
      expr.op() == Op::Add || expr.op() == Op::Multiply || expr.op() == Op::And || expr.op() == Op::Or;
  if (commutes && operands[1] < operands[0]) std::swap(operands[0], operands[1]);
  if (expr.op() == Op::Select && operands[1] == operands[2]) return operands[1];

  const auto result = static_cast<Register>(known_.size());
  const auto [entry, is_new] = known_.try_emplace({expr.op(), expr.value(), operands}, result);
  if (!is_new) return entry->second;
  if (result >= std::tuple_size_v<Registers>) throw InputError("the pipeline's expressions are too many");

  std::size_t home = expr.op() == Op::Symbol ? loop_of_slot_.at(expr.value()) : 0;
  for (std::size_t i = 0; i < count; ++i) home = std::max(home, place_of_register_[operands[i]].section / 2);
  Place place = {2 * home + (home < loop ? 1 : 0), 0};
  Section& section = sections_.at(place.section);
  if (expr.is_constant()) {
    section.constants.push_back({result, expr.value()});
  } else if (expr.op() == Op::Symbol) {
    section.symbols.push_back({result, expr.value()});
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      const Place& operand = place_of_register_[operands[i]];
      if (operand.section == place.section) place.batch = std::max(place.batch, operand.batch);
    }
    place.batch = schedule(expr.op(), {result, operands}, section.batches, place.batch);
  }
  place_of_register_.push_back(place);
  return result;
}

template <Op op>
void Tape::run_batch(const std::vector<Operation>& operations, Registers& registers) {
  for (const auto& [result, operands] : operations) {
    const Int a = registers[operands[0]];
    const Int b = registers[operands[1]];
    if constexpr (op == Op::Select) {
      registers[result] = choose(a != 0, b, registers[operands[2]]);
    } else if constexpr (op == Op::Min || op == Op::Max) {
      registers[result] = choose((a < b) == (op == Op::Min), a, b);
    } else if constexpr (op == Op::And) {
      registers[result] = static_cast<Int>(a != 0) & static_cast<Int>(b != 0);
    } else if constexpr (op == Op::Divide || op == Op::Share) {
      registers[result] = quotient(a, b);
    } else if constexpr (op == Op::CeilDivide) {
      registers[result] = quotient(a + b - 1, b);
    } else {
      registers[result] = apply(op, a, b);
    }
  }
}

std::size_t Tape::schedule(Op op, const Operation& operation, std::vector<Batch>& batches,
                           std::size_t earliest) {
  static constexpr auto runners = []<std::size_t... kind>(std::index_sequence<kind...>) {
    return std::array{&run_batch<static_cast<Op>(kind)>...};
  }
  (std::make_index_sequence<static_cast<std::size_t>(Op::Select) + 1>());
  const auto runner = runners.at(static_cast<std::size_t>(op));

  std::size_t index = earliest;
  while (index < batches.size() && batches[index].run != runner) ++index;
  if (index == batches.size()) batches.push_back({runner, {}});
  batches[index].operations.push_back(operation);
  return index;
}

void Tape::run(const Section& section, const Values& values, Registers& registers) {
  for (const Input& constant : section.constants) registers[constant.result] = constant.value;
  for (const Input& symbol : section.symbols) registers[symbol.result] = values[symbol.value];
  for (const Batch& batch : section.batches) batch.run(batch.operations, registers);
}

}  // namespace wsmodel
