#include "sim/sampling/sample.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <set>

#include "sim/sampling/balance.h"
#include "sim/sampling/effort.h"
#include "sim/sampling/uneven_work.h"

namespace wsmodel::sim {
namespace {

/// Of the waves between the first and the last, the fewest that the larger sample has.
constexpr double fewest_waves = 6;
/// The CTAs take about so many steps to drift as far apart as they do in a longer loop.
constexpr double fewest_steps = 64;
/// The smaller sample of waves or of steps, as a share of the larger.
constexpr double smaller = 1.0 / 3;
/// Items that are followed through L2, for each step of the budget. One costs about a tenth of a step.
constexpr double followed_items = 0.75;
/// The most light waves that run for each heavy one. Beyond that, heavy ones stand in for them.
constexpr double most_light_waves = 16;
/// Of waves that must be sampled with their neighbours.
constexpr int shortest_run = 12;

/// Picks waves that stand for a kernel, and makes plans of them.
class WaveSampler {
 public:
  WaveSampler(const Pipeline& pipeline, const Values& values, const Machine& machine, const ItemCosts& costs,
              Int most_followed_items)
      : scheduler_(pipeline.schedule.scheduler(values)),
        is_persistent_(pipeline.schedule.persistent.evaluate(values) != 0),
        costs_(costs),
        waves_(follow_waves(
            pipeline, values, machine.rates,
            most_followed_items / (Int{scheduler_.split_plan.clusters} * cluster_size(scheduler_)))) {
    double items = 0;
    double item_costs = 0;
    for (const GridWave& wave : waves_.list) {
      total_ += wave.weight * wave_costs_.emplace_back(wave.weight > 0 ? costs.of(wave) : 0);
      if (!costs.are_unequal() || wave.weight == 0) continue;
      items += wave.weight * static_cast<double>(wave.items.size());
      for (const PlannedItem& item : wave.items) item_costs += wave.weight * costs.of(item.work);
    }
    if (!costs.are_unequal()) return;
    // The closed form has looked at tiles all over the kernel, and not only at some stretches of it.
    const double all_items = has_all() ? item_costs : costs.of_all(items);
    total_ *= all_items / item_costs;
    if (!is_persistent_) return;
    shares_ = cluster_shares(waves_.list, costs, scheduler_.split_plan.clusters, cluster_size(scheduler_));
    busiest_ = *std::max_element(shares_.begin(), shares_.end()) * all_items / cluster_size(scheduler_);
  }

  /// Otherwise it knows only stretches of the kernel.
  [[nodiscard]] bool has_all() const { return std::ssize(waves_.list) == wave_count(scheduler_); }

  /// Roughly, of the whole kernel.
  [[nodiscard]] double cycles() const { return total_; }

  /// The waves over those that hold the kernel's cost: 1 if all cost the same, and 10 if a tenth do all.
  [[nodiscard]] double concentration() const {
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < wave_costs_.size(); ++i) {
      sum += waves_.list[i].weight * wave_costs_[i];
      squares += waves_.list[i].weight * wave_costs_[i] * wave_costs_[i];
    }
    return wave_count(scheduler_) * squares / (sum * sum);
  }

