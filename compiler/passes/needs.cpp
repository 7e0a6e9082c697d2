#include <algorithm>

#include "compiler/passes/passes.h"

namespace wsmodel::compiler {
namespace {

/// Conditions on coordinate 0, all of which hold wherever an element matters. Without any set, none does.
using Need = std::optional<FormulaSet>;
using Needs = std::array<Need, 2>;

class NeedFinder {
 public:
  explicit NeedFinder(Kernel& kernel)
      : k_(kernel), of_variables_(kernel.variables.size()), of_tiles_(kernel.tiles.size()) {}

  std::vector<std::array<FormulaSet, 2>> run() && {
    for (has_changed_ = true; std::exchange(has_changed_, false);)
      for_each_statement(k_.body, [&](const Statement& statement) { pass_back(statement); });
    std::vector<std::array<FormulaSet, 2>> found;
    found.reserve(of_tiles_.size());
    for (const Needs& needs : of_tiles_)
      found.push_back({needs[0].value_or(FormulaSet()), needs[1].value_or(FormulaSet())});
    return found;
  }

 private:
  /// An element matters if any one of its uses needs it.
  void widen(Need& need, const Need& use) {
    if (!use) return;
    has_changed_ |= !need;
    if (!need) need = use;
    has_changed_ |= std::erase_if(*need, [&](Formula condition) { return !use->contains(condition); }) > 0;
  }

  Needs needs_of_store(const Statement& store) {
    Needs needs = {FormulaSet(), FormulaSet()};
    for (const Formula conjunct : conjuncts_of(store.mask)) {
      if (!conjunct->is_pure() || (conjunct->coordinates != 1 && conjunct->coordinates != 2)) continue;
      needs.at(conjunct->coordinates - 1)
          ->insert(k_.f.replaced(conjunct, k_.f.coordinate(1), k_.f.coordinate(0)));
    }
    return needs;
  }

  void pass_back(Formula formula, const Needs& needs) {
    for (const Formula node : nodes_of({formula})) {
      if (node->kind != Node::Kind::Element && node->kind != Node::Kind::Shared) continue;
      Needs& own = (node->kind == Node::Kind::Element ? of_variables_ : of_tiles_)[node->id];
      for (std::size_t d = 0; d < node->operands.size(); ++d) {
        const Formula index = node->operands[d];
        widen(own.at(d), index->kind == Node::Kind::Coordinate ? needs.at(index->id) : FormulaSet());
      }
    }
  }

  void pass_back(const DotOperand& operand, const Need& need) {
    Needs& own = (operand.is_in_registers ? of_variables_ : of_tiles_)[operand.id];
    widen(own.at(operand.summed), FormulaSet());
    widen(own.at(1 - operand.summed), need);
  }

  void pass_back(const Statement& s) {
    const Needs everywhere = {FormulaSet(), FormulaSet()};
    // An element that nobody needs must still not send a load astray.
    for (const Formula node : nodes_of(s.formulas())) {
      if (node->kind >= Node::Kind::Shared) {
        for (const Formula operand : node->operands) pass_back(operand, everywhere);
      }
    }
    using enum Statement::Kind;
    if (s.kind == Assign) pass_back(s.value, Needs(of_variables_[s.target]));
    if (s.kind == Unpack) pass_back(s.a, FormulaSet()), pass_back(s.b, FormulaSet());
    if (s.kind == Print) pass_back(s.value, everywhere);
    if (s.kind == Share) {
      Needs needs = of_tiles_[s.target];
      if (s.op != nullptr) needs.at(s.dimension) = FormulaSet();
      pass_back(s.value, needs);
    }
    if (s.is_dot()) pass_back(s.a, of_variables_[s.target][0]), pass_back(s.b, of_variables_[s.target][1]);
    if (s.kind == Store)
      pass_back(s.value, needs_of_store(s)), pass_back(s.offset, everywhere), pass_back(s.mask, everywhere);
    if (s.kind == Reduce) {
      Needs needs = everywhere;
      if (s.shape.size() == 2) needs.at(1 - s.dimension) = of_variables_[s.target][0];
      pass_back(s.value, needs);
    }
    // A condition on a loop's counter means something else in the next trip.
    for (const int variable : s.carried) {
      for (Need& need : of_variables_[variable]) {
        if (need)
          has_changed_ |=
              std::erase_if(*need, [&](Formula each) { return each->counters.contains(s.target); }) > 0;
      }
    }
  }

  Kernel& k_;
  std::vector<Needs> of_variables_;
  std::vector<Needs> of_tiles_;
  bool has_changed_ = false;
};

}  // namespace

std::vector<std::array<FormulaSet, 2>> find_needs(Kernel& kernel) { return NeedFinder(kernel).run(); }

}  // namespace wsmodel::compiler
