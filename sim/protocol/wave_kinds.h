#pragma once

#include <map>
#include <vector>

#include "model/schedule/item_lists.h"
#include "sim/protocol/cluster_run.h"
#include "sim/protocol/ranges.h"

namespace wsmodel::sim {

/// Waves that differ in the length of their main loops alone.
struct WaveFamily {
  /// The item of a cluster's first CTA in one of them.
  WorkItem item;
  /// Of its conditions.
  int course;
  int least_steps;
  int most_steps;
};

/// Sorts a grid's waves into kinds that no condition, count or load of the protocol can tell apart.
class WaveKinds {
 public:
  WaveKinds(const Outline& outline, const ItemLists& lists, Effort& effort);

  /// Whether the protocol depends on which CTA is the last to arrive at a tile.
  [[nodiscard]] bool minds_lastness() const { return minds_lastness_; }

  /// The kinds of a list's start and end, and of a wave by its first CTA's item.
  [[nodiscard]] Int kind_of_ends(Int count) const { return minds_count_ ? -2 - count : -2; }
  [[nodiscard]] Int kind_of(int course, int steps) const {
    return Int{course} << 32 | (has_steps_ ? steps : 0);
  }
  Int kind_of(const WorkItem& item, Int index, Int count);
  [[nodiscard]] std::vector<Turn> turns_of(const WorkItem& item, Int index, Int count) const;

  /// Covers every wave that a list of `count` can have at `index`, and perhaps others. It does not go through
  /// the items.
  const std::vector<WaveFamily>& families_at(Int index, Int count);
  /// How many more strides along a list, from `index`, have the families of the one that led there.
  [[nodiscard]] Int strides_ahead(Int index, Int stride, Int count) const;
  /// An item of each family that has been found.
  [[nodiscard]] std::vector<WorkItem> examples() const;

 private:
  [[nodiscard]] Values coordinates_of(const WorkItem& item, Int index, Int count) const;
  [[nodiscard]] WorkItem item_at(const Values& coordinates) const;
  [[nodiscard]] Expr for_rank(const Expr& expr, const ClusterShape& rank) const;
  [[nodiscard]] std::vector<Region> item_regions() const;
  int course_at(const Values& coordinates);
  void split(Region& region, std::size_t settled, std::vector<WaveFamily>& found);

  const Outline& outline_;
  const ItemLists& lists_;
  Effort& effort_;
  bool is_grouped_;
  int tile_m_;
  bool has_steps_ = false;
  bool minds_count_ = false;
  bool minds_lastness_ = false;
  /// They hold the coordinates of every item, which are the symbols of its first CTA, but with `item.m` and
  /// `item.n` in clusters, and `item.first_row` as its distance from `item.m`'s row.
  std::vector<Region> regions_;
  /// Their values settle a wave's course, but for its length.
  std::vector<Expr> keys_;
  /// The parts of those that its place in the list settles.
  std::vector<Expr> list_keys_;
  std::map<std::vector<Int>, int> courses_;
  std::vector<Int> scratch_;
  std::map<std::vector<Int>, std::vector<WaveFamily>> families_;
};

}  // namespace wsmodel::sim
