#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace wsmodel {

using Int = std::int64_t;

constexpr int max_symbols = 120;
using SymbolSet = std::bitset<max_symbols>;
/// A value for each symbol of a pipeline, by slot.
using Values = std::array<Int, max_symbols>;

enum class Op : std::uint8_t {
  Constant,
  Symbol,
  Named,
  Add,
  Subtract,
  Multiply,
  Divide,
  CeilDivide,
  Share,
  Remainder,
  Min,
  Max,
  Less,
  LessEqual,
  Equal,
  And,
  Or,
  GroupTiles,
  Lookup,
  Select,
};

/// An immutable integer expression. Conditions are 0 or 1.
class Expr {
 public:
  Expr() : Expr(0) {}
  Expr(Int value);  // NOLINT(google-explicit-constructor): formulas read as arithmetic.
  static Expr symbol(std::string name, int slot);
  /// Gives `definition` a name, which explanations and generated code use in its place.
  static Expr named(std::string name, const Expr& definition);
  /// Folds constants and identities.
  static Expr make(Op op, std::vector<Expr> operands);

  [[nodiscard]] Op op() const;
  /// A constant's value or a symbol's slot.
  [[nodiscard]] Int value() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::vector<Expr>& operands() const;
  [[nodiscard]] const SymbolSet& symbols() const;
  /// The same for every copy of an expression, so that a walk can visit a common part once.
  [[nodiscard]] const void* identity() const { return node_.get(); }
  [[nodiscard]] bool is_constant() const { return op() == Op::Constant; }
  [[nodiscard]] bool is(Int constant) const { return is_constant() && value() == constant; }

  [[nodiscard]] Int evaluate(const Values& values) const {
    return is_constant() ? value() : op() == Op::Symbol ? values[value()] : evaluate_operation(values);
  }
  /// Replaces the symbols in `known` by their values.
  [[nodiscard]] Expr bind(const Values& values, const SymbolSet& known) const;
  /// The expression as C++.
  [[nodiscard]] std::string text() const;

 private:
  struct Node;
  explicit Expr(Node node);
  [[nodiscard]] Int evaluate_operation(const Values& values) const;
  std::shared_ptr<const Node> node_;
};

struct Expr::Node {
  Op op;
  Int value;
  std::vector<Expr> operands;
  SymbolSet symbols;
  std::string name;
};

inline Op Expr::op() const { return node_->op; }
inline Int Expr::value() const { return node_->value; }
inline const std::string& Expr::name() const { return node_->name; }
inline const std::vector<Expr>& Expr::operands() const { return node_->operands; }
inline const SymbolSet& Expr::symbols() const { return node_->symbols; }

/// Replaces symbols by expressions, drops names, and folds. Common parts stay common.
class Substitution {
 public:
  using Replacement = std::function<std::optional<Expr>(int slot)>;
  /// A replacement is itself substituted in.
  explicit Substitution(Replacement replacement) : replacement_(std::move(replacement)) {}

  Expr operator()(const Expr& expr);

 private:
  Expr rewrite(const Expr& expr);

  Replacement replacement_;
  /// Each holds its original too, so that the key is not reused.
  std::unordered_map<const void*, std::pair<Expr, Expr>> done_;
};

/// Saturates, so that a rule on a size sees an absurd one as too large.
inline Int product(Int a, Int b) {
  Int exact = 0;
  return __builtin_mul_overflow(a, b, &exact) ? Int{1} << 60 : exact;
}

/// As `group_tiles` in group_loads.h.
Int count_group_tiles(Int load, Int tile_rows);

/// As `lookup` in table.h.
Int look_up(Int table, Int index);

/// Applies a binary operator. Division by zero gives zero, since rules are evaluated on illegal configs too.
inline Int apply(Op op, Int a, Int b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return product(a, b);
    case Op::Divide:
    case Op::Share: return b == 0 ? 0 : a / b;
    case Op::CeilDivide: return b == 0 ? 0 : (a + b - 1) / b;
    case Op::Remainder: return b == 0 ? 0 : a % b;
    case Op::Min: return a < b ? a : b;
    case Op::Max: return a < b ? b : a;
    case Op::Less: return static_cast<Int>(a < b);
    case Op::LessEqual: return static_cast<Int>(a <= b);
    case Op::Equal: return static_cast<Int>(a == b);
    case Op::And: return static_cast<Int>(a != 0 && b != 0);
    case Op::Or: return static_cast<Int>(a != 0 || b != 0);
    case Op::GroupTiles: return count_group_tiles(a, b);
    case Op::Lookup: return look_up(a, b);
    default: return 0;
  }
}

inline Expr operator+(const Expr& a, const Expr& b) { return Expr::make(Op::Add, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return Expr::make(Op::Subtract, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return Expr::make(Op::Multiply, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return Expr::make(Op::Divide, {a, b}); }
inline Expr operator%(const Expr& a, const Expr& b) { return Expr::make(Op::Remainder, {a, b}); }
inline Expr operator<(const Expr& a, const Expr& b) { return Expr::make(Op::Less, {a, b}); }
inline Expr operator<=(const Expr& a, const Expr& b) { return Expr::make(Op::LessEqual, {a, b}); }
inline Expr operator&&(const Expr& a, const Expr& b) { return Expr::make(Op::And, {a, b}); }
inline Expr operator||(const Expr& a, const Expr& b) { return Expr::make(Op::Or, {a, b}); }
inline Expr equal(const Expr& a, const Expr& b) { return Expr::make(Op::Equal, {a, b}); }
inline Expr operator!(const Expr& a) { return equal(a, 0); }
inline Expr implies(const Expr& a, const Expr& b) { return !a || b; }
inline Expr ceil_div(const Expr& a, const Expr& b) { return Expr::make(Op::CeilDivide, {a, b}); }
inline Expr min(const Expr& a, const Expr& b) { return Expr::make(Op::Min, {a, b}); }
inline Expr max(const Expr& a, const Expr& b) { return Expr::make(Op::Max, {a, b}); }
inline Expr round_up(const Expr& a, const Expr& unit) { return ceil_div(a, unit) * unit; }
inline Expr divides(const Expr& unit, const Expr& a) { return equal(a % unit, 0); }
inline Expr select(const Expr& condition, const Expr& yes, const Expr& no) {
  return Expr::make(Op::Select, {condition, yes, no});
}
/// A division that a rule makes exact. `parts * share(total, parts)` folds to `total`, which shows the
/// solver that a CTA's work does not depend on how many warps share it.
inline Expr share(const Expr& total, const Expr& parts) { return Expr::make(Op::Share, {total, parts}); }

/// Whether the two are written alike.
bool is_same(const Expr& a, const Expr& b);

}  // namespace wsmodel
