#pragma once

#include "model/pipeline/pipeline.h"
#include "model/schedule/group_order.h"

namespace wsmodel {

/// The items that a schedule gives each CTA, under one config.
class ItemLists {
 public:
  ItemLists(const Schedule& schedule, const Values& values);

  [[nodiscard]] const TileScheduler& scheduler() const { return scheduler_; }
  [[nodiscard]] int reduction() const { return reduction_; }
  [[nodiscard]] bool are_unequal() const { return !tile_steps_.is_constant(); }
  [[nodiscard]] int count(int cluster) const { return scheduler_.item_count(reduction_, cluster); }
  [[nodiscard]] WorkItem item(int cluster, ClusterShape rank, int index) const;

 private:
  int reduction_;
  UnequalScheduler scheduler_;
  Expr tile_steps_;
  std::vector<GroupEnd> group_ends_;
  /// But for its `ends`.
  GroupOrder group_order_{};
};

}  // namespace wsmodel
