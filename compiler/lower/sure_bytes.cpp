// A lower bound on what a program moves. The model's tensors are estimates, and may be larger than that.

#include <algorithm>

#include "compiler/lower/estimates.h"
#include "compiler/lower/lowering.h"
#include "compiler/passes/polynomial.h"

namespace wsmodel::compiler {
namespace {

/// So many values, a stride apart.
struct Progression {
  Expr stride;
  Expr count;
};

/// Of the sums of one value from each. Where those of the smaller strides span several of a larger one, only
/// every so many of that are sure to be new.
Expr fewest_sums(const std::vector<Progression>& all) {
  Expr sums = 1;
  for (const Progression& own : all) {
    Expr span = 1;
    for (const Progression& other : all) {
      const Expr is_smaller = &other < &own ? other.stride <= own.stride : other.stride < own.stride;
      if (&other != &own) span = span + is_smaller * other.stride * (other.count - 1);
    }
    sums = sums * select(own.stride, ceil_div(own.count, ceil_div(span, max(1, own.stride))), 1);
  }
  return sums;
}

/// An id or a counter, or its quotient or remainder by a size. Each takes every value between its ends.
struct Digit {
  Formula of;
  bool is_remainder = false;
  std::optional<Expr> divisor{};
};

class AccessCounter {
 public:
  /// `trips` has the fewest of each loop around the access.
  AccessCounter(Terms& terms, const std::map<int, Expr>& trips) : t_(terms), f_(terms.k.f), trips_(trips) {}

  /// In elements. What it cannot follow stands still.
  Expr count(const Window& window, const Shape& shape) {
    const bool has_rows = shape.size() == 2 && window.pitch != nullptr;
    const std::optional<Expr> pitch = has_rows ? t_.model->exact(window.pitch) : Expr(0);
    const Formula column =
        window.all_columns != nullptr ? f_.minus(window.all_columns, window.columns) : nullptr;
    const Formula row =
        has_rows && window.all_rows != nullptr ? f_.minus(window.all_rows, window.rows) : nullptr;
    if (!pitch || (window.columns != nullptr && column == nullptr) ||
        (window.rows != nullptr && row == nullptr))
      return 0;
    Formula rest = window.origin;
    if (column != nullptr) rest = f_.minus(rest, column);
    if (row != nullptr) rest = f_.minus(rest, f_.times(row, window.pitch));
    for (const Formula part : {column, row, rest}) {
      if (part != nullptr) survey(part);
    }
    std::vector<Progression> all = progressions_of(rest);
    all.push_back({1, clipped(column, window.all_columns, shape[window.inner])});
    if (has_rows)
      all.push_back({max(*pitch, 0 - *pitch), clipped(row, window.all_rows, shape[1 - window.inner])});
    return std::ranges::all_of(all, [](const Progression& each) { return !each.count.is(0); })
               ? fewest_sums(all)
               : 0;
  }

 private:
  static Formula unwidened(Formula node) {
    return node->kind == Node::Kind::Convert && is_signed(node->type) ? unwidened(node->operands[0]) : node;
  }

  [[nodiscard]] std::optional<Digit> digit_of(Formula factor) const {
    const Formula node = unwidened(factor);
    if (is_id_or_counter(node)) return Digit{node};
    const std::optional<Int> unit = bit_unit_of(node);
    if (!(unit || node->is("div") || node->is("rem")) || !is_id_or_counter(unwidened(node->operands[0])) ||
        !is_known_at_launch(node->operands[1]))
      return std::nullopt;
    const std::optional<Expr> divisor = unit ? Expr(*unit) : t_.model->exact(node->operands[1]);
    if (!divisor) return std::nullopt;
    return Digit{unwidened(node->operands[0]), node->is("rem") || node->is("and"), max(1, *divisor)};
  }

  /// Each factor that varies, with its stride if that is known at the launch.
  std::map<Formula, std::optional<Expr>, BySerial> strides_of(Formula sum) {
    std::map<Formula, std::optional<Expr>, BySerial> strides;
    for (const auto& [factors, times] : expanded(f_, sum)) {
      std::optional<Expr> stride = Expr(times);
      std::vector<Formula> varying;
      for (const Formula factor : times != 0 ? factors : std::multiset<Formula, BySerial>()) {
        const std::optional<Expr> known = is_known_at_launch(factor) ? t_.model->exact(factor) : std::nullopt;
        if (!known) varying.push_back(factor);
        if (known) stride = *stride * *known;
      }
      for (const Formula factor : varying) {
        std::optional<Expr>& own = strides.try_emplace(factor, Expr(0)).first->second;
        own = own && varying.size() == 1 ? std::optional(*own + *stride) : std::nullopt;
      }
    }
    return strides;
  }

