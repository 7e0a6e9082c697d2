#include "solver/smtlib.h"

#include <fmt/format.h>

#include <unordered_map>

#include "base/text.h"

namespace wsmodel {
namespace {

class ScriptWriter {
 public:
  std::string write(const z3::expr_vector& assertions) {
    for (const z3::expr& assertion : assertions) count_uses(assertion);
    for (const z3::expr& assertion : assertions) {
      const std::string text = term(assertion);
      body_ += fmt::format("(assert {})\n", text);
    }
    return "(set-logic QF_LRA)\n" + declarations_ + body_ + "(check-sat)\n";
  }

 private:
  void count_uses(const z3::expr& expr) {
    if (uses_[expr.id()]++ > 0) return;
    for (unsigned i = 0; i < expr.num_args(); ++i) count_uses(expr.arg(i));
  }

  std::string term(const z3::expr& expr) {
    if (const auto known = names_.find(expr.id()); known != names_.end()) return known->second;
    const Z3_decl_kind kind = expr.decl().decl_kind();
    // The standard gives these two operands at least.
    if ((kind == Z3_OP_AND || kind == Z3_OP_OR) && expr.num_args() < 2)
      return expr.num_args() == 1 ? term(expr.arg(0)) : kind == Z3_OP_AND ? "true" : "false";
    if (kind == Z3_OP_UNINTERPRETED) {
      const std::string name =
          "|" + replace_all(replace_all(expr.decl().name().str(), "|", "_"), "\\", "_") + "|";
      declarations_ += fmt::format("(declare-const {} {})\n", name, expr.get_sort().to_string());
      return names_[expr.id()] = name;
    }
    if (expr.num_args() == 0) return names_[expr.id()] = expr.to_string();

    std::string text = "(" + (kind == Z3_OP_ITE ? "ite" : expr.decl().name().str());
    for (unsigned i = 0; i < expr.num_args(); ++i) text += " " + term(expr.arg(i));
    text += ")";
    constexpr std::size_t worth_a_name = 48;
    if (uses_[expr.id()] == 1 || text.size() < worth_a_name) return text;
    const std::string name = fmt::format("t{}", definitions_++);
    body_ += fmt::format("(define-fun {} () {} {})\n", name, expr.get_sort().to_string(), text);
    return names_[expr.id()] = name;
  }

  std::unordered_map<unsigned, std::size_t> uses_;
  std::unordered_map<unsigned, std::string> names_;
  std::size_t definitions_ = 0;
  std::string declarations_;
  std::string body_;
};

}  // namespace

std::string as_smtlib(const z3::solver& solver) { return ScriptWriter().write(solver.assertions()); }

}  // namespace wsmodel
