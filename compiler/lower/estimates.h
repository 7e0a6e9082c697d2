#pragma once

#include "compiler/lower/intervals.h"
#include "compiler/lower/terms.h"

// What the model knows of a kernel's scalars: its loops' trips, its branches, and where its boxes lie.

namespace wsmodel::compiler {

/// A formula as an expression, whose leaves `of_leaf` gives. It gets the operands that have one.
using LeafExpr =
    std::function<std::optional<Expr>(Formula leaf, const std::vector<std::optional<Expr>>& operands)>;
/// If `most_parts` is not 0, a value whose expression would have more gets none of its operands.
std::optional<Expr> to_expr(Formula formula, const LeafExpr& of_leaf, Int most_parts = 0);

inline bool is_id_or_counter(Formula node) {
  return node->kind == Node::Kind::ProgramId || node->kind == Node::Kind::Counter;
}

class Estimates {
 public:
  /// Of a loop whose bounds nothing gives away.
  static constexpr Int guessed_trips = 16;

  Estimates(Terms& terms, std::optional<Int> trips);
  /// After every knob, so that those have the same slots with any `trips`.
  void add_counters();

  /// Nothing if it depends on data that the program's file does not hold.
  [[nodiscard]] std::optional<Expr> exact(Formula formula) const;
  [[nodiscard]] Expr trips_of(const Statement& loop) const;
  /// One that nothing gives away takes the longer way, as most such guard an early exit.
  [[nodiscard]] Expr condition_of(const Statement& branch) const;
  /// The simulator thins a long loop only if every role makes as many trips of it. So a loop that is written
  /// by hand has the trips of the longest like it, and this says which of them are its own.
  [[nodiscard]] Expr is_own_trip(const Statement& loop) const;
  /// Nothing for the schedule's main loop.
  [[nodiscard]] std::optional<LoopBounds> bounds_of(const Statement& loop) const;
  [[nodiscard]] const Expr& counter(int loop) const { return counters_.at(loop); }

  [[nodiscard]] std::vector<std::string> guesses() const;

  /// While it lasts, a loop is in its first trip.
  class FirstTrip {
   public:
    FirstTrip(Estimates& owner, int loop)
        : place_(owner.counters_.at(loop)), counter_(std::exchange(place_, 0)) {}
    ~FirstTrip() { place_ = counter_; }
    FirstTrip(const FirstTrip&) = delete;
    FirstTrip& operator=(const FirstTrip&) = delete;

   private:
    Expr& place_;
    Expr counter_;
  };

  /// Of a whole access, as memory holds it. It adds the tensor to the pipeline if that has none like it.
  /// Each element takes the room of `spacing`.
  Box box_of(Direction direction, int argument, const Window& window, const Shape& shape, int line,
             const Expr& spacing = 1);
  /// Of an access with no consecutive addresses: the elements from one to the next, up to one DRAM access.
  Expr spacing_of(int argument, Formula offset, const Shape& shape);
  /// Of a store whose elements are spaced so: whether it is known that nothing fills the room between them.
  Expr leaves_gaps(int argument, Formula offset, const Expr& spacing);
  /// Over all programs and trips.
  [[nodiscard]] std::optional<Interval> interval_of(Formula formula) const;

 private:
  /// The trips or the condition of a statement that steers. The roles' guesses agree.
  [[nodiscard]] Expr control_of(const Statement& statement) const;
  [[nodiscard]] const Statement& pacer_of(const Statement& loop) const;
  [[nodiscard]] std::optional<Expr> evaluate(Formula formula, bool guesses) const;
  /// Throws `InputError` if it needs integers that the file neither holds nor lets it guess.
  void require_data(Formula formula, int line) const;
  /// The same sum, without the terms that cancel.
  Formula simplified(Formula sum);
  /// In the first program and trip, but for the id or the counter `next`, which is 1.
  Formula at_start(Formula formula, Formula next = nullptr);
  Expr reach_of(int argument, Formula origin);
  /// At most how many values it takes.
  [[nodiscard]] std::optional<Expr> count_of(Formula formula) const;
  void view(int argument, const Window& window, const Box& box);
  [[nodiscard]] Expr program_id(int axis) const;

  Terms& t_;
  std::optional<Int> trips_;
  bool has_main_loop_ = false;
  std::map<int, Expr> counters_;
  std::map<int, Formula> loop_trips_;
  std::map<std::string, TensorId> tensors_;
  /// By argument: the offsets that its accesses lie between, if those are known.
  std::map<int, std::optional<Interval>> viewed_;
};

}  // namespace wsmodel::compiler
