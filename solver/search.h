#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "model/engines/analytic.h"
#include "solver/engines.h"
#include "solver/keepers.h"
#include "solver/walker.h"

namespace wsmodel {

/// A value for each knob that shapes the geometry, such as the tile, the cluster and the split. The other
/// knobs only add resources.
struct Cell {
  /// Which of the geometry knobs' combinations it is.
  std::size_t index;
  /// No config of the cell is better: its objective with the most of every resource.
  double floor_us;
};

enum class Goal : std::uint8_t {
  Time,
  MathWait,
  Front,  // Of time against shared memory.
};

struct Aim {
  /// The closed form is `paper` for that engine, and `analytic` for every other.
  Engine engine = Engine::Sim;
  /// The length of the short list, where there is one.
  std::size_t wanted = 1;
  Goal goal = Goal::Time;
  /// On the closed form's time.
  double budget_us = unlimited_us;
};

/// What both search methods share: the cells with their bounds, and the best config of the best cells.
class Search {
 public:
  Search(const Subject& subject, const Space& space, const Aim& aim);

  [[nodiscard]] Goal goal() const { return aim_.goal; }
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

  /// Scores a legal config, and offers it to the short list or the front. A pipeline from a file must pass
  /// the protocol check to get there.
  Scored offer(const Values& values);
  /// Scores each legal config of a cell that no other has more resources than.
  void exhaust(const Cell& cell);
  /// A config whose objective is above this is not kept, if it needs this much shared memory.
  [[nodiscard]] double threshold_us(Int smem_bytes = 0) const;
  [[nodiscard]] std::size_t scored() const { return scored_; }
  [[nodiscard]] bool has_kept_any() const { return !keeper_->kept.empty(); }

  /// Within a cell, a config is no better than one that has as much of each of these.
  [[nodiscard]] const std::vector<Expr>& resources() const { return resources_; }
  [[nodiscard]] const Expr& smem_bytes() const { return smem_bytes_; }

  /// The front; or the best config of each of the best cells, topped up from within them if there are too few
  /// cells. The protocol check has covered each. Throws the first fault if every config had one, and
  /// `sim::Uncovered` if the check cannot cover the first.
  [[nodiscard]] std::vector<Scored> results();
  /// The same before the thorough check, which those that are not `is_confirmed` still need.
  [[nodiscard]] std::vector<Scored> listed();
  [[nodiscard]] bool is_confirmed(const Values& values) const { return !unconfirmed_.contains(values); }

  /// The configs that were passed over for a deadlock or a race, and the first of those faults.
  [[nodiscard]] std::size_t faulty() const { return faulty_; }
  [[nodiscard]] const std::string& first_fault() const { return first_fault_; }

 private:
  [[nodiscard]] double time_us(const Demand& demand) const;
  [[nodiscard]] Scored score(const Values& values) const;
  [[nodiscard]] Demand ideal_demand(const Values& cell) const;
  [[nodiscard]] std::optional<Cell> price(const Cell& cell) const;
  [[nodiscard]] bool can_join_front(const Cell& cell) const;
  bool is_sound(const Values& values);
  bool confirm(std::vector<Scored>& list);

  Subject subject_;
  const Space& space_;
  Aim aim_;
  DemandModel demand_;
  std::vector<int> geometry_knobs_;
  Walker within_cell_;
  Expr smem_bytes_;
  std::vector<Expr> resources_;
  Tape tape_;
  Tape::Register smem_register_;
  std::vector<Tape::Register> resource_registers_;
  /// The most that each of the demand's resources can be.
  std::vector<double> most_;
  /// Heaps of the cells that have only their `WorkFloor` so far, and of those that are priced but not yet
  /// taken.
  std::vector<Cell> unpriced_;
  std::vector<Cell> priced_;
  std::vector<Cell> taken_;
  std::unique_ptr<Keeper> keeper_;
  std::size_t scored_ = 0;
  std::size_t faulty_ = 0;
  std::string first_fault_;
  /// The configs that a quick protocol check could not cover, unless each has a thorough one at once.
  std::set<Values> unconfirmed_;
  bool is_thorough_ = false;
};

/// Branch and bound over the cells.
void search_by_enumeration(Search& search);

}  // namespace wsmodel
