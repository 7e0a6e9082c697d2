#include "sim/protocol/wave_kinds.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "model/schedule/group_loads.h"

namespace wsmodel::sim {
namespace {

using builtin::symbol;

/// What evaluating a key takes, and finding its range.
constexpr Int key_effort = 20;
constexpr Int range_effort = 150;

std::vector<Region> place_regions(const Outline& outline, Region region) {
  const Schedule& schedule = outline.pipeline.schedule;
  const auto at = [&](const Expr& e) { return e.evaluate(outline.values); };
  region.set(builtin::ItemN, 0, at(schedule.columns()) - 1);
  if (at(schedule.groups) == 0) {
    region.set(builtin::ItemM, 0, at(schedule.rows()) - 1);
    region.set(builtin::ItemBatch, 0, at(schedule.batches) - 1);
    return {region};
  }
  const Int cluster_rows = at(schedule.tile_m * schedule.cluster_m);
  std::vector<Region> groups;
  Int group = 0;
  Int row = 0;
  Int first = 0;
  for (const Int rows : rows_of_groups(at(schedule.groups))) {
    const Int end = first + apply(Op::CeilDivide, rows, cluster_rows);
    region.set(builtin::ItemM, first, end - 1);
    region.set(builtin::ItemBatch, group, group);
    region.set(builtin::ItemFirstRow, row - first * cluster_rows, row - first * cluster_rows);
    region.set(builtin::ItemEndRow, row + rows, row + rows);
    if (rows > 0) groups.push_back(region);
    ++group, row += rows, first = end;
  }
  return groups;
}

/// The ways in which the scheduler cuts a main loop.
std::vector<WorkItem> cuts_of(const ItemLists& lists) {
  const TileScheduler& scheduler = lists.scheduler();
  const SplitKPlan& split_plan = scheduler.split_plan;
  std::vector<WorkItem> cuts;
  if (split_plan.whole_tiles > 0) cuts.push_back({0, 0, 0, scheduler.steps, 1});
  if (lists.reduction() == InCluster) scheduler.take_part(0, cuts.front());
  for (int part = 0; split_plan.shared_tiles > 0 && part < split_plan.owners; ++part)
    scheduler.take_part(part, cuts.emplace_back(WorkItem{0, 0, 0, 0, split_plan.parts(), part}));
  if (split_plan.helpers > 0)
    cuts.push_back({0, 0, split_plan.owned_steps, scheduler.steps - split_plan.owned_steps,
                    split_plan.parts(), split_plan.owners});
  return cuts;
}

}  // namespace

WaveKinds::WaveKinds(const Outline& outline, const ItemLists& lists, Effort& effort)
    : outline_(outline),
      lists_(lists),
      effort_(effort),
      is_grouped_(outline.pipeline.schedule.groups.evaluate(outline.values) != 0),
      tile_m_(static_cast<int>(outline.pipeline.schedule.tile_m.evaluate(outline.values))) {
  std::vector<Expr> probes;
  for (const RoleOutline& role : outline.roles) {
    has_steps_ |= role.has_steps;
    for (const Expr& probe : role.cta_probes) minds_count_ |= probe.symbols()[builtin::ItemCount];
    for (const Expr& probe : role.item_probes) add_distinct(probes, probe);
  }
  Region whole(Values{});
  for (int slot = builtin::ItemCount; slot < builtin::SlotCount; ++slot) whole.set(slot, 0, Int{1} << 31);
  whole.set(builtin::ItemFirstRow, -(Int{1} << 40), 0);
  whole.set(builtin::ArrivedLast, 0, 1);
  // A product of two counters must stay within the range that can be reasoned about.
  whole.set(builtin::RankM, 0, outline.cluster.m - 1);
  whole.set(builtin::RankN, 0, outline.cluster.n - 1);
  whole.set(builtin::RankK, 0, outline.cluster.k - 1);
  for (const int slot : {builtin::StepIndex, builtin::ItemSteps}) whole.set(slot, 0, lists.scheduler().steps);
  int most_items_in_a_list = 1;
  for (int cluster = 0; cluster < lists.scheduler().split_plan.clusters; ++cluster)
    most_items_in_a_list = std::max(most_items_in_a_list, lists.count(cluster));
  for (const int slot : {builtin::ItemIndex, builtin::ItemCount}) whole.set(slot, 0, most_items_in_a_list);
  SymbolSet within_item = SymbolSet().set(builtin::StepIndex).set(builtin::ArrivedLast);
  for (const RoleOutline& role : outline.roles) {
    for (const Instruction& instruction : role.program) {
      const auto* loop = std::get_if<NextStep>(&instruction);
      if (loop == nullptr || loop->is_main) continue;
      within_item.set(loop->counter);
      whole.set(loop->counter, 0, std::max(whole.high[loop->counter], range_of(loop->trips, whole).high));
    }
  }
  for (const Expr& probe : probes) {
    minds_lastness_ |= probe.symbols()[builtin::ArrivedLast] && lists.scheduler().split_plan.shared_tiles > 0;
    for (int rank = 0; rank < outline.cluster_size(); ++rank) {
      const Expr own = for_rank(probe, rank_of(rank, outline.cluster));
      add_settling_parts(keys_, own, within_item, whole);
    }
  }
  // A tally in a tile that is not shared is always the last.
  if (minds_lastness_) add_distinct(keys_, equal(symbol(builtin::ItemParts), 1));
  for (const Expr& key : keys_)
    add_settling_parts(list_keys_, key, ~SymbolSet().set(builtin::ItemIndex).set(builtin::ItemCount), whole);
  scratch_.resize(keys_.size());
}

/// In a wave's coordinates.
Expr WaveKinds::for_rank(const Expr& expr, const ClusterShape& rank) const {
  if (expr.op() == Op::Named) return for_rank(expr.operands()[0], rank);
  if (!expr.operands().empty()) {
    std::vector<Expr> operands;
    for (const Expr& operand : expr.operands()) operands.push_back(for_rank(operand, rank));
    return Expr::make(expr.op(), std::move(operands));
  }
  if (expr.is_constant()) return expr;
  WorkItem part = {};
  lists_.scheduler().take_part(rank.k, part);
  const bool is_cut_by_rank = lists_.reduction() == InCluster;
  switch (expr.value()) {
    case builtin::RankM: return rank.m;
    case builtin::RankN: return rank.n;
    case builtin::RankK: return rank.k;
    case builtin::ItemM: return expr * outline_.cluster.m + rank.m;
    case builtin::ItemN: return expr * outline_.cluster.n + rank.n;
    case builtin::ItemFirstRow:
      return is_grouped_ ? expr + for_rank(symbol(builtin::ItemM), rank) * tile_m_ : 0;
    case builtin::ItemFirstStep: return is_cut_by_rank ? part.first_step : expr;
    case builtin::ItemSteps: return is_cut_by_rank ? part.steps : expr;
    default: return expr;
  }
}

Values WaveKinds::coordinates_of(const WorkItem& item, Int index, Int count) const {
  Values coordinates;
  NextItem{}.enter(item, coordinates);
  coordinates[builtin::ItemM] /= outline_.cluster.m;
  coordinates[builtin::ItemN] /= outline_.cluster.n;
  if (is_grouped_) coordinates[builtin::ItemFirstRow] -= Int{item.m} * tile_m_;
  coordinates[builtin::ItemIndex] = index;
  coordinates[builtin::ItemCount] = count;
  return coordinates;
}

WorkItem WaveKinds::item_at(const Values& coordinates) const {
  const auto at = [&](int slot) { return static_cast<int>(coordinates[slot]); };
  const int m = at(builtin::ItemM) * outline_.cluster.m;
  return {
      .m = m,
      .n = at(builtin::ItemN) * outline_.cluster.n,
      .first_step = at(builtin::ItemFirstStep),
      .steps = at(builtin::ItemSteps),
      .parts = at(builtin::ItemParts),
      .part = at(builtin::ItemPart),
      .batch = at(builtin::ItemBatch),
      .first_row = is_grouped_ ? static_cast<int>(coordinates[builtin::ItemFirstRow] + Int{m} * tile_m_) : 0,
      .end_row = at(builtin::ItemEndRow)};
}

std::vector<Turn> WaveKinds::turns_of(const WorkItem& item, Int index, Int count) const {
  std::vector<Turn> turns(outline_.cluster_size(), {item, index, count});
  for (int cta = 0; cta < std::ssize(turns); ++cta) {
    const ClusterShape rank = rank_of(cta, outline_.cluster);
    WorkItem& own = turns[cta].item;
    own.m += rank.m, own.n += rank.n;
    if (is_grouped_) own.first_row += rank.m * tile_m_;
    if (lists_.reduction() == InCluster) lists_.scheduler().take_part(rank.k, own);
  }
  return turns;
}

int WaveKinds::course_at(const Values& coordinates) {
  effort_.spend(key_effort * std::ssize(keys_));
  for (std::size_t i = 0; i < keys_.size(); ++i) scratch_[i] = keys_[i].evaluate(coordinates);
  return courses_.try_emplace(scratch_, static_cast<int>(courses_.size())).first->second;
}

Int WaveKinds::kind_of(const WorkItem& item, Int index, Int count) {
  return kind_of(course_at(coordinates_of(item, index, count)), item.steps);
}

std::vector<Region> WaveKinds::item_regions() const {
  SymbolSet read;
  for (const Expr& key : keys_) read |= key.symbols();
  std::vector<Region> regions;
  std::set<std::array<int, 4>> seen;
  for (const WorkItem& cut : cuts_of(lists_)) {
    if (!seen.insert({cut.steps, cut.parts, read[builtin::ItemFirstStep] ? cut.first_step : 0,
                      read[builtin::ItemPart] ? cut.part : 0})
             .second)
      continue;
    Values point{};
    NextItem{}.enter(cut, point);
    for (Region& region : place_regions(outline_, Region(point))) {
      effort_.spend(sizeof(region));
      if (lists_.are_unequal()) {
        const int most = lists_.scheduler().steps;
        region.set(builtin::ItemSteps, 0, most);
        region.set(builtin::ItemFirstStep, 0, cut.first_step);
      }
      regions.push_back(region);
    }
  }
  return regions;
}

/// Halves the region until each key has one value in it. The first keys are `settled` already.
void WaveKinds::split(Region& region, std::size_t settled, std::vector<WaveFamily>& found) {
  for (; settled < keys_.size(); ++settled) {
    effort_.spend(range_effort);
    if (!range_of(keys_[settled], region).is_point()) break;
  }
  if (settled == keys_.size()) {
    const WorkItem item = item_at(region.low);
    const WaveFamily family = {item, course_at(region.low), item.steps,
                               has_steps_ ? static_cast<int>(region.high[builtin::ItemSteps]) : item.steps};
    return found.push_back(family);
  }
  const auto width = [&](int slot) {
    return keys_[settled].symbols()[slot] ? region.high[slot] - region.low[slot] : -1;
  };
  int axis = builtin::ItemBatch;
  for (int slot = axis; slot < builtin::SlotCount; ++slot) {
    if (width(slot) > width(axis)) axis = slot;
  }
  const Int low = region.low[axis];
  const Int high = region.high[axis];
  Int period = 1;
  for (std::size_t i = settled; i < keys_.size() && period <= high - low; ++i)
    period = std::lcm(period, likely_period(keys_[i], axis));
  effort_.spend(range_effort);
  // One period stands for all, but not of the loops' length, which matters in itself.
  const bool repeats =
      axis != builtin::ItemSteps && period <= high - low && are_periodic(keys_, region, {axis, period});
  const Int middle = repeats ? low + period - 1 : std::midpoint(low, high);
  region.set(axis, low, middle);
  split(region, settled, found);
  region.set(axis, middle + 1, high);
  if (!repeats) split(region, settled, found);
  region.set(axis, low, high);
}

const std::vector<WaveFamily>& WaveKinds::families_at(Int index, Int count) {
  const Values place = coordinates_of({}, index, count);
  std::vector<Int> key(list_keys_.size());
  std::ranges::transform(list_keys_, key.begin(), [&](const Expr& part) { return part.evaluate(place); });
  if (const auto known = families_.find(key); known != families_.end()) return known->second;

  if (regions_.empty()) regions_ = item_regions();
  std::vector<WaveFamily> found;
  for (Region& region : regions_) {
    region.set(builtin::ItemIndex, index, index);
    region.set(builtin::ItemCount, count, count);
    split(region, 0, found);
  }
  const auto identity = [](const WaveFamily& f) { return std::tuple(f.course, f.least_steps, f.most_steps); };
  std::ranges::stable_sort(found, {}, identity);
  std::vector<WaveFamily>& families = families_[key];
  for (const WaveFamily& family : found) {
    if (families.empty() || families.back().course != family.course ||
        families.back().most_steps + 1 < family.least_steps)
      families.push_back(family);
    families.back().most_steps = std::max(families.back().most_steps, family.most_steps);
  }
  return families;
}

Int WaveKinds::strides_ahead(Int index, Int stride, Int count) const {
  Region region(Values{});
  region.set(builtin::ItemCount, count, count);
  region.set(builtin::ItemIndex, 0, count - 1);
  effort_.spend(range_effort * std::ssize(list_keys_));
  return repeats_ahead(list_keys_, region, {builtin::ItemIndex, stride}, index, 1);
}

std::vector<WorkItem> WaveKinds::examples() const {
  std::vector<WorkItem> items;
  for (const auto& [key, families] : families_) {
    for (const WaveFamily& family : families) items.push_back(family.item);
  }
  return items;
}

}  // namespace wsmodel::sim
