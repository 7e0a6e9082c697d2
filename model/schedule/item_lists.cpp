#include "model/schedule/item_lists.h"

#include "model/schedule/group_loads.h"

namespace wsmodel {
namespace {

int at(const Expr& e, const Values& values) { return static_cast<int>(e.evaluate(values)); }

}  // namespace

ItemLists::ItemLists(const Schedule& schedule, const Values& values)
    : reduction_(at(schedule.reduction, values)),
      scheduler_(UnequalScheduler::make(schedule.scheduler(values), at(schedule.order, values),
                                        at(schedule.resident_clusters(), values),
                                        at(schedule.persistent, values) != 0, at(schedule.steps, values))),
      tile_steps_(schedule.tile_steps.value_or(schedule.steps)
                      .bind(values, ~SymbolSet().set(builtin::ItemM).set(builtin::ItemBatch))) {
  const int tile_m = at(schedule.tile_m, values);
  GroupEnd end = {0, 0};
  for (const Int rows : rows_of_groups(schedule.groups.evaluate(values))) {
    end.row += static_cast<int>(rows);
    end.tile_row += static_cast<int>(apply(Op::CeilDivide, rows, Int{tile_m} * scheduler_.shape.m));
    group_ends_.push_back(end);
  }
  group_order_ = {nullptr,
                  static_cast<int>(group_ends_.size()),
                  at(schedule.columns(), values),
                  scheduler_.order.band_height.value,
                  tile_m,
                  scheduler_.split_plan.clusters,
                  scheduler_.steps,
                  scheduler_.shape};
}

WorkItem ItemLists::item(int cluster, ClusterShape rank, int index) const {
  if (!group_ends_.empty()) {
    GroupOrder order = group_order_;
    order.ends = group_ends_.data();
    return order.item(reduction_, cluster, rank, index);
  }
  WorkItem item = scheduler_.uncut_item(reduction_, cluster, rank, index);
  if (!are_unequal()) return item;
  Values place;
  place[builtin::ItemM] = item.m;
  place[builtin::ItemBatch] = item.batch;
  scheduler_.cut(item, at(tile_steps_, place));
  return item;
}

}  // namespace wsmodel
