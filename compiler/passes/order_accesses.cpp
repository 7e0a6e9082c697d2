#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/polynomial.h"

namespace wsmodel::compiler {
namespace {

enum class Touch : std::uint8_t { Reads, Adds, Stores };

struct Touched {
  int argument;
  Touch touch;
  Formula offset;
  Shape shape;
  /// The loops whose trip has ended since.
  std::set<int> ended{};
};
using Accesses = std::vector<Touched>;

/// An access whose elements follow each other in rows, which lie a distance apart that the knobs settle.
struct Rectangle {
  Expr rows = 1, columns = 1, pitch = 0;
};

class Orderer {
 public:
  explicit Orderer(Kernel& kernel) : k_(kernel), f_(kernel.f), is_elementwise_(kernel.is_elementwise()) {
    for_each_statement(k_.body, [&](const Statement& loop) {
      if (loop.kind != Statement::Kind::For) return;
      if (loop.value->kind == Node::Kind::Constant) trips_[loop.target] = loop.value->whole;
      for_each_statement(loop.body, [&](const Statement& inner) {
        if (inner.kind == Statement::Kind::For) runs_again_.insert(inner.target);
      });
    });
  }

  /// `pending` holds the accesses since the last barrier.
  void order(Block& block, Accesses& pending) {
    Block ordered;
    for (Statement& statement : block) {
      const Accesses own = accesses_of(statement);
      if (may_meet(pending, own))
        ordered.push_back({Statement::Kind::Order, statement.line}), pending.clear();
      if (statement.kind == Statement::Kind::Order) pending.clear();
      merge(pending, own);

      // The second pass over a loop starts from what the first trip leaves. It may also make no trip.
      const bool is_loop = statement.kind == Statement::Kind::For;
      Accesses after = pending;
      for (int pass = 0; pass < (is_loop ? 2 : 1); ++pass) {
        order(statement.body, after);
        for (Touched& each : after) {
          if (is_loop && each.offset->counters.contains(statement.target))
            each.ended.insert(statement.target);
        }
        merge(after, pending);
      }
      order(statement.otherwise, pending);
      merge(pending, after);
      ordered.push_back(std::move(statement));
    }
    block = std::move(ordered);
  }

 private:
  static void merge(Accesses& all, const Accesses& more) {
    for (const Touched& one : more) {
      const auto is_same = [&](const Touched& other) {
        return std::tie(one.argument, one.touch, one.offset, one.ended) ==
                   std::tie(other.argument, other.touch, other.offset, other.ended) &&
               is_same_shape(one.shape, other.shape);
      };
      if (std::ranges::none_of(all, is_same)) all.push_back(one);
    }
  }

  static Accesses accesses_of(const Statement& statement) {
    Accesses all;
    for (const Formula node :
         nodes_of(statement.formulas(), [](Formula each) { return each->is_volatile; })) {
      if (node->kind == Node::Kind::Read && node->is_volatile)
        all.push_back({node->id, Touch::Reads, node->operands[0], statement.shape});
    }
    if (statement.kind == Statement::Kind::Store)
      all.push_back({statement.target,
                     statement.op != nullptr && statement.op->name == "add" ? Touch::Adds : Touch::Stores,
                     statement.offset, statement.shape});
    return all;
  }

  bool may_meet(const Accesses& earlier, const Accesses& later) {
    const std::vector<Argument>& arguments = k_.program.arguments;
    return std::ranges::any_of(earlier, [&](const Touched& a) {
      return std::ranges::any_of(later, [&](const Touched& b) {
        return arguments[a.argument].storage == arguments[b.argument].storage &&
               (a.touch != b.touch || a.touch == Touch::Stores) && !are_apart(a, b) && !are_one_threads(a, b);
      });
    });
  }

