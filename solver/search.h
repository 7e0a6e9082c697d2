#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "model/analytic.h"
#include "solver/engines.h"
#include "solver/walker.h"

namespace wsmodel {

/// A value for each knob that shapes the geometry, such as the tile, the cluster and the split. The other
/// knobs only add resources.
struct Cell {
  /// Which of the geometry knobs' combinations it is.
  std::size_t index;
  /// No config of the cell is faster: its time with the most of every resource.
  double floor_us;
};

struct Scored {
  Values values;
  double objective_us;
  std::vector<double> resources;

  /// Ties go to more resources, so that a config never beats one that dominates it.
  [[nodiscard]] bool beats(const Scored& other) const;
};

/// What both search methods share: the cells with their bounds, and the best config of the best cells.
class Search {
 public:
  /// The objective is `paper` for that engine, and `analytic` for every other.
  Search(const Subject& subject, const Space& space, Engine engine, std::size_t wanted);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const DemandOf<Expr>& demand() const { return demand_.expressions(); }
  [[nodiscard]] const std::vector<int>& geometry_knobs() const { return geometry_knobs_; }
  /// Of the cells that break no rule by themselves, the one with the next lowest floor, unless that lies
  /// above the threshold.
  [[nodiscard]] std::optional<Cell> next_cell();
  /// Makes `next_cell` start again.
  void rewind();
  [[nodiscard]] Values values_of(const Cell& cell) const;
  [[nodiscard]] RingBound ring_bound(const Cell& cell) const;

  /// Scores a legal config, and keeps it if it beats all that differ from it only in details.
  Scored offer(const Values& values);
  /// Scores each legal config of a cell that no other has more resources than.
  void exhaust(const Cell& cell);
  /// A config slower than this cannot enter the short list.
  [[nodiscard]] double threshold_us() const { return threshold_us_; }
  [[nodiscard]] std::size_t scored() const { return scored_; }

  /// The best config of each of the best cells, topped up from within them if there are too few cells.
  [[nodiscard]] std::vector<Scored> short_list() const;

 private:
  [[nodiscard]] double objective(const Demand& demand) const;
  [[nodiscard]] Scored score(const Values& values) const;
  [[nodiscard]] Demand ideal_demand(const Values& cell) const;

  Subject subject_;
  const Space& space_;
  DemandModel demand_;
  bool is_paper_;
  std::size_t wanted_;
  std::vector<int> geometry_knobs_;
  Walker within_cell_;
  /// Each resource, and the most that it can be.
  Tape resource_tape_;
  std::vector<Tape::Register> resources_;
  std::vector<double> most_;
  /// Heaps of the cells that have only their `WorkFloor` so far, and of those that are priced but not yet
  /// taken.
  std::vector<Cell> unpriced_;
  std::vector<Cell> priced_;
  std::vector<Cell> taken_;
  /// Sorted, and no two differ only in details.
  std::vector<Scored> best_;
  double threshold_us_ = std::numeric_limits<double>::infinity();
  std::size_t scored_ = 0;
};

/// Branch and bound over the cells.
void search_by_enumeration(Search& search);

}  // namespace wsmodel
