#include "compiler/lower/estimates.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/lower/coder.h"
#include "compiler/passes/polynomial.h"
#include "model/cost/physics.h"
#include "model/expr/table.h"

namespace wsmodel::compiler {
namespace {

/// The loops of a config, which are outside every branch but those that the config settles. Returns false if
/// a config has several, or one elsewhere.
bool find_lone_loops(const Block& block, std::vector<const Statement*>& found) {
  // Of roles that are written by hand, each has its own.
  std::map<bool, int> holders;
  for (const Statement& statement : block) {
    const bool holds_loops = holds_any(statement.body, Statement::Kind::For) ||
                             holds_any(statement.otherwise, Statement::Kind::For);
    if (statement.kind == Statement::Kind::For) found.push_back(&statement), ++holders[statement.is_of_dma];
    if (!holds_loops) continue;
    const bool is_settled =
        statement.kind == Statement::Kind::If && statement.value->kind == Node::Kind::Constant;
    if (!is_settled || !find_lone_loops(statement.body, found) ||
        !find_lone_loops(statement.otherwise, found))
      return false;
    ++holders[statement.is_of_dma];
  }
  return !holders.empty() && std::ranges::all_of(holders, [](const auto& each) { return each.second == 1; });
}

/// Where nothing tells, the longer way is taken. A correction is there to be passed over.
bool is_taken_to_hold(const Kernel& kernel, const Statement& branch) {
  int lead = 0;
  for_each_statement(branch.body, [&](const Statement& /*each*/) { ++lead; });
  for_each_statement(branch.otherwise, [&](const Statement& /*each*/) { --lead; });
  return lead >= 0 && !is_correction(kernel, branch);
}

/// The simulator knows a box by its corner, so one that overlaps others gets the corner of the nearest whole
/// tile.
void align(Box& box, const Window& window, const Tensor& tensor) {
  const auto floored = [](const Expr& place, const Expr& unit) { return place / unit * unit; };
  box.row = floored(box.row, box.rows), box.column = floored(box.column, box.columns);
  if (box.batch.is_constant()) return;
  if (box.rows.is(1)) {
    box.batch = floored(box.batch, tensor.columns);
  } else if (window.pitch != nullptr && window.all_columns == nullptr && window.all_rows == nullptr) {
    box.batch = floored(box.batch, box.rows * tensor.pitch) + box.batch % tensor.pitch;
  }
}

/// The model takes a scalar that a loop carries, and that has no closed form, to keep this.
Formula first_value_of(const Kernel& kernel, int variable) {
  Formula first = nullptr;
  for_each_statement(kernel.body, [&](const Statement& each) {
    if (first == nullptr && each.kind == Statement::Kind::Assign && each.target == variable)
      first = each.value;
  });
  return first;
}

}  // namespace

std::optional<Expr> to_expr(Formula formula, const LeafExpr& of_leaf, Int most_parts) {
  std::map<Formula, std::optional<Expr>> done;
  std::map<Formula, Int> parts;
  for (const Formula node : nodes_of({formula})) {
    std::vector<std::optional<Expr>> given;
    std::vector<Expr> x;
    for (const Formula operand : node->operands) {
      if (const std::optional<Expr>& own = given.emplace_back(done[operand])) x.push_back(*own);
      if (most_parts > 0) parts[node] += parts[operand] + 1;
    }
    std::optional<Expr>& result = done[node];
    if (parts[node] > most_parts) parts[node] = 0, x.clear(), std::ranges::fill(given, std::nullopt);
    const bool has_all = x.size() == given.size() && !is_real(node->type);
    if (has_all && node->kind == Node::Kind::Map) result = as_expr(*node, x);
    if (has_all && node->kind == Node::Kind::Select) result = select(x[0], x[1], x[2]);
    if (has_all && node->kind == Node::Kind::Convert) result = node->type == Type::I1 ? !!x[0] : x[0];
    if (!result && !is_real(node->type)) result = of_leaf(node, given);
  }
  return done[formula];
}

Estimates::Estimates(Terms& terms, std::optional<Int> trips) : t_(terms), trips_(trips) {
  std::vector<const Statement*> lone;
  has_main_loop_ =
      !trips && find_lone_loops(t_.k.body, lone) && std::ranges::all_of(lone, [&](const Statement* loop) {
        return pacer_of(*loop).value == pacer_of(*lone[0]).value && is_known_at_launch(loop->value);
      });
  if (has_main_loop_) t_.p.schedule.steps = max(1, exact(pacer_of(*lone[0]).value).value_or(1));
}

void Estimates::add_counters() {
  for_each_statement(t_.k.body, [&](const Statement& loop) {
    if (loop.kind != Statement::Kind::For) return;
    loop_trips_[loop.target] = loop.value;
    counters_[loop.target] = has_main_loop_
                                 ? builtin::symbol(builtin::StepIndex)
                                 : t_.p.add(Symbol{fmt::format("trip{}", loop.target), SymbolKind::Runtime});
  });
}

Expr Estimates::program_id(int axis) const {
  const Schedule& schedule = t_.p.schedule;
  if (axis == slice_axis) return t_.rank_n();
  if (axis == t_.m_axis) return builtin::symbol(builtin::ItemM);
  if (axis == t_.n_axis) return builtin::symbol(builtin::ItemN);
  Expr batch = builtin::symbol(builtin::ItemBatch);
  const Expr& extent = t_.k.program.grid.at(axis);
  if (extent.is(1) || schedule.batches.is(1)) return 0;
  const Expr& first = t_.k.program.grid.at(t_.batch_axes.front());
  if (t_.k.program.grid.at(t_.batch_axes.back()).is(1) || t_.batch_axes.size() == 1) return batch;
  return axis == t_.batch_axes.front() ? batch % first : batch / first;
}

std::optional<Expr> Estimates::evaluate(Formula formula, bool guesses) const {
  const Program& program = t_.k.program;
  // Expressions are walked as trees, and an unrolled search doubles one with each trip.
  constexpr Int most_parts = 4000;
  return to_expr(
      formula,
      [&](Formula node, const std::vector<std::optional<Expr>>& x) -> std::optional<Expr> {
        using enum Node::Kind;
        switch (node->kind) {
          case Constant: return node->whole;
          case Argument: return program.arguments[node->id].size;
          case ProgramId: return program_id(node->id);
          case GridSize: return program.grid.at(node->id);
          case Counter: return counters_.at(node->id);
          default: break;
        }
        if (const std::optional<Int> table =
                node->kind == Read ? program.arguments[node->id].table : std::nullopt;
            table && x[0] && (x[1] || guesses))
          return select(x[1].value_or(1), lookup(*table, *x[0]), x[2].value_or(0));
        // An index is not negative.
        if (const std::optional<Int> unit = bit_unit_of(node); unit && x[0])
          return node->is("shr") ? *x[0] / *unit : *x[0] % *unit;
        if (!guesses) return std::nullopt;
        if (node->kind == Element && t_.k.variables[node->id].is_replicated)
          return evaluate(first_value_of(t_.k, node->id), true);
        // An index that is loaded is taken to be its own position, so that no two programs share
        // by chance.
        if (node->kind == Element) return program_id(t_.m_axis);
        return x.empty() ? 0 : x[node->kind == Select ? 1 : 0].value_or(0);
      },
      most_parts);
}

std::optional<Expr> Estimates::exact(Formula formula) const { return evaluate(formula, false); }

void Estimates::require_data(Formula formula, int line) const {
  const Program& program = t_.k.program;
  for (const Formula node : nodes_of({formula})) {
    if (program.may_guess || node->kind != Node::Kind::Read || is_real(node->type) ||
        program.arguments[node->id].table)
      continue;
    program.refuse(line, fmt::format("its time depends on the integers in {0}; pass a tensor that holds "
                                     "them, or assume={{\"{0}\": ...}}, within a program's 2 MiB of text",
                                     program.arguments[node->id].name));
  }
}

const Statement& Estimates::pacer_of(const Statement& loop) const {
  return t_.controls && !trips_ ? t_.controls->longest_like(loop) : loop;
}

Expr Estimates::control_of(const Statement& statement) const {
  const Controls::Counters counters = [&](int loop) { return counter(loop); };
  if (trips_) {
    // The long loops go round every ring twice.
    Expr deepest = 1;
    for (const Channel& channel : t_.p.channels) deepest = max(deepest, channel.depth);
    return t_.controls->in_case(statement.value, builtin::symbol(builtin::ItemM) / t_.cluster_m, 2 * deepest,
                                counters);
  }
  if (const std::optional<Expr> own = exact(statement.value)) return *own;
  require_data(statement.value, statement.line);
  return t_.controls->guessed(
      statement.value, guessed_trips, [&](Formula node) { return exact(node); }, counters);
}

Expr Estimates::is_own_trip(const Statement& loop) const {
  if (!t_.k.is_steering(loop)) return 1;
  if (pacer_of(loop).value != loop.value) return counter(loop.target) < control_of(loop);
  // The main loop has at least one step.
  return has_main_loop_ ? 0 < control_of(loop) : 1;
}

Expr Estimates::trips_of(const Statement& loop) const {
  if (t_.k.is_steering(loop)) return max(0, control_of(loop));
  if (trips_) return *trips_;
  if (has_main_loop_) return builtin::symbol(builtin::ItemSteps);
  if (loop.is_conditional) return guessed_trips;
  require_data(loop.value, loop.line);
  const bool may_be_guessed = std::ranges::none_of(nodes_of({loop.value}), [&](Formula node) {
    if (node->kind == Node::Kind::Element) return !t_.k.variables[node->id].is_replicated;
    return node->kind == Node::Kind::Read && !t_.k.program.arguments[node->id].table;
  });
  return evaluate(loop.value, may_be_guessed).value_or(guessed_trips);
}

std::vector<std::string> Estimates::guesses() const {
  std::set<std::string> all;
  for_each_statement(t_.k.body, [&](const Statement& each) {
    if (each.kind == Statement::Kind::For && !exact(each.value))
      all.insert(fmt::format("the trips of the loop{} are guessed", t_.p.place(each.line)));
    if (each.kind == Statement::Kind::If && !exact(each.value))
      all.insert(fmt::format("the condition{} is {}", t_.p.place(each.line),
                             t_.k.is_steering(each)         ? "guessed"
                             : is_taken_to_hold(t_.k, each) ? "taken to hold"
                                                            : "taken to fail"));
  });
  return {all.begin(), all.end()};
}

std::optional<LoopBounds> Estimates::bounds_of(const Statement& loop) const {
  if (has_main_loop_) return std::nullopt;
  return LoopBounds{counter(loop.target), 0, trips_of(pacer_of(loop))};
}

Expr Estimates::condition_of(const Statement& branch) const {
  if (t_.k.is_steering(branch)) return control_of(branch);
  // A check of the protocol goes both ways.
  if (trips_) return divides(2, builtin::symbol(builtin::ItemIndex) + *trips_);
  return exact(branch.value).value_or(Int{is_taken_to_hold(t_.k, branch)});
}

Formula Estimates::simplified(Formula sum) {
  Formulas& f = t_.k.f;
  std::vector<Formula> terms;
  for (const auto& [factors, times] : expanded(f, sum)) {
    Formula term = f.wide(Expr(times));
    for (const Formula factor : factors) term = f.times(term, factor);
    terms.push_back(term);
  }
  std::ranges::sort(terms, BySerial());
  Formula total = f.wide(0);
  for (const Formula term : terms) total = f.plus(total, term);
  return total;
}

/// A tensor is as large as it was, unless other sizes make the last program reach beyond that.
Expr Estimates::reach_of(int argument, Formula origin) {
  Formulas& f = t_.k.f;
  const std::function<Formula(Formula)> at_last = [&](Formula node) -> Formula {
    const Formula one = f.constant(Type::I32, 1);
    if (node->kind == Node::Kind::ProgramId && node->id != slice_axis)
      return f.map("sub", {f.leaf(Node::Kind::GridSize, Type::I32, node->id), one});
    return node->kind == Node::Kind::Counter
               ? f.map("sub", {f.rewritten(loop_trips_.at(node->id), at_last), one})
               : nullptr;
  };
  const Int elements = t_.k.program.arguments[argument].elements;
  const std::optional<Expr> last = exact(f.rewritten(origin, at_last));
  const std::vector<int> sizes = t_.p.slots_of(SymbolKind::Size);
  return last && std::ranges::any_of(sizes, [&](int slot) { return last->symbols()[slot]; })
             ? max(elements, *last + 1)
             : elements;
}

std::optional<Interval> Estimates::interval_of(Formula formula) const {
  return compiler::interval_of(formula, [&](Formula node) -> std::optional<Interval> {
    if (node->kind == Node::Kind::ProgramId)
      return Interval{0, (node->id == slice_axis ? t_.cluster_n : t_.k.program.grid.at(node->id)) - 1};
    if (node->kind == Node::Kind::Counter) {
      const std::optional<Interval> trips = interval_of(loop_trips_.at(node->id));
      return trips ? std::optional(Interval{0, max(0, trips->high - 1)}) : std::nullopt;
    }
    const std::optional<Expr> own = is_known_at_launch(node) ? exact(node) : std::nullopt;
    return own ? std::optional(Interval{*own, *own}) : std::nullopt;
  });
}

std::optional<Expr> Estimates::count_of(Formula formula) const {
  FormulaSet varying;
  for (const auto& [factors, times] : expanded(t_.k.f, formula)) {
    for (const Formula factor : factors) {
      if (times != 0 && !is_known_at_launch(factor)) varying.insert(factor);
    }
  }
  Expr count = 1;
  for (const Formula factor : varying) {
    const std::optional<Interval> own = interval_of(factor);
    if (!own) return std::nullopt;
    count = min(most_items, count * min(most_items, own->high - own->low + 1));
  }
  return count;
}

/// A kernel may use only a part of a tensor, such as a cache that is not yet full.
void Estimates::view(int argument, const Window& window, const Box& box) {
  const Argument& pointer = t_.k.program.arguments[argument];
  std::optional<Interval> own = window.inner >= 0 ? interval_of(window.origin) : std::nullopt;
  const std::optional<Expr> pitch = window.pitch != nullptr ? exact(window.pitch) : Expr(0);
  if (own && pitch) own->high = own->high + (box.rows - 1) * max(0, *pitch) + box.columns - 1;
  std::optional<Interval>& all = viewed_.try_emplace(argument, own).first->second;
  all = all && own && pitch ? std::optional(hull_of(*all, *own)) : std::nullopt;
  Expr elements = reach_of(argument, window.origin) + box.rows * box.columns;
  if (all) elements = min(elements, all->high - all->low + 1);
  for (Tensor& tensor : t_.p.tensors) {
    if (tensor.name == pointer.name) tensor.viewed_bytes = elements * tensor.element_bytes;
  }
}

Formula Estimates::at_start(Formula formula, Formula next) {
  Formulas& f = t_.k.f;
  return f.rewritten(formula, [&](Formula node) {
    return is_id_or_counter(node) ? f.constant(node->type, node == next ? 1 : 0) : nullptr;
  });
}

Expr Estimates::leaves_gaps(int argument, Formula offset, const Expr& spacing) {
  Formulas& f = t_.k.f;
  const std::vector<Argument>& arguments = t_.k.program.arguments;
  int stores = 0;
  for_each_statement(t_.k.body, [&](const Statement& s) {
    stores += s.kind == Statement::Kind::Store && arguments[s.target].storage == arguments[argument].storage;
  });
  const Formula origin = f.at_origin(offset);
  const Formula first = at_start(origin);
  if (stores > 1 || !exact(simplified(first))) return 0;
  Expr gaps = 1 < spacing;
  for (const Formula index : nodes_of({offset})) {
    if (!is_id_or_counter(index)) continue;
    const Expr distance = exact(simplified(f.minus(at_start(origin, index), first))).value_or(1);
    gaps = gaps &&
           (!distance || sector_bytes <= max(distance, 0 - distance) * bytes_of(arguments[argument].type));
  }
  return gaps;
}

Expr Estimates::spacing_of(int argument, Formula offset, const Shape& shape) {
  Formulas& f = t_.k.f;
  const Argument& pointer = t_.k.program.arguments[argument];
  const Formula first = at_start(offset);
  // Over several elements, those that only swap places count as neighbours.
  constexpr Int apart = 8;
  Expr spacing = dram_access_bytes / bytes_of(pointer.type);
  Expr elements = 1;
  for (int dimension = 0; dimension < std::ssize(shape); ++dimension) {
    if (!offset->moves_along(dimension)) continue;
    elements = elements * shape[dimension];
    const Formula later = f.replaced(first, f.coordinate(dimension), f.constant(Type::I32, apart));
    if (const std::optional<Expr> distance =
            exact(simplified(f.minus(f.at_origin(later), f.at_origin(first)))))
      spacing = min(spacing, max(*distance, 0 - *distance) / apart);
  }
  // A small table has few sectors.
  return max(1, min(spacing, reach_of(argument, f.at_origin(offset)) / elements));
}

Box Estimates::box_of(Direction direction, int argument, const Window& window, const Shape& shape, int line,
                      const Expr& spacing) {
  Formulas& f = t_.k.f;
  require_data(window.origin, line);
  const auto guessed = [&](Formula formula) { return evaluate(simplified(formula), true).value_or(0); };
  const int inner = window.inner >= 0 ? window.inner : static_cast<int>(shape.size()) - 1;
  const Argument& pointer = t_.k.program.arguments[argument];
  Box box = {0, 0, 0, shape.size() == 2 ? shape[1 - inner] : 1, shape.empty() ? 1 : shape[inner] * spacing};
  Tensor tensor = {pointer.name, Axis::N, box.rows, box.columns, bytes_of(pointer.type)};

  // A mask's bounds give the matrix its edges. What is left of the address tells its copies apart.
  Formula rest = window.origin;
  if (window.all_columns != nullptr) {
    const Formula column = f.minus(window.all_columns, window.columns);
    box.column = guessed(column), tensor.columns = max(1, guessed(window.all_columns));
    rest = f.minus(rest, column);
  }
  if (window.all_rows != nullptr && window.pitch != nullptr) {
    const Formula row = f.minus(window.all_rows, window.rows);
    box.row = guessed(row), tensor.rows = max(1, guessed(window.all_rows));
    rest = f.minus(rest, f.times(row, window.pitch));
  }
  if (window.pitch != nullptr && !window.pitch->equals(0))
    tensor.pitch = max(tensor.columns, guessed(window.pitch));
  if (tensor.pitch.is(0)) tensor.pitch = round_up(tensor.columns, 128);
  if (!is_known_at_launch(simplified(rest))) {
    Expr copies = ceil_div(reach_of(argument, window.origin), tensor.rows * tensor.columns);
    if (const std::optional<Expr> count = count_of(simplified(rest))) copies = min(copies, *count);
    tensor.layers = max(1, ceil_div(copies, t_.p.schedule.batches));
  }
  box.batch = guessed(rest);
  if (direction == Direction::Read && spacing.is(1) && window.inner >= 0) align(box, window, tensor);
  if (!spacing.is(1)) {
    // Accesses that interleave share their sectors, and a gather stays inside its table.
    const Int in_sector = expanded(f, rest)[{}] % (dram_access_bytes / bytes_of(pointer.type));
    box.batch = exact(simplified(rest))
                    ? guessed(f.minus(rest, f.wide(Expr(in_sector)))) / spacing
                    : box.batch % ceil_div(reach_of(argument, window.origin), box.rows * box.columns);
  }

  const std::string key =
      fmt::format("{} {} {} {}", argument, tensor.rows.text(), tensor.columns.text(), tensor.layers.is(1));
  if (!tensors_.contains(key)) tensors_[key] = t_.p.add(tensor);
  box.tensor = tensors_[key];
  view(argument, window, box);
  return box;
}

}  // namespace wsmodel::compiler
