#include "compiler/passes/kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/source_writer.h"

namespace wsmodel::compiler {
namespace {

bool meet(const std::set<int>& a, const std::set<int>& b) {
  return std::ranges::any_of(a, [&](int each) { return b.contains(each); });
}

class Dumper {
 public:
  explicit Dumper(const Kernel& kernel) : kernel_(kernel) {}

  void print(const Block& block) {
    for (const Statement& statement : block) {
      const std::string head = fmt::format("{}: {}", statement.line, text(statement));
      if (statement.kind != Statement::Kind::For && statement.kind != Statement::Kind::If) {
        out.line(head);
        continue;
      }
      out.open(head), print(statement.body), out.close();
      if (!statement.otherwise.empty()) out.open("else"), print(statement.otherwise), out.close();
    }
  }

  SourceWriter out;

 private:
  std::string text(Formula node) {
    if (const auto named = names_.find(node); named != names_.end()) return named->second;
    std::vector<std::string> operands;
    operands.reserve(node->operands.size());
    for (const Formula operand : node->operands) operands.push_back(text(operand));
    const auto call = [&](std::string_view name) {
      return fmt::format("{}({})", name, fmt::join(operands, ", "));
    };
    using enum Node::Kind;
    switch (node->kind) {
      case Constant: return is_real(node->type) ? fmt::format("{}", node->real) : node->whole.text();
      case Argument: return kernel_.program.arguments[node->id].name;
      case ProgramId: return fmt::format("program_id{}", node->id);
      case GridSize: return fmt::format("grid{}", node->id);
      case Coordinate: return node->id == 0 ? "i" : "j";
      case Counter: return fmt::format("trip{}", node->id);
      case Map: return call(node->op->name);
      case Select: return call("select");
      case Convert: return call(name_of(node->type));
      case Reinterpret: return call(fmt::format("as_{}", name_of(node->type)));
      case Element: return call(kernel_.variables[node->id].name);
      case Shared: return call(kernel_.tiles[node->id].name);
      case Atomic:
        return call(fmt::format("atomic_{}_{}", node->op->name, kernel_.program.arguments[node->id].name));
      default: return call("read_" + kernel_.program.arguments[node->id].name);
    }
  }

  std::string text(const Statement& s) {
    const auto variable = [&](int id) { return kernel_.variables[id].name; };
    const auto operand = [&](const DotOperand& own) {
      return own.is_in_registers ? variable(own.id) : kernel_.tiles[own.id].name;
    };
    const std::string value = s.value != nullptr ? text(s.value) : "";
    const std::string over = s.shape.empty() ? "" : s.across == 0 ? " [i across]" : " [i down]";
    using enum Statement::Kind;
    switch (s.kind) {
      case Let: return fmt::format("let {} = {}", names_[s.value] = s.name, value);
      case Assign: return fmt::format("{} = {}{}", variable(s.target), value, over);
      case Share:
        return fmt::format(
            "share {} = {}{}{}", kernel_.tiles[s.target].name,
            s.op != nullptr ? fmt::format("running {} along {} of ", s.op->name, s.dimension) : "", value,
            over);
      case Fetch: return fmt::format("fetch {} = {}", kernel_.tiles[s.target].name, value);
      case Reduce:
        return fmt::format("{} = {} along {} of {}{}", variable(s.target), s.op->name, s.dimension, value,
                           over);
      case Dot:
      case WarpDot:
        return fmt::format("{} {} {} . {}", variable(s.target), s.clears ? "=" : "+=", operand(s.a),
                           operand(s.b));
      case Store:
        return fmt::format("{} {}[{}] = {} if {}{}", s.op != nullptr ? s.op->name : "store",
                           kernel_.program.arguments[s.target].name, text(s.offset), value, text(s.mask),
                           over);
      case Unpack: return fmt::format("{} = unpack {} by {}", variable(s.target), operand(s.a), operand(s.b));
      case Order: return "order";
      case Get: return fmt::format("get channel{}", s.target);
      case Consumed: return fmt::format("release channel{}", s.target);
      case Wait: return fmt::format("wait for all but {} dots", s.target);
      case Print: return "print " + value;
      case For: return fmt::format("for trip{} {} {}", s.target, s.is_conditional ? "while" : "below", value);
      default: return "if " + value;
    }
  }

