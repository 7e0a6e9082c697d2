#include "compiler/lower/role_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace wsmodel::compiler {
namespace {

/// The name in `const TYPE NAME = ...`, or "".
std::string declared_by(const std::string& code) {
  return code.starts_with("const ") ? split(code, ' ').at(2) : "";
}

/// From the end back, so that a scalar goes with the only one that used it.
void drop_unused_scalars(Steps& steps, std::set<std::string>& used) {
  for (std::size_t i = steps.size(); i-- > 0;) {
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { kind.body; }) drop_unused_scalars(kind.body, used);
        },
        static_cast<Step::variant&>(steps[i]));
    const std::string code = steps[i].code.value_or("");
    if (const std::string name = declared_by(code); !name.empty() && !used.contains(name)) {
      steps.erase(steps.begin() + static_cast<Int>(i));
    } else {
      used.merge(words_in(code));
    }
  }
}

}  // namespace

Steps RoleWriter::placed(Steps steps, const Statement& statement) {
  for (Step& step : steps) {
    if (step.line == 0) step.line = statement.line;
    std::visit(
        [&](auto& kind) {
          if constexpr (requires { kind.body; }) kind.body = placed(std::move(kind.body), statement);
        },
        static_cast<Step::variant&>(step));
  }
  return steps;
}

Steps RoleWriter::let(const std::string& name, Formula formula) {
  Instructions<double> counts;
  for (const Formula node : nodes_of({formula}, [&](Formula each) { return !coder_.names.contains(each); })) {
    if (coder_.names.contains(node)) continue;
    if (node->kind == Node::Kind::Map) counts = counts + node->op->counts(node->operands[0]->type);
    if (node->kind == Node::Kind::Read) counts.misses = 1;
  }
  const std::string declaration = coder_.let(name, formula);
  if (declaration.empty()) return {};
  const auto of_warp = [](double count) { return Expr(static_cast<Int>(32 * count)); };
  return {
      printed_as(lane_work(counts.map(of_warp, [](double count) { return Expr(static_cast<Int>(count)); })),
                 declaration)};
}

std::string RoleWriter::trips_name(const Statement& loop) { return fmt::format("trips{}", loop.target); }

Step RoleWriter::count_trips(const Statement& loop) const {
  return code(fmt::format("const int {} = {};", trips_name(loop), coder_.scalar(loop.value)));
}

Step RoleWriter::loop(const Statement& statement, Steps body, const Expr& first_trip) {
  const std::string counter = model_.counter(statement.target).text();
  const std::string goes_on =
      statement.is_conditional ? coder_.scalar(statement.value) : counter + " < " + trips_name(statement);
  if (const Expr is_own = model_.is_own_trip(statement); !is_own.is(1))
    body = {printed_as(If{.condition = is_own, .body = std::move(body), .is_surveyed = true}, "")};
  return printed_as(ForSteps{std::move(body), model_.bounds_of(statement)},
                    fmt::format("for (int {0} = {1}; {2}; ++{0})", counter, first_trip.text(), goes_on));
}

Step RoleWriter::if_any_trip(const Statement& statement, Steps body, bool is_rare) {
  return printed_as(If{0 < model_.trips_of(statement), std::move(body), is_rare},
                    fmt::format("if (0 < {})", trips_name(statement)));
}

Steps RoleWriter::branch(const Statement& statement, Steps yes, Steps no) {
  if (statement.value->kind == Node::Kind::Constant)
    return {If{statement.value->whole, std::move(yes)}, If{!statement.value->whole, std::move(no)}};
  const Expr condition = model_.condition_of(statement);
  Steps both = {printed_as(If{.condition = condition, .body = std::move(yes), .is_surveyed = true},
                           "if (" + coder_.scalar(statement.value) + ")")};
  if (!no.empty())
    both.push_back(
        printed_as(If{.condition = !condition, .body = std::move(no), .is_surveyed = true}, "else"));
  return both;
}

Step RoleWriter::for_programs(const Steps& body) const {
  const auto id = [](int axis, const std::string& value) {
    return code(fmt::format("const int program_{} = {};", "xyz"[axis], value));
  };
  // A pair's spare CTA runs the grid's last program again, and stores nothing.
  const std::string last = fmt::format("params.{} - 1", grid_names.at(t_.m_axis));
  Steps steps = {id(t_.m_axis, fmt::format("cluster_m == 1 ? item.m : least(item.m, {})", last)),
                 code(fmt::format("const int partner = least(item.m ^ 1, {});", last)),
                 code(fmt::format("const bool is_spare = cluster_m > 1 && item.m > {};", last))};
  if (t_.n_axis) {
    steps = steps + Steps{id(*t_.n_axis, "item.n"), id(t_.batch_axes[0], "item.batch")};
  } else {
    const char* const first = grid_names.at(t_.batch_axes[0]);
    steps = steps + Steps{id(t_.batch_axes[0], fmt::format("item.batch % params.{}", first)),
                          id(t_.batch_axes[1], fmt::format("item.batch / params.{}", first))};
  }
  steps = steps + body;
  std::set<std::string> used;
  drop_unused_scalars(steps, used);
  return ForItems{std::move(steps)};
}

Local RoleWriter::declaration_of(const Variable& variable) const {
  const auto uses_it = [&](const Block& block) {
    return std::ranges::any_of(block, [&](const Statement& each) {
      return Touches(each).writes.contains(static_cast<int>(&variable - k_.variables.data()));
    });
  };
  Expr needed = Int{uses_it(k_.body)};
  if (const Statement* choice = k_.body.size() == 1 ? &k_.body[0] : nullptr;
      choice != nullptr && choice->kind == Statement::Kind::If && choice->value->kind == Node::Kind::Constant)
    needed = select(choice->value->whole, Int{uses_it(choice->body)}, Int{uses_it(choice->otherwise)});
  return {fmt::format("{}<{}{}> {};", variable.is_packed ? "Fragments" : "Tile", cuda_name(variable.type),
                      variable.shape.empty() ? "" : ", " + Axes(variable.shape, variable.across).text(),
                      variable.name),
          needed};
}

}  // namespace wsmodel::compiler
