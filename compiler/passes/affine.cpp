#include "compiler/passes/affine.h"

#include <algorithm>
#include <numeric>

#include "compiler/program/verify.h"

namespace wsmodel::compiler {
namespace {

/// In elements.
constexpr Int longest_run = 16;

bool is_index_type(Type type) { return type == Type::I32 || type == Type::I64; }

bool keeps_index(Formula node) {
  return node->kind == Node::Kind::Convert && is_index_type(node->type) &&
         is_index_type(node->operands[0]->type);
}

std::array<Expr, 2> only_along(int dimension, const Expr& length) {
  return {dimension == 0 ? length : 1, dimension == 1 ? length : 1};
}

}  // namespace

bool is_known_at_launch(Formula formula) {
  return std::ranges::all_of(nodes_of({formula}), [](Formula node) {
    using enum Node::Kind;
    if (node->kind == Map)
      return as_expr(*node, {node->operands.front()->whole, node->operands.back()->whole}).has_value() &&
             !node->is("shl");
    if (node->kind == Convert) return node->type == Type::I64 && keeps_index(node);
    return (node->kind == Constant || node->kind == Argument || node->kind == GridSize ||
            node->kind == Select) &&
           (is_index_type(node->type) || node->type == Type::I1);
  });
}

std::vector<Formula> conjuncts_of(Formula mask) {
  std::vector<Formula> all = nodes_of({mask}, [](Formula node) { return node->is("and"); });
  std::erase_if(all, [](Formula node) { return node->is("and") || node->equals(1); });
  return all;
}

std::optional<Affine::Line> Affine::line_of(Formula value, int dimension, const Expr& length) {
  if (!value->moves_along(dimension)) return Line{f_.wide(0), f_.truth(1)};
  if (!is_index_type(value->type)) return std::nullopt;
  if (value->kind == Node::Kind::Coordinate) return Line{f_.wide(1), f_.truth(1)};
  const std::tuple key = {value, dimension, length.text()};
  if (const auto known = lines_.find(key); known != lines_.end()) return known->second;
  const std::vector<Formula>& x = value->operands;
  std::optional<Line> line;
  if (keeps_index(value)) line = line_of(x[0], dimension, length);
  if (value->kind == Node::Kind::Select) line = line_of_choice(x[0], x[1], x[2], dimension, length);
  if (value->kind == Node::Kind::Map) line = line_of_map(value, dimension, length);
  return lines_[key] = line;
}

std::optional<Affine::Line> Affine::line_of_choice(Formula condition, Formula yes, Formula no, int dimension,
                                                   const Expr& length) {
  const std::optional<Line> first = line_of(yes, dimension, length);
  if (!first) return std::nullopt;
  // Clamping an index leaves it as it is inside the matrix.
  if (condition->moves_along(dimension))
    return Line{first->slope, f_.both(first->holds, is_all_on(condition, only_along(dimension, length)))};
  const std::optional<Line> second = line_of(no, dimension, length);
  if (!second) return std::nullopt;
  return Line{f_.select(condition, first->slope, second->slope), f_.both(first->holds, second->holds)};
}

std::optional<Affine::Line> Affine::line_of_map(Formula value, int dimension, const Expr& length) {
  Formula a = value->operands.front();
  Formula b = value->operands.back();
  const bool is_extreme = value->is("min") || value->is("max");
  if ((is_extreme || value->is("mul")) && !a->moves_along(dimension)) std::swap(a, b);
  if (is_extreme)
    return line_of_choice(value->is("min") ? f_.map("le", {a, b}) : f_.map("le", {b, a}), a, b, dimension,
                          length);

  const std::optional<Line> first = line_of(a, dimension, length);
  const std::optional<Line> second = line_of(b, dimension, length);
  if (!first || !second) return std::nullopt;
  const auto [slope, holds] = *first;
  if (value->is("add") || value->is("sub"))
    return Line{f_.map(value->op->name, {slope, second->slope}), f_.both(holds, second->holds)};
  if (value->is("neg")) return Line{f_.minus(f_.wide(0), slope), holds};
  if (b->moves_along(dimension)) return std::nullopt;
  if (value->is("mul")) return Line{f_.times(slope, b), holds};
  if (value->is("shl")) return Line{f_.map("shl", {slope, f_.wide(b)}), holds};
  if (!value->is("rem") && !value->is("div")) return std::nullopt;
  // Both are linear until the remainder wraps.
  const Formula last = f_.plus(f_.map("rem", {a, b}), f_.times(slope, f_.wide(length - 1)));
  const Formula rises = f_.both(f_.at_most(f_.wide(0), a), f_.at_most(f_.wide(0), slope));
  return Line{value->is("rem") ? slope : f_.wide(0),
              f_.both(f_.both(holds, rises), f_.map("lt", {last, f_.wide(b)}))};
}

int Affine::contiguous_dimension(Formula offset, const Shape& shape) {
  for (int dimension = static_cast<int>(shape.size()); dimension-- > 0;) {
    const std::optional<Line> line = line_of(offset, dimension, shape[dimension]);
    if (line && line->slope->equals(1)) return dimension;
  }
  return -1;
}

Formula Affine::margin_of(Formula comparison) {
  if ((!comparison->is("lt") && !comparison->is("le")) || !is_index_type(comparison->operands[0]->type))
    return nullptr;
  return f_.plus(f_.minus(comparison->operands[1], comparison->operands[0]),
                 f_.wide(comparison->is("le") ? 1 : 0));
}

Formula Affine::is_all_on(Formula mask, const Lengths& lengths) {
  const auto spans = [&](Formula node, int dimension) {
    return node->moves_along(dimension) && !lengths.at(dimension).is(1);
  };
  if (!spans(mask, 0) && !spans(mask, 1)) return mask;
  if (mask->is("and") || mask->is("or"))
    return f_.map(mask->op->name,
                  {is_all_on(mask->operands[0], lengths), is_all_on(mask->operands[1], lengths)});
  const Formula margin = margin_of(mask);
  if (margin == nullptr) return f_.truth(0);
  Formula least = margin;
  Formula holds = f_.truth(1);
  for (const int dimension : {0, 1}) {
    if (!spans(margin, dimension)) continue;
    const std::optional<Line> line = line_of(margin, dimension, lengths.at(dimension));
    if (!line || spans(line->slope, 1 - dimension) || spans(line->holds, 1 - dimension)) return f_.truth(0);
    least = f_.plus(least,
                    f_.map("min", {f_.wide(0), f_.times(line->slope, f_.wide(lengths.at(dimension) - 1))}));
    holds = f_.both(holds, line->holds);
  }
  return f_.both(holds, f_.at_most(f_.wide(1), least));
}

Formula Affine::is_multiple(Formula value, const Expr& unit, int dimension) {
  // The coordinate is one itself, and the value's slope is a whole number.
  value = f_.at_origin(value, 1U << dimension);
  const Formula low_bits = f_.map("and", {f_.wide(value), f_.wide(unit - 1)});
  const Int multiple = multiple_of(value);
  return f_.either(f_.truth(multiple == longest_run ? 1 : unit <= multiple),
                   f_.map("eq", {low_bits, f_.wide(0)}));
}

Formula Affine::is_steady(Formula mask, int dimension, const Expr& length, const Expr& run) {
  if (!mask->moves_along(dimension)) return f_.truth(1);
  if (mask->is("and") || mask->is("or") || mask->is("xor"))
    return f_.both(is_steady(mask->operands[0], dimension, length, run),
                   is_steady(mask->operands[1], dimension, length, run));
  const Formula margin = margin_of(mask);
  const Formula all_on = is_all_on(mask, only_along(dimension, length));
  if (margin == nullptr) return all_on;
  const std::optional<Line> line = line_of(margin, dimension, length);
  if (!line || !line->holds->equals(1) || !(line->slope->equals(1) || line->slope->equals(-1))) return all_on;
  return f_.either(is_multiple(f_.minus(margin, f_.wide(line->slope->equals(1) ? 1 : 0)), run, dimension),
                   all_on);
}

Formula Affine::moves_in_runs(Formula offset, Formula mask, int dimension, const Expr& length,
                              const Expr& run) {
  const std::optional<Line> line = line_of(offset, dimension, length);
  if (!line || !line->slope->equals(1)) return f_.truth(0);
  const Formula aligned = line->holds->equals(1)
                              ? is_multiple(offset, run, dimension)
                              : f_.map("eq", {f_.map("and", {offset, f_.wide(run - 1)}), f_.wide(0)});
  return f_.both(f_.both(line->holds, aligned), is_steady(mask, dimension, length, run));
}

Formula Affine::with_coarse_bounds(Formula value, int dimension, const Expr& length) {
  const Formula coordinate = f_.coordinate(dimension);
  return f_.rewritten(value, [&](Formula node) -> Formula {
    if (!node->moves_along(dimension) || node->kind == Node::Kind::Read || node->kind == Node::Kind::Shared)
      return node;
    if (!node->is_pure() || margin_of(node) == nullptr) return nullptr;
    for (const Int run : {longest_run, longest_run / 2}) {
      if (is_steady(node, dimension, length, run)->equals(1))
        return f_.replaced(node, coordinate, f_.map("and", {coordinate, f_.constant(Type::I32, -run)}));
    }
    return node;
  });
}

Formula Affine::with_narrow_bounds(Formula value) {
  return f_.rewritten(value, [&](Formula node) -> Formula {
    if (node->coordinates == 0 || node->kind >= Node::Kind::Shared) return node;
    if (node->kind != Node::Kind::Map || !node->op->compares || node->operands[0]->type != Type::I64)
      return nullptr;
    const Formula gap = f_.minus(node->operands[1], node->operands[0]);
    Formula moved = f_.constant(Type::I32, 0);
    for (const int dimension : {0, 1}) {
      const std::optional<Line> line = line_of(gap, dimension, most_tile_elements);
      if (!line || !line->holds->equals(1) || !line->slope->is_literal() ||
          std::abs(line->slope->whole.value()) > 1)
        return nullptr;
      if (!line->slope->equals(0))
        moved = f_.map(line->slope->equals(1) ? "sub" : "add", {moved, f_.coordinate(dimension)});
    }
    if (!gap->is_pure()) return nullptr;
    constexpr Int far = Int{1} << 30;
    const Formula first = f_.map("max", {f_.map("min", {f_.at_origin(gap), f_.wide(far)}), f_.wide(-far)});
    return f_.map(node->op->name, {moved, f_.convert(first, Type::I32)});
  });
}

Int Affine::multiple_of(Formula value) {
  const auto passes = [](Formula node) {
    return keeps_index(node) || node->kind == Node::Kind::Select || node->is("add") || node->is("sub") ||
           node->is("mul") || node->is("min") || node->is("max") || node->is("neg") || node->is("rem");
  };
  std::map<Formula, Int> multiples;
  for (const Formula node :
       nodes_of({value}, [&](Formula each) { return passes(each) && is_index_type(each->type); })) {
    Int& own = multiples[node] = 1;
    if (!is_index_type(node->type)) continue;
    if (node->kind == Node::Kind::Argument) {
      own = f_.program().arguments[node->id].multiple;
      relied_on_.insert(node->id);
    } else if (node->kind == Node::Kind::Constant) {
      own = longest_run;
      for (const Values& config : f_.program().configs) own = std::gcd(own, node->whole.evaluate(config));
    } else if (passes(node)) {
      const Int a = multiples[node->operands[node->kind == Node::Kind::Select ? 1 : 0]];
      const Int b = multiples[node->operands.back()];
      own = std::min(longest_run, node->is("mul") ? a * b : std::min(a, b));
    }
  }
  return multiples[value];
}

Formula Affine::launch_part(Formula sum) {
  if (is_known_at_launch(sum)) return f_.wide(sum);
  if (keeps_index(sum)) return launch_part(sum->operands[0]);
  if (!sum->is("add") && !sum->is("sub")) return f_.wide(0);
  return f_.map(sum->op->name, {launch_part(sum->operands[0]), launch_part(sum->operands[1])});
}

/// Returns whether the conjunct keeps the first so many rows, or columns, and the window has taken it.
bool Affine::add_bound(Window& window, Formula conjunct, const Lengths& lengths) {
  const Formula margin = margin_of(conjunct);
  if (margin == nullptr || (margin->coordinates != 1 && margin->coordinates != 2)) return false;
  const int dimension = margin->moves_along(0) ? 0 : 1;
  const std::optional<Line> line = line_of(margin, dimension, lengths.at(dimension));
  if (!line || !line->slope->equals(-1) || !line->holds->equals(1)) return false;
  const Formula left = f_.at_origin(margin);
  const Formula known = launch_part(left);
  // A constant beside a loaded length is no extent.
  const Formula all =
      known->kind == Node::Kind::Constant && known != left && (left->reads_memory || known->equals(0))
          ? nullptr
          : known;
  if (dimension != window.inner) {
    window.all_rows = window.rows == nullptr ? all : nullptr;
    window.rows = window.rows == nullptr ? left : f_.map("min", {window.rows, left});
    return true;
  }
  if (window.columns != nullptr || all == nullptr) return false;
  window.columns = left, window.all_columns = all;
  return true;
}

Window Affine::window_of(Formula offset, Formula mask, const Shape& shape, bool clips) {
  Window window = {
      .inner = contiguous_dimension(offset, shape), .origin = f_.at_origin(offset), .holds = f_.truth(0)};
  if (window.inner < 0) return window;
  const Lengths lengths = {shape.front(), shape.size() == 2 ? shape.back() : 1};
  const int outer = 1 - window.inner;
  const Formula along = line_of(offset, window.inner, lengths.at(window.inner)).value_or(Line{}).holds;
  const std::optional<Line> down =
      line_of(f_.at_origin(offset, 1U << window.inner), outer, lengths.at(outer));
  if (down && is_known_at_launch(down->slope)) window.pitch = down->slope;
  if (window.pitch != nullptr && !along->moves_along(outer))
    window.holds = f_.at_origin(f_.both(along, down->holds));

  Formula is_on = f_.truth(1);
  for (const Formula conjunct : conjuncts_of(mask)) {
    const bool is_taken = conjunct->coordinates == 0 || add_bound(window, conjunct, lengths);
    if (conjunct->coordinates == 0) is_on = f_.both(is_on, conjunct);
    if (!is_taken || !clips) window.holds = f_.both(window.holds, f_.at_origin(is_all_on(conjunct, lengths)));
  }
  if (!is_on->equals(1)) {
    window.rows =
        f_.select(is_on, window.rows != nullptr ? window.rows : f_.wide(lengths.at(outer)), f_.wide(0));
    window.all_rows = nullptr;
  }
  return window;
}

}  // namespace wsmodel::compiler
