#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "compiler/program/program.h"

// One element of a tile, as a function of its coordinates. Addresses and masks never need more than this, so
// any thread can work out any element of them, in any layout.

namespace wsmodel::compiler {

struct Node;
/// Equal formulas are the same node.
using Formula = const Node*;

struct Node {
  enum class Kind : std::uint8_t {
    Constant,
    Argument,
    ProgramId,
    GridSize,
    Coordinate,
    Counter,  // The trips that a loop has made so far.
    Given,    // Stands for code that the printer is given.
    Map,
    Select,
    Convert,
    Reinterpret,
    Element,  // Of a variable, at coordinates.
    Shared,   // Of a tile in shared memory, at any indices.
    Read,     // From global memory: offset, mask and other.
    Atomic,   // Offset, mask and value. It has an effect, so it is only ever the whole value of a `Share`.
  };

  Kind kind = Kind::Constant;
  Type type = Type::I32;
  /// Of the argument, axis, dimension, loop, variable or tile.
  int id = 0;
  std::vector<Formula> operands{};
  const ScalarOp* op = nullptr;
  Expr whole{};
  double real = 0;

  // All that it depends on, at any depth.
  unsigned coordinates = 0;
  unsigned program_ids = 0;
  std::set<int> counters{};
  std::set<int> variables{};
  std::set<int> tiles{};
  bool reads_memory = false;
  /// Whether a store of the kernel may reach what it reads.
  bool is_volatile = false;
  /// In the order of making, which unlike an address is the same in every run.
  int serial = 0;

  [[nodiscard]] bool is(std::string_view name) const { return kind == Kind::Map && op->name == name; }
  [[nodiscard]] bool is_literal() const { return kind == Kind::Constant && whole.is_constant(); }
  [[nodiscard]] bool equals(Int value) const { return is_literal() && whole.is(value) && real == 0; }
  [[nodiscard]] bool moves_along(int dimension) const { return (coordinates >> dimension & 1) != 0; }
  /// Whether it has the same value wherever in a program it is worked out.
  [[nodiscard]] bool is_pure() const { return variables.empty() && tiles.empty() && !is_volatile; }
};

struct BySerial {
  bool operator()(Formula a, Formula b) const { return a->serial < b->serial; }
};
using FormulaSet = std::set<Formula, BySerial>;

/// Each node under the roots once, after its operands. It does not enter those that `enters` turns down.
std::vector<Formula> nodes_of(const std::vector<Formula>& roots,
                              const std::function<bool(Formula)>& enters = {});

/// Makes and owns formulas, and folds constants and identities.
class Formulas {
 public:
  explicit Formulas(const Program& program);

  Formula leaf(Node::Kind kind, Type type, int id, std::vector<Formula> operands = {});
  Formula constant(Type type, const Expr& whole, double real = 0);
  Formula truth(const Expr& holds) { return constant(Type::I1, holds); }
  Formula coordinate(int dimension) { return leaf(Node::Kind::Coordinate, Type::I32, dimension); }
  std::vector<Formula> coordinates(std::size_t rank);
  Formula map(std::string_view op, std::vector<Formula> operands);
  Formula atomic(const ScalarOp& op, int argument, std::vector<Formula> operands);
  Formula select(Formula condition, Formula yes, Formula no);
  Formula convert(Formula value, Type to);

  // These take any integers, and work in 64 bits.
  Formula wide(Formula value) { return convert(value, Type::I64); }
  Formula wide(const Expr& value) { return constant(Type::I64, value); }
  /// Without this, a 0 would pass for a null formula.
  Formula wide(int value) { return wide(Expr(value)); }
  Formula plus(Formula a, Formula b) { return map("add", {wide(a), wide(b)}); }
  Formula minus(Formula a, Formula b) { return map("sub", {wide(a), wide(b)}); }
  Formula times(Formula a, Formula b) { return map("mul", {wide(a), wide(b)}); }
  Formula at_most(Formula a, Formula b) { return map("le", {wide(a), wide(b)}); }
  Formula both(Formula a, Formula b) { return map("and", {a, b}); }
  Formula either(Formula a, Formula b) { return map("or", {a, b}); }

  /// Replaces, from the top down, each node for which `replacement` gives one.
  Formula rewritten(Formula formula, const std::function<Formula(Formula)>& replacement);
  Formula replaced(Formula formula, Formula part, Formula by);
  /// At the first element of these dimensions, as a mask of bits.
  Formula at_origin(Formula formula, unsigned dimensions = 3);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] bool may_be_written(int argument) const;

 private:
  Formula make(Node node);
  Formula keep(Node node);
  Formula fold_map(const Node& node);
  Formula fold_identity(const Node& node);
  Formula fold_conversion(const Node& node);

  const Program& program_;
  std::set<int> written_storages_;
  std::deque<Node> nodes_;
  std::map<std::string, Formula> by_key_;
};

/// The model's operation for one on signed integers or on truths, if it has one.
std::optional<Expr> as_expr(const Node& map, const std::vector<Expr>& operands);

}  // namespace wsmodel::compiler
