#include "compiler/passes/polynomial.h"

namespace wsmodel::compiler {
namespace {

Polynomial product_of(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [first, times] : a) {
    for (const auto& [second, more] : b) {
      std::multiset<Formula, BySerial> factors = first;
      factors.insert(second.begin(), second.end());
      result[factors] += product(times, more);
    }
  }
  return result;
}

}  // namespace

Polynomial expanded(Formulas& f, Formula formula) {
  constexpr std::size_t most_terms = 64;
  const std::vector<Formula>& x = formula->operands;
  if (formula->is_literal()) return {{{}, formula->whole.value()}};
  if (formula->kind == Node::Kind::Constant && formula->whole.op() == Op::Multiply)
    return product_of(expanded(f, f.wide(formula->whole.operands()[0])),
                      expanded(f, f.wide(formula->whole.operands()[1])));
  if (formula->kind == Node::Kind::Convert && is_signed(x[0]->type) && bytes_of(formula->type) >= 4)
    return expanded(f, x[0]);
  if (formula->is("add") || formula->is("sub") || formula->is("mul")) {
    Polynomial result = expanded(f, x[0]);
    const Polynomial second = expanded(f, x[1]);
    if (formula->is("mul")) result = product_of(result, second);
    for (const auto& [factors, times] : formula->is("mul") ? Polynomial() : second)
      result[factors] += formula->is("add") ? times : -times;
    if (result.size() <= most_terms) return result;
  }
  return {{{f.wide(formula)}, 1}};
}

}  // namespace wsmodel::compiler
