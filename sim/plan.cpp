#include "sim/plan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/resources.h"
#include "sim/reuse.h"
#include "sim/shapes.h"

namespace wsmodel::sim {
namespace {

constexpr Int fewest_waves = 5;
/// Finding and finishing an item cost about as much to simulate as this many steps.
constexpr Int item_steps = 6;

int cluster_size(const TileScheduler& s) { return s.shape.m * s.shape.n * s.shape.k; }

/// Every cluster runs this many items, or one fewer, beside a helper's.
int wave_count(const TileScheduler& s) { return s.full_waves + (s.left_over > 0 ? 1 : 0); }

/// A wave's items, and whose each is.
struct Wave {
  std::vector<PlannedItem> items;
  std::vector<int> ctas;
};

/// A helper's items all count to the last wave.
Wave wave_at(const ItemLists& lists, int index) {
  const TileScheduler& scheduler = lists.scheduler();
  const bool is_last = index + 1 == wave_count(scheduler);
  Wave wave;
  for (int cta = 0; cta < scheduler.deal.clusters * cluster_size(scheduler); ++cta) {
    const int cluster = cta / cluster_size(scheduler);
    const ClusterShape rank = rank_of(cta, scheduler.shape);
    for (int i = index; i < (is_last ? lists.count(cluster) : index + 1); ++i) {
      wave.items.push_back({lists.item(cluster, rank, i)});
      wave.ctas.push_back(cta);
    }
  }
  return wave;
}

/// The first wave, and `head` - 1 of those up to `end`. An even stride could keep in step with the tile
/// order's bands, so each lies at another place in its stretch.
std::vector<int> sample_waves(int head, int end) {
  std::vector<int> waves = {0};
  for (int i = 1; i < head; ++i) {
    const Int first = 1 + Int{end - 1} * (i - 1) / (head - 1);
    const Int length = 1 + Int{end - 1} * i / (head - 1) - first;
    waves.push_back(static_cast<int>(
        first + static_cast<Int>(std::fmod(i * std::numbers::phi, 1.0) * static_cast<double>(length))));
  }
  return waves;
}

/// The waves that run, of which the last are all from `tail` on.
struct Selection {
  std::vector<int> head;
  int tail;
  /// Those from here to the tail are not even looked at, as the tile order only repeats itself.
  int followed;
};

Selection select_waves(const ItemLists& lists, Int step_budget) {
  constexpr int most_followed_items = 60'000;
  const TileScheduler& scheduler = lists.scheduler();
  const int ctas = scheduler.deal.clusters * cluster_size(scheduler);
  const int waves = wave_count(scheduler);
  const Int steps = lists.are_unequal() ? scheduler.steps / 2 : lists.item(0, {0, 0, 0}, 0).steps;
  const auto kept = static_cast<int>(
      std::min<Int>(waves, std::max(fewest_waves, step_budget / (ctas * (steps + item_steps)))));
  if (!lists.are_unequal()) {
    const int tail = std::max(0, waves - 2);
    const int followed = std::min(tail, std::max(kept, most_followed_items / ctas));
    return {sample_waves(kept - 2, followed), tail, followed};
  }
  // A folded order evens the work out over each two waves, and over the last three or four.
  const int tail = std::max(0, waves - 3) / 2 * 2;
  std::vector<int> head(std::min(tail, std::max(4, (kept - 4) / 2 * 2)));
  std::iota(head.begin(), head.end(), 0);
  return {head, tail, std::min(tail, std::max(kept, most_followed_items / ctas) / 2 * 2)};
}

/// In steps. A part is handed over even if it has none.
double work_of(const WorkItem& item) {
  constexpr double hand_over = 6;
  return item.steps + (item.parts > 1 ? hand_over : item.steps > 0 ? 1 : 0.2);
}

/// Turns each CTA's skipped work into items of the pace's own, and finds the share that runs.
void weigh_unequal(Plan& plan, double unseen_factor) {
  double run = 0;
  double paced = 0;
  for (const std::vector<PlannedItem>& items : plan.assignment) {
    for (int i = 0; i < std::ssize(items); ++i) {
      run += work_of(items[i].work);
      if (i >= plan.paced_from && i < plan.head) paced += work_of(items[i].work);
    }
  }
  const double skipped =
      unseen_factor * std::accumulate(plan.skipped_items.begin(), plan.skipped_items.end(), 0.0);
  plan.simulated_share = run / (run + skipped);
  if (skipped == 0) return;
  const double mean_item =
      paced / static_cast<double>(std::ssize(plan.assignment) * (plan.head - plan.paced_from));
  for (double& work : plan.skipped_items) work *= unseen_factor / mean_item;
}

/// The transfers of one kind in a main loop's step. A branch that only the running kernel decides counts as
/// taken.
template <class Transfer>
Int count_in(const Steps& steps, const Pipeline& pipeline, const Values& values, bool in_main_loop = false) {
  const auto value_or_one = [&](const Expr& e) {
    return (e.symbols() & pipeline.runtime_symbols()).any() ? 1 : e.evaluate(values);
  };
  Int count = 0;
  for (const Step& step : steps) {
    if (std::holds_alternative<Transfer>(step) && in_main_loop) ++count;
    if (const auto* items = std::get_if<ForItems>(&step))
      count += count_in<Transfer>(items->body, pipeline, values, false);
    if (const auto* loop = std::get_if<ForSteps>(&step))
      count += count_in<Transfer>(loop->body, pipeline, values, true);
    if (const auto* repeat = std::get_if<Repeat>(&step))
      count += value_or_one(repeat->count) * count_in<Transfer>(repeat->body, pipeline, values, in_main_loop);
    if (const auto* branch = std::get_if<If>(&step);
        branch != nullptr && value_or_one(branch->condition) != 0)
      count += count_in<Transfer>(branch->body, pipeline, values, in_main_loop);
  }
  return count;
}

/// Whether the CTAs settle within a few steps: each reads its own part of the larger operand, through rings
/// that soon fill, and none falls behind by adding up others' sums in every wave.
bool settles_early(const Pipeline& pipeline, const Values& values) {
  constexpr Int deepest_ring = 8;
  const Schedule& schedule = pipeline.schedule;
  const auto at = [&](const Expr& e) { return e.evaluate(values); };
  const auto is_shallow = [&](const Channel& channel) { return at(channel.depth) <= deepest_ring; };
  return (at(schedule.extent_m) <= at(schedule.tile_m) || at(schedule.extent_n) <= at(schedule.tile_n)) &&
         std::all_of(pipeline.channels.begin(), pipeline.channels.end(), is_shallow) &&
         at(schedule.reduction) != InWorkspace;
}

}  // namespace

Int copies_per_step(const Pipeline& pipeline, const Values& values) {
  Int copies = 0;
  for (const Role& role : pipeline.roles)
    copies += role.copies.evaluate(values) * count_in<Copy>(role.body, pipeline, values);
  return copies;
}

Int step_weight(const Pipeline& pipeline, const Values& values, const TileScheduler& scheduler) {
  if (pipeline.schedule.tile_steps) {
    Int loads = 0;
    for (const Role& role : pipeline.roles) loads += count_in<Load>(role.body, pipeline, values);
    return std::clamp<Int>(loads / 4, 1, 6);
  }
  // Equal tiles that share operands need their full length to drift apart, so only the dearest steps are cut:
  // those of many copying warps, in a long kernel. The drift matters less where the CTAs settle early, or
  // where warps wait out each plain load, which leaves L2 far from its limit.
  const Int cta_steps = Int{wave_count(scheduler)} * scheduler.steps;
  const Int copies = copies_per_step(pipeline, values);
  if (has_plain_loads(pipeline, values)) return cta_steps < 200 ? 1 : std::clamp<Int>(copies / 2, 1, 8);
  return cta_steps < 1000 ? 1 : std::clamp<Int>(copies / 4, settles_early(pipeline, values) ? 2 : 1, 4);
}

int affordable_steps(const TileScheduler& scheduler, Int step_budget, Int step_weight) {
  // By then the CTAs have drifted as far apart as they do in any longer loop.
  constexpr Int shortest = 128;
  const Int ctas = Int{scheduler.deal.clusters} * cluster_size(scheduler);
  const Int cuts = Int{scheduler.shape.k} * (scheduler.deal.whole_tiles > 0 ? 1 : scheduler.deal.owners);
  const Int steps =
      cuts * std::max(shortest, step_budget / (ctas * std::min<Int>(fewest_waves, wave_count(scheduler)))) /
      step_weight;
  return scheduler.steps > steps * 3 / 2 ? static_cast<int>(steps) : scheduler.steps;
}

Plan make_plan(const Pipeline& pipeline, const Values& values, int steps, Int step_budget) {
  const Schedule& schedule = pipeline.schedule;
  const ItemLists lists(schedule, values, steps);
  const TileScheduler& scheduler = lists.scheduler();
  const int reduction = lists.reduction();
  const int waves = wave_count(scheduler);
  const auto [head, tail, followed] = select_waves(lists, step_budget);
  const int kept = std::min(tail, static_cast<int>(head.size())) + waves - tail;
  Plan plan = {Assignment(Int{scheduler.deal.clusters} * cluster_size(scheduler)),
               kept - (lists.are_unequal() ? waves - tail : 2), waves - kept};
  // The CTAs take a few waves to fall out of step, and warpgroups that take turns repeat in twos.
  plan.paced_from = plan.head - 2 * std::max(1, plan.head * 2 / 5);
  if (lists.are_unequal()) plan.skipped_items.resize(plan.assignment.size());

  Reuse reuse(pipeline, values);
  for (int index = 0, taken = 0; index < waves; ++index) {
    if (index == followed) index = tail;
    Wave wave = wave_at(lists, index);
    if (index >= tail || std::binary_search(head.begin(), head.end(), index)) {
      reuse.date(wave.items);
      // The parts of a tile may lie in two waves, so these stay adjacent, and take only the sample's ages.
      const bool stands_in = reduction == InWorkspace && index < tail;
      const Wave own = stands_in ? wave_at(lists, taken++) : wave;
      for (std::size_t i = 0; i < wave.items.size(); ++i)
        plan.assignment[wave.ctas[i]].push_back({own.items[i].work, wave.items[i].ages});
    } else if (lists.are_unequal()) {
      for (std::size_t i = 0; i < wave.items.size(); ++i)
        plan.skipped_items[wave.ctas[i]] += work_of(wave.items[i].work);
    }
    reuse.pass(wave.items);
  }
  plan.footprint = reuse.footprint();

  plan.persistent = schedule.persistent.evaluate(values) != 0;
  plan.has_stragglers = reduction == InWorkspace && scheduler.deal.shared_tiles > 0 && plan.persistent;
  plan.simulated_share = static_cast<double>(kept) / waves;
  if (lists.are_unequal())
    weigh_unequal(plan, static_cast<double>(tail - plan.head) / std::max(1, followed - plan.head));
  plan.simulated_share = plan.simulated_share * steps / static_cast<double>(schedule.steps.evaluate(values));
  return plan;
}

Plan make_custom_plan(const Pipeline& pipeline, const Values& values) {
  const std::vector<std::vector<WorkItem>> lists = pipeline.schedule.custom(values);
  Plan plan = {Assignment(lists.size())};
  Reuse reuse(pipeline, values);
  for (std::size_t index = 0;; ++index) {
    Wave wave;
    for (int cta = 0; cta < std::ssize(lists); ++cta) {
      if (index < lists[cta].size()) wave.items.push_back({lists[cta][index]}), wave.ctas.push_back(cta);
    }
    if (wave.items.empty()) {
      plan.footprint = reuse.footprint();
      return plan;
    }
    reuse.date(wave.items);
    reuse.pass(wave.items);
    for (std::size_t i = 0; i < wave.items.size(); ++i)
      plan.assignment[wave.ctas[i]].push_back(wave.items[i]);
  }
}

}  // namespace wsmodel::sim