  const Kernel& kernel_;
  std::map<Formula, std::string> names_;
};

}  // namespace

std::vector<Formula> Statement::formulas() const {
  std::vector<Formula> all = {value, offset, mask};
  std::erase(all, nullptr);
  return all;
}

void Touches::add(const Statement& statement) {
  using enum Statement::Kind;
  for (const Formula formula : statement.formulas()) {
    reads.insert(formula->variables.begin(), formula->variables.end());
    tiles.insert(formula->tiles.begin(), formula->tiles.end());
  }
  if (statement.writes_variable()) writes.insert(statement.target);
  if (statement.kind == Unpack) tiles.insert({statement.a.id, statement.b.id});
  if (statement.is_dot()) {
    has_dot |= statement.kind == Dot;
    if (!statement.clears) reads.insert(statement.target);
    for (const DotOperand& operand : {statement.a, statement.b})
      (operand.is_in_registers ? reads : tiles).insert(operand.id);
  }
  for (const Block* block : {&statement.body, &statement.otherwise}) {
    for (const Statement& inner : *block) add(inner);
  }
}

bool Touches::conflicts_with(const Touches& other) const {
  return meet(writes, other.reads) || meet(writes, other.writes) || meet(reads, other.writes);
}

Kernel::Kernel(Program own, const Economies& its_economies)
    : program(std::move(own)), economies(its_economies), symbols(program.symbols), f(program), affine(f) {
  for_each_operation(program.body, [&](const Operation& dot) {
    has_large_dots |= dot.kind == Operation::Kind::Unpack || program.roles;
    if (dot.kind != Operation::Kind::Dot) return;
    const Value& a = program.values[dot.operands[0]];
    const Shape& b = program.values[dot.operands[1]].shape;
    // wgmma would waste half of its rows or more, and there is too little to load for a DMA role to pay.
    has_large_dots |= bytes_of(a.type) == 1 || !always(a.shape[0] <= 32 && b[0] * b[1] <= 2048);
  });
}

std::string Kernel::numbered(const std::string& name) {
  std::string whole;
  while (whole.empty() || symbols.find(whole))
    whole = fmt::format("{}_{}", name.empty() ? "value" : name, ++names_);
  return whole;
}

int Kernel::add(Variable variable) {
  variable.name = numbered(variable.name);
  variables.push_back(std::move(variable));
  return static_cast<int>(variables.size()) - 1;
}

int Kernel::add(SharedTile tile) {
  tile.name = numbered(tile.name);
  tiles.push_back(std::move(tile));
  return static_cast<int>(tiles.size()) - 1;
}

Formula Kernel::element(int variable, std::vector<Formula> indices) {
  return f.leaf(Node::Kind::Element, variables[variable].type, variable, std::move(indices));
}

Formula Kernel::shared(int tile, std::vector<Formula> indices) {
  return f.leaf(Node::Kind::Shared, tiles[tile].type, tile, std::move(indices));
}

bool Kernel::is_elementwise() const {
  bool is = true;
  for_each_statement(body, [&](const Statement& each) {
    is &=
        each.shape.size() < 2 && each.kind != Statement::Kind::Reduce && each.kind != Statement::Kind::Share;
  });
  return is;
}

bool Kernel::writes_operand(const Statement& statement) const {
  return statement.kind == Statement::Kind::Share && tiles[statement.target].is_multiplied;
}

bool Kernel::is_steering(const Statement& statement) const {
  using enum Statement::Kind;
  const auto each = [&](const Statement& inner) { return is_steering(inner); };
  return program.roles &&
         (statement.is_async || statement.kind == Fetch ||
          (Get <= statement.kind && statement.kind <= Wait) || std::ranges::any_of(statement.body, each) ||
          std::ranges::any_of(statement.otherwise, each));
}

std::vector<int> Kernel::rings_of_channel(int channel) const {
  std::vector<int> found;
  for (int ring = 0; ring < std::ssize(rings); ++ring) {
    if (tiles[rings[ring].tiles.front()].channel == channel) found.push_back(ring);
  }
  return found;
}

bool Kernel::always(const Expr& holds) const {
  return std::ranges::all_of(program.configs,
                             [&](const Values& config) { return holds.evaluate(config) != 0; });
}

bool holds_any(const Block& block, Statement::Kind kind) {
  bool found = false;
  for_each_statement(block, [&](const Statement& statement) { found |= statement.kind == kind; });
  return found;
}

std::string dump(const Kernel& kernel) {
  Dumper dumper(kernel);
  dumper.print(kernel.body);
  return dumper.out.text();
}

}  // namespace wsmodel::compiler
