#include "compiler/lower/coder.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "compiler/lower/estimates.h"

namespace wsmodel::compiler {
namespace {

std::string filled(const std::string& form, const std::vector<std::string>& parts) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::string& part : parts) arguments.push_back(part);
  return fmt::vformat(form, arguments);
}

/// Whether its value is of its type without rounding.
bool is_exact(Formula map) {
  return map->op->compares || map->is("min") || map->is("max") || map->is("neg") || map->is("abs");
}

}  // namespace

/// The statements of one function. A node that is used twice gets a constant of its own.
class Coder::Scope {
 public:
  Scope(const Coder& coder, const Context& context, bool has_place)
      : coder_(coder), k_(coder.t_.k), context_(context), has_place_(has_place) {}

  std::string body(const std::string& form, const std::vector<Formula>& roots) {
    texts_ = coder_.names;
    texts_.insert(context_.given.begin(), context_.given.end());
    const std::vector<Formula> nodes = nodes_of(roots, [&](Formula node) { return !texts_.contains(node); });
    std::map<Formula, int> uses;
    for (const Formula root : roots) ++uses[root];
    for (const Formula node : nodes) {
      for (const Formula operand : texts_.contains(node) ? std::vector<Formula>() : node->operands)
        ++uses[operand];
    }
    std::string statements;
    for (int constants = 0; const Formula node : nodes) {
      if (texts_.contains(node)) continue;
      const bool is_left_to_round =
          context_.rounds_last && node == roots.back() && uses[node] == 1 && node->type != Type::E5m2;
      std::string& own = texts_[node] = text(node, is_left_to_round);
      constexpr std::size_t longest = 80;
      if (node->operands.empty() || node->kind == Node::Kind::Element ||
          (uses[node] == 1 && own.size() < longest))
        continue;
      const std::string name = fmt::format("t{}", constants++);
      statements +=
          fmt::format("const {} {} = {};\n", cuda_value(node->type), name, std::exchange(own, name));
    }
    std::vector<std::string> results;
    results.reserve(roots.size());
    for (const Formula root : roots) results.push_back(texts_.at(root));
    return statements + filled(form, results);
  }

 private:
  static std::string rounded(Type type, const std::string& value, bool is_needed) {
    return is_needed && is_narrow_real(type) ? fmt::format("rounded<{}>({})", cuda_name(type), value) : value;
  }

  static std::string conversion(Type from, Type to, const std::string& value) {
    if (to == Type::I1) return fmt::format("({} != 0)", value);
    if (std::string_view(cuda_value(from)) == cuda_value(to)) return value;
    return fmt::format(
        fmt::runtime(is_real(from) && !is_real(to) && bytes_of(to) < 4 ? "{}(int({}))" : "{}({})"),
        cuda_value(to), value);
  }

  [[nodiscard]] std::string text(Formula node, bool is_left_to_round) const {
    std::vector<std::string> x;
    x.reserve(node->operands.size());
    for (const Formula operand : node->operands) x.push_back(texts_.at(operand));
    const char* const type = cuda_name(node->type);
    const std::string exists = has_place_ ? "at.exists()" : "true";
    using enum Node::Kind;
    switch (node->kind) {
      case Constant:
        if (node->is_literal()) return constant(node->type, {node->whole.value(), node->real});
        return node->type == Type::I32 && node->whole.operands().empty()
                   ? node->whole.text()
                   : fmt::format("{}({})", type, node->whole.text());
      case Argument:
        return conversion(node->type == Type::I1 ? Type::I32 : node->type, node->type,
                          coder_.pointer(node->id));
      case ProgramId:
        return std::array{"program_x", "program_y", "program_z", "partner", "rank_n"}.at(node->id);
      case GridSize: return fmt::format("params.{}", grid_names.at(node->id));
      case Coordinate: return node->id == context_.across ? "at.column" : "at.row";
      case Counter: return coder_.t_.model->counter(node->id).text();
      case Map:
        return rounded(node->type, filled(node->op->cuda(node->operands[0]->type), x),
                       !is_left_to_round && !is_exact(node));
      case Select: return filled("where({}, {}, {})", x);
      case Convert:
        return rounded(node->type, conversion(node->operands[0]->type, node->type, x[0]), !is_left_to_round);
      case Reinterpret:
        return fmt::format("reinterpreted<{}, {}>({})", type, cuda_name(node->operands[0]->type), x[0]);
      case Element: return k_.variables[node->id].name + (x.empty() ? "()" : "(at)");
      case Shared: {
        const int inner = k_.tiles[node->id].inner;
        return fmt::format("{}.get<1>({}, {}, {}).get(0)", coder_.tile(node->id), exists,
                           x.size() == 2 ? x[1 - inner] : "0", x[inner]);
      }
      case Atomic:
        return fmt::format("atomic_{}<{}>({}, {{{}, {} && at.owns && at.exists() && !is_spare}}, {})",
                           node->op->name, type, coder_.pointer(node->id), x[0], x[1], x[2]);
      default:
        return fmt::format("read<{}, {}>({}, {{{}, {}, {}}})", type, !k_.f.may_be_written(node->id),
                           coder_.pointer(node->id), x[0],
                           node->coordinates != 0 ? fmt::format("both({}, {})", x[1], exists) : x[1], x[2]);
    }
  }

