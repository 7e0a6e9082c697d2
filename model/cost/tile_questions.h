#pragma once

#include <map>
#include <string>

#include "model/cost/survey.h"

namespace wsmodel {

/// `amount` times an answer, rounded, and with no overflow on the way.
inline Expr part_of(const Expr& amount, const Expr& share) {
  return amount / Survey::unit * share + (amount % Survey::unit * share + Survey::unit / 2) / Survey::unit;
}

/// One answer as a share of another.
inline Expr ratio_of(const Expr& part, const Expr& whole) {
  return select(part < Int{1} << 40, part * Survey::unit / max(1, whole),
                part / max(1, whole / Survey::unit));
}

/// What the closed form asks a survey about a pipeline's tiles and branches. Answers are in the survey's
/// unit.
class TileQuestions {
 public:
  TileQuestions(const Pipeline& pipeline, Survey& survey);

  /// Whether the tiles may differ in the steps in which they work.
  [[nodiscard]] bool are_unequal() const { return are_unequal_; }
  /// Of those steps: the mean, the most, and the mean over the batch of how far a problem's tiles get.
  [[nodiscard]] const Expr& mean_steps() const { return mean_steps_; }
  [[nodiscard]] const Expr& longest_steps() const { return longest_steps_; }
  [[nodiscard]] const Expr& reach_steps() const { return reach_steps_; }
  /// The same as a whole number, rounded up.
  [[nodiscard]] Expr whole_reach_steps() const;
  /// The standard deviation of a row's steps from problem to problem.
  [[nodiscard]] const Expr& spread_steps() const { return spread_steps_; }
  /// Of all the steps that tiles run, those in which they work.
  [[nodiscard]] const Expr& busy_share() const { return busy_share_; }

  /// As `has_own_loops` says. An item's steps are then the trips of its innermost loops.
  [[nodiscard]] bool counts_trips() const { return counts_trips_; }
  /// A sum's mean over the items and the `counters`.
  Expr mean_of(const NestedSum& sum, const std::vector<Counter>& counters);
  /// The trips of a nest that bring a box to new places, over all the tiles that share those places.
  Expr distinct_trips(const Box& box, const NestedSum& runs, const std::vector<Counter>& counters);

  /// How often a condition holds: in the items, or in the steps in which a tile works. Nothing if always.
  std::optional<Expr> share_of(const Expr& condition, const std::vector<Counter>& counters, bool in_step);

  /// Of all that a box covers from tile to tile, the share that is distinct. Nothing if it moves evenly.
  std::optional<Expr> distinct_share(const Box& box, const SymbolSet& running);
  /// The bytes of a tensor that the mean problem of the batch needs, as a whole number.
  Expr used_bytes(const Tensor& tensor);

 private:
  /// The mean over the batch of a statistic over each problem's rows of tiles.
  Expr over_rows(const Expr& value, Survey::Statistic statistic);
  std::optional<Expr> over_steps(const Expr& condition, std::vector<Counter> counters,
                                 Survey::Statistic of_tiles = Survey::Statistic::Mean);
  /// In terms of the counters that `item_counters` has.
  [[nodiscard]] Expr of_whole_item(const Expr& value) const;
  [[nodiscard]] std::vector<Counter> item_counters(const Expr& read, std::vector<Counter> more) const;
  Expr over_items(std::vector<NestedSum> sums, const std::vector<Counter>& counters,
                  Survey::Statistic of_rows, Survey::Statistic of_others);
  void count_trips(const Pipeline& pipeline);
  Expr distinct_along(const Expr& place, const Expr& extent, const Counter& counter,
                      const SymbolSet& running);
  std::optional<Expr> ask(const Survey::Question& question);

  const Schedule& schedule_;
  Survey& survey_;
  std::map<std::string, std::optional<Expr>> asked_;
  bool counts_trips_;
  bool are_unequal_ = false;
  Expr busy_share_ = Survey::unit;
  Expr mean_steps_, longest_steps_, reach_steps_, spread_steps_;
};

}  // namespace wsmodel
