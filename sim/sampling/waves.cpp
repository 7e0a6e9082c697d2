#include "sim/sampling/waves.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "sim/sampling/reuse.h"
#include "sim/shapes.h"

namespace wsmodel::sim {
namespace {

void fill(GridWave& wave, const ItemLists& lists) {
  const TileScheduler& scheduler = lists.scheduler();
  const bool is_last = wave.index + 1 == wave_count(scheduler);
  const int ctas = scheduler.split_plan.clusters * cluster_size(scheduler);
  wave.items.reserve(ctas);
  for (int cta = 0; cta < ctas; ++cta) {
    const int cluster = cta / cluster_size(scheduler);
    const ClusterShape rank = rank_of(cta, scheduler.shape);
    for (int i = wave.index; i < (is_last ? lists.count(cluster) : wave.index + 1); ++i) {
      wave.items.push_back({lists.item(cluster, rank, i)});
      wave.ctas.push_back(cta);
    }
  }
}

/// For equal runs of the waves, a running sum of how densely to sample them. That is even, unless a few hold
/// much of the work.
std::vector<double> cumulative_density(const ItemLists& lists, int waves, int runs) {
  constexpr double most_unevenness = 4;
  constexpr int probes = 1 << 15;
  const TileScheduler& scheduler = lists.scheduler();
  std::vector<double> density(lists.are_unequal() ? std::min(runs, probes) : 1, 1.0);
  for (Int i = 0; i < probes && density.size() > 1; ++i) {
    const auto cluster = static_cast<int>(i * 61 % scheduler.split_plan.clusters);
    density[i * std::ssize(density) / probes] +=
        lists.item(cluster, {0, 0, 0}, static_cast<int>(2 + i * waves / probes)).steps + 1;
  }
  const double usual = most_unevenness * std::accumulate(density.begin(), density.end(), 0.0) /
                       static_cast<double>(density.size());
  for (double sum = 0; double& own : density) own = sum += std::max(1.0, own / usual);
  return density;
}

/// Each stretch begins with waves that only refill L2. An even stride could keep in step with the tile order,
/// so each lies at another place in its part of the kernel.
std::vector<GridWave> choose_waves(const ItemLists& lists, Int most) {
  const int count = wave_count(lists.scheduler());
  // Once a stretch is long enough to refill L2, more of them show more of the kernel.
  const int stretches = static_cast<int>(std::clamp<Int>(most / 48, 24, 256));
  // Orders that even the work out do so over two waves.
  const int counted = 2 * static_cast<int>(std::max<Int>(1, most / (Int{4} * (stretches + 1))));
  std::vector<GridWave> waves;
  if (count <= std::max<Int>(most, Int{4} * counted * (stretches + 1))) {
    for (int index = 0; index < count; ++index) waves.push_back({index});
    return waves;
  }
  std::map<int, double> weights = {{0, 1}};
  const auto add = [&](int first, int length, double weight) {
    for (int index = std::max(0, first - counted); index < first + length; ++index)
      weights[index] += index < first ? 0 : weight;
  };
  const int runs = (count - 4) / counted;
  const std::vector<double> sums = cumulative_density(lists, runs * counted, runs);
  for (int i = 0; i < stretches; ++i) {
    const double place = (i + std::fmod(0.5 + i * std::numbers::phi, 1.0)) / stretches * sums.back();
    const auto cell = std::upper_bound(sums.begin(), sums.end(), place) - sums.begin();
    const double density = sums[cell] - (cell > 0 ? sums[cell - 1] : 0);
    const auto cells = static_cast<double>(sums.size());
    const auto run =
        static_cast<int>((static_cast<double>(cell) + 1 - (sums[cell] - place) / density) / cells * runs);
    add(2 + run * counted, counted, (count - 3) * sums.back() / (cells * density * stretches * counted));
  }
  add(count - 2, 2, 1);
  for (const auto& [index, weight] : weights) waves.push_back({.index = index, .weight = weight});
  return waves;
}

std::vector<GridWave> waves_of(const std::vector<std::vector<WorkItem>>& lists) {
  std::vector<GridWave> waves;
  for (int cta = 0; cta < std::ssize(lists); ++cta) {
    for (int index = 0; index < std::ssize(lists[cta]); ++index) {
      if (index == std::ssize(waves)) waves.push_back({index});
      waves[index].items.push_back({lists[cta][index]});
      waves[index].ctas.push_back(cta);
    }
  }
  return waves;
}

}  // namespace

Waves follow_waves(const Pipeline& pipeline, const Values& values, const Rates& rates, Int most) {
  std::vector<GridWave> waves;
  if (pipeline.schedule.custom) {
    waves = waves_of(pipeline.schedule.custom(values));
  } else {
    const ItemLists lists(pipeline.schedule, values);
    waves = choose_waves(lists, most);
    for (GridWave& wave : waves) fill(wave, lists);
  }
  Reuse reuse(pipeline, values, rates);
  for (int next = 0; GridWave & wave : waves) {
    if (wave.index > next) reuse.pass_unseen(wave.index - next);
    wave.dram_bytes = reuse.pass(wave.items);
    next = wave.index + 1;
  }
  return {std::move(waves), reuse.footprint()};
}

Plan plan_of(const std::vector<GridWave>& waves, const Age& footprint) {
  Plan plan = {.assignment = {}, .footprint = footprint};
  for (const GridWave& wave : waves) {
    for (std::size_t i = 0; i < wave.items.size(); ++i) {
      if (wave.ctas[i] >= std::ssize(plan.assignment)) plan.assignment.resize(wave.ctas[i] + 1);
      plan.assignment[wave.ctas[i]].push_back(wave.items[i]);
    }
  }
  return plan;
}

}  // namespace wsmodel::sim
