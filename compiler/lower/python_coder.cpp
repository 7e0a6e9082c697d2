#include "compiler/lower/python_coder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace wsmodel::compiler {

/// The lines of one statement. A node that is used twice, or that is long, gets a variable.
class PythonCoder::Scope {
 public:
  Scope(PythonCoder& coder, const Statement& s) : coder_(coder), k_(coder.k_), s_(s), texts_(coder.names_) {
    const auto is_open = [&](Formula node) { return !coder.names_.contains(node); };
    const std::vector<Formula> nodes = nodes_of(s.formulas(), is_open);
    std::map<Formula, int> uses;
    for (const Formula node : nodes) {
      for (const Formula operand : node->operands) uses[operand] += static_cast<int>(is_open(node));
    }
    for (const Formula node : nodes) {
      if (!is_open(node)) continue;
      std::string& own = texts_[node] = text(node);
      constexpr std::size_t longest = 60;
      const bool is_leaf = node->operands.empty() || node->kind == Node::Kind::Element ||
                           (node->kind == Node::Kind::Shared && own.size() < longest);
      if (is_leaf || uses[node] == 0 || (uses[node] == 1 && own.size() < longest)) continue;
      const std::string name = coder.free(fmt::format("t{}", coder.temporaries_++));
      lines_ += fmt::format("{} = {}\n", name, bare(std::exchange(own, name)));
    }
  }

  /// `last` after the lines that it needs.
  [[nodiscard]] std::string ending_in(const std::string& last) const { return lines_ + last; }

  /// With its own type, which a number would take from what it meets.
  [[nodiscard]] std::string typed(Formula node) const {
    const bool is_implied = node->type == Type::I1 || node->type == Type::I32 || node->type == Type::Fp32;
    return node->kind != Node::Kind::Constant || is_implied
               ? bare(texts_.at(node))
               : fmt::format("tl.full((), {}, {})", bare(texts_.at(node)), type(node->type));
  }

  /// In the statement's shape.
  [[nodiscard]] std::string whole(Formula node) const {
    if (node->coordinates + 1 == 1U << s_.shape.size()) return typed(node);
    if (node->coordinates == 0)
      return fmt::format("tl.full({}, {}, {})", coder_.shape(s_.shape), bare(texts_.at(node)),
                         type(node->type));
    return fmt::format("tl.broadcast_to({}, {})", typed(node), coder_.shape(s_.shape));
  }

  /// The same in registers. A mere name for a slot's tile would go with the slot.
  [[nodiscard]] std::string copied(Formula node) const {
    const bool is_in_slot = node->kind == Node::Kind::Shared && coder_.is_in_channel(node->id);
    return is_in_slot ? fmt::format("tl.where(True, {0}, {0})", whole(node)) : whole(node);
  }

  [[nodiscard]] std::string pointers(int argument, Formula offset) const {
    const bool is_whole = offset->coordinates + 1 == 1U << s_.shape.size();
    return k_.program.arguments[argument].name + " + " + (is_whole ? texts_.at(offset) : whole(offset));
  }

  [[nodiscard]] std::string update(const ScalarOp* op, int argument, Formula offset, Formula mask,
                                   Formula value) const {
    const std::string verb =
        op == nullptr ? "store" : "atomic_" + replace_all(std::string(op->name), "exchange", "xchg");
    return fmt::format("tl.{}({}, {}, {})", verb, pointers(argument, offset), typed(value), typed(mask));
  }

 private:
  /// Without the parentheses around it.
  static std::string bare(const std::string& text) {
    int depth = 0;
    for (std::size_t i = 0; i + 1 < text.size(); ++i) {
      depth += static_cast<int>(text[i] == '(') - static_cast<int>(text[i] == ')');
      if (depth == 0) return text;
    }
    return text.size() < 2 ? text : text.substr(1, text.size() - 2);
  }

  [[nodiscard]] std::string constant(Formula node) const {
    if (node->type == Type::I1) return node->whole.evaluate(coder_.values_) != 0 ? "True" : "False";
    if (node->type == Type::U64) return std::to_string(static_cast<std::uint64_t>(node->whole.value()));
    if (!is_real(node->type)) return coder_.amount(node->whole);
    const std::string digits = fmt::format("{}", node->real);
    if (!std::isfinite(node->real)) return "float(\"" + digits + "\")";
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }

  [[nodiscard]] std::string along(const std::string& vector, int coordinate) const {
    return s_.shape.size() < 2 ? vector : vector + (coordinate == 0 ? "[:, None]" : "[None, :]");
  }

  [[nodiscard]] std::string indexed(const std::string& name, const Shape& extents, Formula node) const {
    const std::vector<Formula>& at = node->operands;
    if (at.empty() || (extents.size() == 1 && extents[0].is(1))) return name;
    const auto is_plain = [&](std::size_t d) {
      return at[d]->kind == Node::Kind::Coordinate && is_same_shape({extents[d]}, {s_.shape[at[d]->id]});
    };
    if (at.size() == 1 && is_plain(0)) return along(name, at[0]->id);
    if (at.size() == 2 && is_plain(0) && is_plain(1) && at[0] != at[1])
      return at[0]->id == 0 ? name : name + ".T";
    k_.program.refuse(s_.line, "a partition cannot be printed with a tile that is gathered or reshaped");
  }

