#pragma once

#include <span>
#include <string_view>

#include "compiler/program/types.h"
#include "model/pipeline/instructions.h"

namespace wsmodel::compiler {

/// An operation on single elements, all of one type. A comparison gives i1, and any other that type.
struct ScalarOp {
  /// For the integer types or the real ones. It has no `cuda` if it does not take them.
  template <class Host>
  struct Form {
    /// With `{0}`, `{1}` and `{2}` for the operands.
    const char* cuda = nullptr;
    Host host = nullptr;
    /// Of one element of 32 bits.
    Instructions<double> counts{};
  };

  std::string_view name;
  std::size_t arity;
  Form<Int (*)(Int a, Int b, bool is_unsigned)> on_integers;
  Form<double (*)(double a, double b, double c)> on_reals;
  bool compares = false;

  [[nodiscard]] const char* cuda(Type type) const { return is_real(type) ? on_reals.cuda : on_integers.cuda; }
  [[nodiscard]] const Instructions<double>& counts(Type type) const {
    return is_real(type) ? on_reals.counts : on_integers.counts;
  }
  [[nodiscard]] Type result(Type operands) const { return compares ? Type::I1 : operands; }
  [[nodiscard]] Number evaluate(Type type, std::span<const Number> operands) const;
};

/// Null if there is none.
const ScalarOp* find_scalar_op(std::string_view name);

/// What `op` leaves unchanged, if it is one that a reduction may have.
std::optional<Number> identity_of(const ScalarOp& op, Type type);

}  // namespace wsmodel::compiler