  [[nodiscard]] std::vector<int> all() const {
    std::vector<int> chosen(waves_.list.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    return chosen;
  }

  /// A larger sample of about `wanted` waves beside the first and the last, and a smaller one within it.
  [[nodiscard]] std::vector<std::vector<int>> choose(double wanted) const {
    const int last = static_cast<int>(waves_.list.size()) - 1;
    std::vector<int> few = {0, last};
    std::vector<int> others;
    for (int i = 1; i < last; ++i) {
      if (waves_.list[i].weight > 0) others.push_back(i);
    }
    if (!has_all()) wanted = std::min(wanted, static_cast<double>(others.size()) / 2);
    std::stable_sort(others.begin(), others.end(),
                     [&](int a, int b) { return wave_costs_[a] < wave_costs_[b]; });
    // A wave that costs more than a sampled one stands for is taken for itself.
    for (; std::ssize(others) > 2 && wave_costs_[others.back()] > total_ / wanted; others.pop_back())
      few.push_back(others.back());
    // Warpgroups that take turns end alike only after as many items, or two more.
    int base = std::max(1, static_cast<int>(wanted * smaller));
    base += (wave_count(scheduler_) - static_cast<int>(few.size()) - base) & 1;
    const int added = 2 * std::max(1, static_cast<int>(std::round((wanted - base) / 2)));
    if (has_all() && base + added >= std::ssize(others)) return {all()};
    // A cluster that falls behind is the last at every tile that it has a part of. If a tile spans waves,
    // that shows only among neighbours.
    const SplitKPlan& split = scheduler_.split_plan;
    const bool takes_runs =
        is_persistent_ && split.whole_tiles == 0 && split.clusters % split.owners != 0 && has_all();
    const auto take = [&](int count) {
      return takes_runs ? take_runs(others, count) : take_evenly(others, count);
    };
    std::vector<int> more = take(added);
    for (const int i : take(base)) few.push_back(i);
    more.insert(more.end(), few.begin(), few.end());
    std::sort(few.begin(), few.end());
    std::sort(more.begin(), more.end());
    return {more, few};
  }

  [[nodiscard]] Plan plan(const std::vector<int>& chosen) const {
    if (std::ssize(chosen) == wave_count(scheduler_)) return plan_of(waves_.list, waves_.footprint);
    std::vector<GridWave> waves;
    double cost = 0;
    for (const int i : chosen) {
      const bool follows = !waves.empty() && waves.back().index + 1 == waves_.list[i].index;
      if (GridWave& wave = waves.emplace_back(waves_.list[i]); !follows) excuse_absent_parts(wave);
      cost += wave_costs_[i];
    }
    // The items of stream-K's last wave depend on each other.
    const double busiest = shares_.empty() ? 0
                                           : rebalance(waves, scheduler_.split_plan.helpers > 0 ? 1 : 0,
                                                       shares_, costs_, cluster_size(scheduler_));
    Plan plan = plan_of(waves, waves_.footprint);
    plan.item_share = std::max(cost, busiest) / std::max(total_, busiest_);
    return plan;
  }

 private:
  /// Removes them from `sorted`, in which each stands for an equal run.
  std::vector<int> take_evenly(std::vector<int>& sorted, int count) const {
    const double heavy = most_light_waves * total_ / wave_count(scheduler_);
    std::vector<double> ends;
    ends.reserve(sorted.size());
    for (double sum = 0; const int i : sorted)
      ends.push_back(sum += waves_.list[i].weight * std::max(1.0, wave_costs_[i] / heavy));
    std::vector<int> taken;
    for (Int i = 0, at = -1; i < count; ++i) {
      const double middle = (static_cast<double>(i) + 0.5) / count * ends.back();
      at = std::clamp<Int>(std::upper_bound(ends.begin(), ends.end(), middle) - ends.begin(), at + 1,
                           std::ssize(sorted) - count + i);
      taken.push_back(sorted[at]);
    }
    std::erase_if(sorted, [&](int wave) { return std::count(taken.begin(), taken.end(), wave) > 0; });
    return taken;
  }

  /// The same, in runs of neighbours that are spread over the kernel.
  static std::vector<int> take_runs(std::vector<int>& left, int count) {
    std::sort(left.begin(), left.end());
    const int runs = std::max(1, count / shortest_run);
    const Int skipped = std::ssize(left) - count;
    std::vector<int> taken;
    taken.reserve(count);
    for (Int i = 0; i < count; ++i)
      taken.push_back(left[i + skipped * (2 * (i * runs / count) + 1) / 2 / runs]);
    std::erase_if(left, [&](int wave) { return std::ranges::binary_search(taken, wave); });
    return taken;
  }

  /// A wave may begin in the middle of a shared tile.
  static void excuse_absent_parts(GridWave& wave) {
    const WorkItem first = wave.items.front().work;
    for (PlannedItem& item : wave.items) {
      if (item.work.parts > 1 && item.work.shared_tile == first.shared_tile) item.absent_parts = first.part;
    }
  }

  TileScheduler scheduler_;
  bool is_persistent_;
  const ItemCosts& costs_;
  Waves waves_;
  std::vector<double> wave_costs_;
  double total_ = 0;
  /// If persistent CTAs have unequal tiles: each cluster's share of the work, and the most that a CTA has.
  std::vector<double> shares_;
  double busiest_ = 0;
};

/// A helper of stream-K has many short items. Were all of them shortened, their fixed costs would make it
/// last longer than the owners, so it keeps only some.
void thin_helpers(Plan& plan, int first_helped) {
  std::set<int> unhelped;
  for (std::vector<PlannedItem>& items : plan.assignment) {
    const auto first = std::find_if(items.begin(), items.end(), [&](const PlannedItem& item) {
      return item.work.parts > 1 && item.work.part == first_helped;
    });
    if (first == items.end()) continue;
    const double visits = static_cast<double>(items.end() - first) * first->steps.share;
    const auto end = first + static_cast<int>(std::ceil(visits));
    std::for_each(first, end, [&](PlannedItem& item) { item.steps.share = visits / std::ceil(visits); });
    std::for_each(end, items.end(), [&](const PlannedItem& item) { unhelped.insert(item.work.shared_tile); });
    items.erase(end, items.end());
  }
  for (std::vector<PlannedItem>& items : plan.assignment) {
    for (PlannedItem& item : items)
      item.absent_parts += item.work.parts > 1 && unhelped.contains(item.work.shared_tile) ? 1 : 0;
  }
}

double steps_of(const Plan& plan, const TripCounter& trips) {
  double steps = 0;
  for (const std::vector<PlannedItem>& items : plan.assignment) {
    for (const PlannedItem& item : items) steps += trips.of(item.work, item.steps);
  }
  return steps;
}

Plan thinned(Plan plan, StepSample steps, double share, const SplitKPlan& split_plan,
             const TripCounter& trips) {
  const double all = steps_of(plan, trips);
  steps.share = share;
  for (std::vector<PlannedItem>& items : plan.assignment) {
    for (double wave = 0; PlannedItem & item : items) {
      // Were the same steps to run everywhere, work that is done once in a while would be in all or in none.
      steps.phase = std::fmod(wave++ * std::numbers::phi + item.work.batch * std::numbers::sqrt2, 1.0);
      item.steps = steps;
    }
  }
  if (split_plan.helpers > 0) thin_helpers(plan, split_plan.owners);
  plan.step_share = all > 0 ? steps_of(plan, trips) / all : 1;
  return plan;
}

/// Of the larger miniature. What is absent is not sampled.
struct SampleSize {
  /// Beside the first and the last.
  std::optional<double> waves;
  /// Of a loop's middle.
  std::optional<double> step_share;
  /// Of all the miniatures together, in the budget's unit.
  double effort = 0;