  std::optional<Rectangle> rectangle_of(const Touched& access) {
    Rectangle found;
    const int inner = k_.affine.contiguous_dimension(access.offset, access.shape);
    for (int dimension = 0; dimension < std::ssize(access.shape); ++dimension) {
      const std::optional<Affine::Line> line =
          k_.affine.line_of(access.offset, dimension, access.shape[dimension]);
      if (!line || !line->holds->equals(1) || line->slope->kind != Node::Kind::Constant) return std::nullopt;
      if (dimension == inner) found.columns = access.shape[dimension];
      if (dimension == inner || line->slope->equals(0)) continue;
      if (!found.pitch.is(0) || !k_.always(0 < line->slope->whole)) return std::nullopt;
      found.rows = access.shape[dimension], found.pitch = line->slope->whole;
    }
    return found;
  }

  /// Whether the thread that stores an element is the only one whose read of it matters.
  bool are_one_threads(const Touched& a, const Touched& b) {
    return is_elementwise_ && a.argument == b.argument && a.offset == b.offset && a.offset->is_pure() &&
           a.ended.empty() && a.shape.size() == 1 && is_same_shape(a.shape, b.shape) && rectangle_of(a) &&
           k_.affine.contiguous_dimension(a.offset, a.shape) == 0;
  }

  /// Whether `b` misses `a`, however many trips of one loop lie between them.
  bool are_apart(const Touched& a, const Touched& b) {
    if (a.argument != b.argument || !a.offset->is_pure() || !b.offset->is_pure() || a.ended.size() > 1)
      return false;
    const std::optional<Rectangle> first = rectangle_of(a);
    const std::optional<Rectangle> second = rectangle_of(b);
    if (!first || !second || first->pitch.text() != second->pitch.text()) return false;
    const Formula trips = f_.leaf(Node::Kind::Given, Type::I32, 0);
    Formula origin = f_.at_origin(a.offset);
    Expr most = most_items;
    for (const int loop : a.ended) {
      // In a later run of a loop, the counter may also be less than it was.
      if (runs_again_.contains(loop)) return false;
      if (trips_.contains(loop)) most = trips_.at(loop) - 1;
      const Formula counter = f_.leaf(Node::Kind::Counter, Type::I32, loop);
      origin = f_.replaced(origin, counter, f_.map("sub", {counter, trips}));
    }
    Expr distance = 0;
    Expr step = 0;
    for (const auto& [factors, times] : expanded(f_, f_.minus(f_.at_origin(b.offset), origin))) {
      Expr term = times;
      std::size_t of_trips = 0;
      for (const Formula factor : factors) {
        of_trips += static_cast<std::size_t>(factor == f_.wide(trips));
        if (factor->kind == Node::Kind::Constant) {
          term = term * factor->whole;
        } else if (times != 0 && (factor != f_.wide(trips) || of_trips > 1)) {
          return false;
        }
      }
      (of_trips > 0 ? step : distance) = (of_trips > 0 ? step : distance) + term;
    }
    return std::ranges::all_of(k_.program.configs, [&](const Values& config) {
      return never_meet(*first, *second, distance.evaluate(config), step.evaluate(config),
                        most.evaluate(config), config);
    });
  }

  /// The second starts `distance` after the first, and 1 to `steps` times `step` further.
  static bool never_meet(const Rectangle& a, const Rectangle& b, Int distance, Int step, Int steps,
                         const Values& config) {
    const auto at = [&](const Expr& each) { return each.evaluate(config); };
    const Int pitch = at(a.pitch);
    const Int reach = std::max(at(a.rows), at(b.rows)) * pitch + std::max(at(a.columns), at(b.columns));
    constexpr Int most_trips = 64;
    for (Int trip = 1; trip <= most_trips; ++trip) {
      const Int apart = distance + trip * step;
      for (Int rows = 1 - at(b.rows); rows < at(a.rows); ++rows) {
        if (const Int columns = apart - rows * pitch; - at(b.columns) < columns && columns < at(a.columns))
          return false;
      }
      if (step == 0 || (step > 0 ? apart : -apart) > reach || trip >= steps) return true;
    }
    return false;
  }

  Kernel& k_;
  Formulas& f_;
  bool is_elementwise_;
  /// Of the loops that have a fixed number.
  std::map<int, Expr> trips_;
  std::set<int> runs_again_;
};

}  // namespace

void order_accesses(Kernel& kernel) {
  Accesses pending;
  Orderer(kernel).order(kernel.body, pending);
}

}  // namespace wsmodel::compiler
