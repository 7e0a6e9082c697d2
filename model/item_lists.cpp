#include "model/item_lists.h"

namespace wsmodel {
namespace {

int at(const Expr& e, const Values& values) { return static_cast<int>(e.evaluate(values)); }

}  // namespace

ItemLists::ItemLists(const Schedule& schedule, const Values& values, int steps)
    : reduction_(at(schedule.reduction, values)),
      scheduler_(UnequalScheduler::make(schedule.scheduler(values, steps), at(schedule.order, values),
                                        at(schedule.room(), values), at(schedule.persistent, values) != 0,
                                        at(schedule.steps, values))),
      tile_steps_(schedule.tile_steps.value_or(schedule.steps)
                      .bind(values, ~SymbolSet().set(builtin::ItemM).set(builtin::ItemBatch))) {}

ItemLists::ItemLists(const Schedule& schedule, const Values& values)
    : ItemLists(schedule, values, at(schedule.steps, values)) {}

WorkItem ItemLists::item(int cluster, ClusterShape rank, int index) const {
  WorkItem item = scheduler_.uncut_item(reduction_, cluster, rank, index);
  if (!are_unequal()) return item;
  Values place;
  place[builtin::ItemM] = item.m;
  place[builtin::ItemBatch] = item.batch;
  scheduler_.cut(item, at(tile_steps_, place));
  return item;
}

}  // namespace wsmodel