  /// An index counts only if it comes once, or as its two digits.
  void survey(Formula sum) {
    for (const auto& [factor, stride] : strides_of(sum)) {
      const std::optional<Digit> digit = digit_of(factor);
      if (!digit || !stride) {
        is_lost_ |= !factor->variables.empty() || !factor->tiles.empty();
        std::ranges::copy_if(nodes_of({factor}), std::inserter(held_, held_.end()), is_id_or_counter);
        continue;
      }
      std::vector<Digit>& earlier = digits_[digit->of];
      const bool completes = earlier.size() == 1 && earlier[0].divisor && digit->divisor &&
                             is_same(*earlier[0].divisor, *digit->divisor) &&
                             earlier[0].is_remainder != digit->is_remainder;
      if (!earlier.empty() && !completes) held_.insert(digit->of);
      earlier.push_back(*digit);
    }
  }

  std::vector<Progression> progressions_of(Formula sum) {
    std::vector<Progression> all;
    for (const auto& [factor, stride] : strides_of(sum)) {
      const std::optional<Digit> digit = digit_of(factor);
      if (is_lost_ || !digit || !stride || held_.contains(digit->of)) continue;
      const Expr count = digit->of->kind == Node::Kind::Counter ? trips_.at(digit->of->id)
                                                                : t_.k.program.grid.at(digit->of->id);
      all.push_back({max(*stride, 0 - *stride), !digit->divisor       ? count
                                                : digit->is_remainder ? min(count, *digit->divisor)
                                                                      : max(1, count / *digit->divisor)});
    }
    return all;
  }

  /// The places along one side, from `first` on, that lie below `end`.
  Expr clipped(Formula first, Formula end, const Expr& length) {
    if (first == nullptr) return length;
    const std::optional<Interval> starts = t_.model->interval_of(first);
    const std::optional<Expr> bound = t_.model->exact(end);
    if (!starts || !bound) return 0;
    std::vector<Progression> all = progressions_of(first);
    all.push_back({1, length});
    return max(0, min(*bound - starts->low, fewest_sums(all) - max(0, starts->high + length - *bound)));
  }

  Terms& t_;
  Formulas& f_;
  const std::map<int, Expr>& trips_;
  std::map<Formula, std::vector<Digit>, BySerial> digits_;
  FormulaSet held_;
  /// Whether a part depends on what the program has computed, and so on any index.
  bool is_lost_ = false;
};

class SureBytes {
 public:
  explicit SureBytes(Terms& terms) : t_(terms), k_(terms.k) { add(k_.body, 1); }

  [[nodiscard]] Expr total(Direction direction) const {
    Expr all = 0;
    for (const auto& [key, bytes] : most_) all = all + (key.first == direction ? bytes : 0);
    return all;
  }

 private:
  /// Every program runs the block if `runs`.
  void add(const Block& block, const Expr& runs) {
    for (const Statement& s : block) {
      const bool is_control = s.kind == Statement::Kind::For || s.kind == Statement::Kind::If;
      const std::optional<Interval> own = is_control ? t_.model->interval_of(s.value) : std::nullopt;
      if (own && !s.is_conditional) {
        if (s.kind == Statement::Kind::For) trips_[s.target] = max(1, own->low);
        add(s.body, runs && 0 < own->low), add(s.otherwise, runs && !own->high);
      }
      if (s.kind == Statement::Kind::Store) add(Direction::Write, s.target, s.offset, s.mask, s.shape, runs);
      for (const Formula node : nodes_of(s.formulas())) {
        if (node->kind == Node::Kind::Read)
          add(Direction::Read, node->id, node->operands[0], node->operands[1], s.shape, runs);
      }
    }
  }

  void add(Direction direction, int argument, Formula offset, Formula mask, const Shape& shape,
           const Expr& runs) {
    if (shape.empty() || offset->coordinates + 1 != 1U << shape.size()) return;
    const Window window = k_.affine.window_of(offset, mask, shape, true);
    const auto terms =
        std::ranges::count_if(conjuncts_of(mask), [](Formula each) { return !each->equals(1); });
    if (window.inner < 0 || terms > Int{window.rows != nullptr} + Int{window.columns != nullptr}) return;
    const Argument& pointer = k_.program.arguments[argument];
    Expr& bytes = most_[{direction, pointer.storage}];
    bytes = max(bytes, runs * AccessCounter(t_, trips_).count(window, shape) * bytes_of(pointer.type));
  }

  Terms& t_;
  Kernel& k_;
  std::map<int, Expr> trips_;
  /// By storage, of the access that moves most.
  std::map<std::pair<Direction, int>, Expr> most_;
};

}  // namespace

Traffic<Expr> sure_bytes_of(Terms& terms) {
  const SureBytes sure(terms);
  return {sure.total(Direction::Read), sure.total(Direction::Write)};
}

}  // namespace wsmodel::compiler
