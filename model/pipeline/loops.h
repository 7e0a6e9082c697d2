#pragma once

#include <functional>
#include <vector>

#include "model/pipeline/pipeline.h"

// Loops whose bounds only the running kernel knows, and sums over their trips.

namespace wsmodel {

/// Of an item's loops together.
constexpr Int most_trips = Int{1} << 30;

/// Loops that stand inside each other, the outermost first.
using Nest = std::vector<LoopBounds>;

LoopBounds bounds_of(const ForSteps& loop);
bool has_loops(const Steps& steps);
/// Whether any loop has bounds of its own. Otherwise each item has the schedule's steps.
bool has_own_loops(const Pipeline& pipeline);

/// The same value, if each loop's counter holds its trips so far.
Expr counted_from_zero(const Expr& expr, const Nest& nest);
/// Each loop that `keeps` turns down is cut to its first trip.
Nest with_first_trips(Nest nest, const std::function<bool(std::size_t depth)>& keeps);

/// A value, summed over every trip of a nest.
struct NestedSum {
  Expr value;
  Nest nest;
  /// Otherwise it sums an amount, which has no limit.
  bool counts_trips = true;

  /// An expression that reads all that the sum does.
  [[nodiscard]] Expr inputs() const;
  [[nodiscard]] NestedSum rewritten(const std::function<Expr(const Expr&)>& rewrite) const;
};

/// Works out nested sums. A long loop whose trips differ is sampled.
class Adder {
 public:
  /// Of a loop at some depth, with its first value and its trips: the share of them that counts.
  using Share = std::function<double(std::size_t depth, Int begin, Int trips)>;

  explicit Adder(Share share = {}) : share_(std::move(share)) {}

  /// Sets the counters in `values`. Throws `InputError` beyond `most_trips`.
  double add_up(const std::vector<NestedSum>& sums, Values& values);
  [[nodiscard]] bool has_sampled() const { return samples_ > 0; }

 private:
  double add_up(const NestedSum& sum, std::size_t depth, Int points, Values& values);

  Share share_;
  Int samples_ = 0;
};

/// Whether a condition on these run-time symbols follows from an item's place and its loops' counters.
bool follows_from_place(const SymbolSet& running);

/// Together they count an item's steps in this role: the trips of its innermost loops.
std::vector<NestedSum> innermost_trips(const Role& role);

}  // namespace wsmodel