  [[nodiscard]] std::string mapped(Formula node) const {
    static const std::map<std::string_view, const char*> signs = {
        {"add", "+"}, {"sub", "-"}, {"mul", "*"}, {"div", "/"}, {"rem", "%"}, {"lt", "<"},   {"le", "<="},
        {"eq", "=="}, {"ne", "!="}, {"and", "&"}, {"or", "|"},  {"xor", "^"}, {"shl", "<<"}, {"shr", ">>"}};
    const std::vector<Formula>& x = node->operands;
    if (node->is("neg")) return "(-" + texts_.at(x[0]) + ")";
    if (node->is("rcp")) return "(1 / " + texts_.at(x[0]) + ")";
    if (const auto sign = signs.find(node->op->name); sign != signs.end())
      return fmt::format("({} {} {})", texts_.at(x[0]),
                         node->is("div") && !is_real(node->type) ? "//" : sign->second, texts_.at(x[1]));
    std::vector<std::string> operands;
    operands.reserve(x.size());
    for (const Formula operand : x) operands.push_back(typed(operand));
    const std::string function = node->is("min")   ? "minimum"
                                 : node->is("max") ? "maximum"
                                                   : "math." + std::string(node->op->name);
    return fmt::format("tl.{}({})", function, fmt::join(operands, ", "));
  }

  [[nodiscard]] std::string text(Formula node) const {
    const std::vector<Formula>& x = node->operands;
    using enum Node::Kind;
    switch (node->kind) {
      case Constant: return constant(node);
      case Argument: return k_.program.arguments[node->id].name;
      case ProgramId: return fmt::format("tl.program_id({})", node->id);
      case GridSize: return fmt::format("tl.num_programs({})", node->id);
      case Coordinate:
        return along(fmt::format("tl.arange(0, {})", coder_.amount(s_.shape[node->id])), node->id);
      case Counter: return coder_.counter(node->id);
      // The language widens some narrow operands.
      case Map:
        return mapped(node) +
               (node->type != Type::I1 && bytes_of(node->type) < 4 ? ".to(" + type(node->type) + ")" : "");
      case Select: return fmt::format("tl.where({}, {}, {})", typed(x[0]), typed(x[1]), typed(x[2]));
      case Convert: return fmt::format("{}.to({})", texts_.at(x[0]), type(node->type));
      case Reinterpret: return fmt::format("tl.cast({}, {}, bitcast=True)", typed(x[0]), type(node->type));
      case Element: return indexed(coder_.variable(node->id), k_.variables[node->id].shape, node);
      case Shared: return indexed(coder_.tile(node->id), k_.tiles[node->id].shape, node);
      case Atomic: return update(node->op, node->id, x[0], x[1], x[2]);
      default:
        return fmt::format("tl.load({} + {}, {}, {})", k_.program.arguments[node->id].name, texts_.at(x[0]),
                           typed(x[1]), typed(x[2]));
    }
  }

  PythonCoder& coder_;
  const Kernel& k_;
  const Statement& s_;
  std::map<Formula, std::string> texts_;
  std::string lines_;
};

std::string PythonCoder::type(Type own) {
  if (own == Type::E4m3 || own == Type::E5m2) return own == Type::E4m3 ? "tl.float8e4nv" : "tl.float8e5";
  const char* const kind = own == Type::Bf16                   ? "bfloat"
                           : is_real(own)                      ? "float"
                           : is_signed(own) || own == Type::I1 ? "int"
                                                               : "uint";
  return fmt::format("tl.{}{}", kind, own == Type::I1 ? 1 : 8 * bytes_of(own));
}

std::string PythonCoder::free(std::string name) const {
  while (std::ranges::count(k_.program.arguments, name, &Argument::name) > 0 || k_.program.symbols.find(name))
    name += "_";
  return name;
}

std::string PythonCoder::amount(const Expr& over_knobs) const {
  const Op op = over_knobs.op();
  if (op == Op::Symbol) return over_knobs.name();
  if (op != Op::Add && op != Op::Subtract && op != Op::Multiply)
    return std::to_string(over_knobs.evaluate(values_));
  return fmt::format("({} {} {})", amount(over_knobs.operands()[0]),
                     op == Op::Add        ? "+"
                     : op == Op::Subtract ? "-"
                                          : "*",
                     amount(over_knobs.operands()[1]));
}

std::string PythonCoder::shape(const Shape& extents) const {
  std::vector<std::string> all;
  for (const Expr& extent : extents) all.push_back(amount(extent));
  return fmt::format("({}{})", fmt::join(all, ", "), all.size() == 1 ? "," : "");
}