  [[nodiscard]] bool is_whole() const { return !waves && !step_share; }
};

/// Waves are left out first, as a wave that runs whole is the truer sample. Where the cost is concentrated,
/// only the waves that hold it count.
SampleSize size_sample(const TileScheduler& scheduler, const CtaEffort& effort, double tile_steps,
                       double concentration, Int budget, bool may_thin_loops) {
  const double ctas = scheduler.split_plan.clusters * cluster_size(scheduler);
  const double affordable = static_cast<double>(budget) / ctas;
  const double steps =
      std::min(effort.most_steps, tile_steps * concentration) /
      (scheduler.shape.k * (scheduler.split_plan.whole_tiles > 0 ? 1 : scheduler.split_plan.owners));
  const double both = 1 + smaller;
  concentration = std::min(concentration, most_light_waves);
  double waves = wave_count(scheduler) / concentration;
  SampleSize size;
  const double wanted = std::max(fewest_waves, (affordable / effort.of_item(steps) - 4) / both);
  if (both * wanted + 4 < waves) size.waves = wanted * concentration, waves = both * wanted + 4;
  size.effort = ctas * waves * effort.of_item(steps);
  if (!may_thin_loops || effort.step == 0 || waves * effort.of_item(steps) <= affordable * 1.01) return size;

  const double edges = 2 * effort.whole.edge * effort.steps_in_trip;
  const double middle = std::max(
      {fewest_steps, std::max<double>(effort.lap, 2 * effort.whole.period * effort.steps_in_trip) / smaller,
       (affordable / waves - 2 * effort.of_item(edges)) / effort.step / both});
  const double thinned_effort = ctas * waves * (2 * effort.of_item(edges) + both * middle * effort.step);
  if (thinned_effort >= size.effort) return size;
  // An even stride could keep in step with a condition's period.
  size.step_share = 1 / (std::floor((steps - edges) / middle * 8) / 8 + std::numbers::inv_pi / 4);
  size.effort = thinned_effort;
  return size;
}

}  // namespace

double sample_effort(const Pipeline& pipeline, const Values& values, Int budget, bool may_thin_loops) {
  if (pipeline.schedule.custom) return static_cast<double>(budget);
  const TileScheduler scheduler = pipeline.schedule.scheduler(values);
  const CtaEffort effort = effort_of(pipeline, values);
  return size_sample(scheduler, effort, effort.most_steps, 1, budget, may_thin_loops).effort;
}

Miniatures sample_kernel(const Pipeline& pipeline, const Values& values, const Machine& machine, Int budget,
                         bool may_thin_loops) {
  const auto whole = [&]() -> Miniatures {
    const Waves waves = follow_waves(pipeline, values, machine.rates, most_items);
    return {{{plan_of(waves.list, waves.footprint)}}, flatten_roles(pipeline, values)};
  };
  if (pipeline.schedule.custom) return whole();
  const CtaEffort effort = effort_of(pipeline, values);
  const TileScheduler scheduler = pipeline.schedule.scheduler(values);
  if (size_sample(scheduler, effort, effort.most_steps, 1, budget, may_thin_loops).is_whole()) return whole();

  const ItemCosts costs(pipeline, values, machine);
  const TripCounter trips(pipeline, values);
  const double steps =
      pipeline.schedule.tile_steps || trips.has_own_loops() ? costs.mean_steps() : scheduler.steps;
  const WaveSampler sampler(pipeline, values, machine, costs,
                            static_cast<Int>(followed_items * static_cast<double>(budget)));
  SampleSize size = size_sample(scheduler, effort, steps, sampler.concentration(), budget, may_thin_loops);
  if (!size.waves && !sampler.has_all()) size.waves = wave_count(scheduler);
  Miniatures miniatures = {{}, flatten_roles(pipeline, values)};
  for (const std::vector<int>& chosen :
       size.waves ? sampler.choose(*size.waves) : std::vector(1, sampler.all())) {
    Plan plan = sampler.plan(chosen);
    if (const std::optional<double> share = size.step_share) {
      miniatures.plans.push_back(
          {thinned(plan, effort.whole, *share, scheduler.split_plan, trips),
           thinned(plan, effort.whole, *share * smaller, scheduler.split_plan, trips)});
    } else {
      miniatures.plans.push_back({std::move(plan)});
    }
  }
  even_out(miniatures, pipeline, values, machine, trips, effort.whole, sampler.cycles(), budget);
  return miniatures;
}

}  // namespace wsmodel::sim
