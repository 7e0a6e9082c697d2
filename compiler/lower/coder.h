#pragma once

#include "compiler/lower/terms.h"

namespace wsmodel::compiler {

/// The program id that the other CTA of a pair has along the schedule's M.
constexpr int partner_axis = 3;
/// The same of the number that a CTA has among those that share a program.
constexpr int slice_axis = 4;

/// `head`, and then a body in braces, on lines of its own unless it is short.
std::string braced(const std::string& head, const std::string& body);

/// Prints formulas as CUDA.
class Coder {
 public:
  explicit Coder(const Terms& terms) : t_(terms) {}

  struct Context {
    /// The coordinate that `at.column` is. The other is `at.row`.
    Layout across = 1;
    /// Nodes that the code around has worked out.
    std::map<Formula, std::string> given{};
    /// Whether the last root is about to be rounded to its type, so that it need not be here.
    bool rounds_last = false;
  };

  /// `[&](At at) { ... }`, whose last statement is `form` with the roots for `{0}`, `{1}` and so on.
  [[nodiscard]] std::string lambda(const std::string& form, const std::vector<Formula>& roots,
                                   const Context& context) const;
  /// Of a formula that has no coordinates.
  [[nodiscard]] std::string scalar(Formula formula) const;
  [[nodiscard]] static std::string constant(Type type, Number number);

  /// Declares a scalar, which later code then calls by its name. Empty if it has one already.
  std::string let(const std::string& name, Formula formula);
  /// Names go out of scope with their block.
  std::map<Formula, std::string> names;

  [[nodiscard]] std::string pointer(int argument) const {
    return "params." + t_.k.program.arguments[argument].name;
  }
  /// A shared tile in its ring's latest slot.
  [[nodiscard]] std::string tile(int id) const;
  /// A `Window` of the device library.
  [[nodiscard]] std::string window(const Window& own, const Expr& rows) const;

 private:
  class Scope;
  const Terms& t_;
};

}  // namespace wsmodel::compiler