bool PythonCoder::is_in_channel(int tile) const {
  return k_.tiles[tile].is_fetched() && !is_same_shape(k_.tiles[tile].shape, {1});
}

std::string PythonCoder::tile(int id) const {
  const std::optional<int>& leader = k_.rings[k_.tiles[id].ring].follows;
  return free(k_.tiles[leader && is_in_channel(id) ? k_.rings[*leader].tiles[t_.place_of(id)] : id].name);
}

std::string PythonCoder::dot(const Statement& s) const {
  const auto operand = [&](const DotOperand& own, int summed) {
    return (own.is_in_registers ? variable(own.id) : tile(own.id)) + (own.summed == summed ? "" : ".T");
  };
  const bool is_async = s.kind == Statement::Kind::Dot;
  return fmt::format("{} = tl.{}({}, {}{}{})", variable(s.target), is_async ? "async_dot" : "dot",
                     operand(s.a, 1), operand(s.b, 0), s.clears ? "" : ", " + variable(s.target),
                     is_async     ? ""
                     : s.is_exact ? ", input_precision=\"ieee\""
                                  : ", input_precision=\"tf32\"");
}

std::string PythonCoder::statement(const Statement& s) {
  using enum Statement::Kind;
  if (s.is_dot()) return dot(s);
  if (s.kind == Order) return "tl.debug_barrier()";
  if (s.kind == Unpack || s.kind == Print)
    k_.program.refuse(s.line, "a partition cannot be printed with packed weights, or with a print");
  if (s.kind == Let && names_.contains(s.value)) return "";
  const Scope scope(*this, s);
  const auto assigning = [&](const std::string& name, const std::string& value) {
    return scope.ending_in(name + " = " + value);
  };
  if (s.kind == Let) return assigning(names_[s.value] = free(s.name), scope.typed(s.value));
  if (s.kind == Assign) return assigning(variable(s.target), scope.copied(s.value));
  if (s.kind == Store) return scope.ending_in(scope.update(s.op, s.target, s.offset, s.mask, s.value));
  if (s.kind == Fetch && !is_in_channel(s.target)) return assigning(tile(s.target), scope.typed(s.value));
  if (s.kind == Fetch) {
    const std::vector<Formula>& x = s.value->operands;
    return scope.ending_in(fmt::format("tl.async_load({}, {}, {}, {})", buffer_of(s.target),
                                       scope.pointers(s.value->id, x[0]), scope.typed(x[1]),
                                       scope.typed(x[2])));
  }
  if (s.op == nullptr) return assigning(tile(s.target), scope.copied(s.value));
  static const std::map<std::pair<Statement::Kind, std::string_view>, const char*> functions = {
      {{Reduce, "add"}, "sum"},     {{Reduce, "min"}, "min"},   {{Reduce, "max"}, "max"},
      {{Reduce, "xor"}, "xor_sum"}, {{Share, "add"}, "cumsum"}, {{Share, "mul"}, "cumprod"}};
  const auto function = functions.find({s.kind, s.meeting == Statement::Meeting::Tree ? s.op->name : "max"});
  if (function == functions.end()) k_.program.refuse(s.line, "the language has no such reduction");
  return assigning(s.kind == Reduce ? variable(s.target) : tile(s.target),
                   fmt::format("tl.{}({}, {}{})", function->second, scope.whole(s.value), s.dimension,
                               s.is_reversed ? ", reverse=True" : ""));
}

std::string PythonCoder::count_trips(const Statement& loop) {
  if (loop.is_conditional) k_.program.refuse(loop.line, "a partition cannot be printed with this `while`");
  const Scope scope(*this, loop);
  return scope.ending_in(trips(loop) + " = " + scope.typed(loop.value));
}

std::string PythonCoder::first_values(const Statement& loop) const {
  std::string text;
  const std::optional<Overlap> overlap = find_overlap(k_, loop);
  if (!overlap || t_.overlap.evaluate(values_) == 0) return text;
  text += "\n" + counter(loop.target) + " = 0";
  Touches tail;
  for (const Statement* each : overlap->tail) tail.add(*each);
  for (const int id : Touches(loop).writes) {
    if (tail.reads.contains(id) && !loop.carried.contains(id))
      text += fmt::format("\n{} = tl.zeros({}, {})", variable(id), shape(k_.variables[id].shape),
                          type(k_.variables[id].type));
  }
  return text;
}

std::string PythonCoder::loop(const Statement& loop, const Expr& first_trip) const {
  return fmt::format("for {} in range({}{}):", counter(loop.target),
                     first_trip.evaluate(values_) != 0 ? "1, " : "", trips(loop));
}

std::string PythonCoder::if_any_trip(const Statement& loop) const { return "if 0 < " + trips(loop) + ":"; }

std::string PythonCoder::branch(const Statement& branch) {
  const Scope scope(*this, branch);
  return scope.ending_in("if " + scope.typed(branch.value) + ":");
}

}  // namespace wsmodel::compiler