  const Coder& coder_;
  const Kernel& k_;
  const Context& context_;
  bool has_place_;
  std::map<Formula, std::string> texts_;
};

std::string Coder::constant(Type type, Number number) {
  if (type == Type::I1) return number.whole != 0 ? "true" : "false";
  if (type == Type::I32 && number.whole >= 0) return std::to_string(number.whole);
  if (type == Type::I64 && number.whole >= 0) return fmt::format("{}ll", number.whole);
  if (!is_real(type)) {
    const bool is_small = number.whole < 0 && number.whole >= -(Int{1} << 31);
    return is_small ? fmt::format("{}({})", cuda_name(type), number.whole)
                    : fmt::format("{}({}ull)", cuda_name(type), static_cast<std::uint64_t>(number.whole));
  }
  if (!std::isfinite(number.real))
    return fmt::format(
        fmt::runtime(type == Type::Fp64 ? "double(__uint_as_float({:#x}))" : "__uint_as_float({:#x})"),
        bits_of(number, Type::Fp32));
  std::string digits = type == Type::Fp64 ? fmt::format("{}", number.real)
                                          : fmt::format("{}", static_cast<float>(number.real));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (type != Type::Fp64) digits += "f";
  return std::signbit(number.real) ? "(" + digits + ")" : digits;
}

std::string Coder::lambda(const std::string& form, const std::vector<Formula>& roots,
                          const Context& context) const {
  return braced("[&](At at) ", Scope(*this, context, true).body(form, roots));
}

std::string Coder::scalar(Formula formula) const {
  const std::string body = Scope(*this, {}, false).body("return {};", {formula});
  constexpr std::size_t start = std::string_view("return ").size();
  return body.starts_with("return ") ? body.substr(start, body.size() - start - 1)
                                     : braced("[&] ", body) + "()";
}

std::string Coder::let(const std::string& name, Formula formula) {
  if (names.contains(formula)) return "";
  std::string declaration =
      fmt::format("const {} {} = {};", cuda_value(formula->type), name, scalar(formula));
  names[formula] = name;
  return declaration;
}

std::string Coder::tile(int id) const {
  const Expr& offset = t_.tiles[id].offset;
  return fmt::format("{}_t{{{}.slot(){}}}", t_.k.tiles[id].name, t_.name_of_ring(t_.k.tiles[id].ring),
                     offset.is(0) ? "" : " + " + offset.text());
}

std::string Coder::window(const Window& own, const Expr& rows) const {
  Formulas& f = t_.k.f;
  const Formula first_column = own.columns != nullptr ? f.minus(own.all_columns, own.columns) : f.wide(0);
  return braced("[&] ", Scope(*this, {}, false)
                            .body("return Window{{{}, {}, {}, {}, {}}};",
                                  {own.holds, own.origin, own.pitch,
                                   own.rows != nullptr ? own.rows : f.wide(rows), first_column})) +
         "()";
}

std::string braced(const std::string& head, const std::string& body) {
  constexpr std::size_t longest = 70;
  if (body.size() < longest && body.find('\n') == std::string::npos) return head + "{ " + body + " }";
  return head + "{\n  " + replace_all(body, "\n", "\n  ") + "\n}";
}

}  // namespace wsmodel::compiler
