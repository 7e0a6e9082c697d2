#include "sim/sampling/waves.h"

#include <algorithm>
#include <cmath>
#include <numbers>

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

/// Each stretch begins with waves that only refill L2. An even stride could keep in step with the tile order,
/// so each lies at another place in its part of the kernel.
std::vector<GridWave> choose_waves(int count, Int most) {
  // Once a stretch is long enough to refill L2, more of them show more of the kernel.
  const int stretches = static_cast<int>(std::clamp<Int>(most / 48, 24, 256));
  // Orders that even the work out do so over two waves.
  const int counted = 2 * static_cast<int>(std::max<Int>(1, most / (Int{4} * (stretches + 1))));
  std::vector<GridWave> waves;
  if (count <= std::max<Int>(most, Int{4} * counted * (stretches + 1))) {
    for (int index = 0; index < count; ++index) waves.push_back({index});
    return waves;
  }
  const auto add = [&](Int first, int length, double weight) {
    for (int i = 0; i < length; ++i)
      waves.push_back({.index = static_cast<int>(first + i), .weight = weight});
  };
  const int middle = count - 3;
  add(0, 1, 1);
  for (Int i = 0; i < stretches; ++i) {
    const double room = static_cast<double>(middle) / stretches - 3 * counted - 2;
    const double place = std::fmod(0.5 + static_cast<double>(i) * std::numbers::phi, 1.0);
    const Int first = (2 + middle * i / stretches + static_cast<Int>(place * room)) / 2 * 2;
    add(first, counted, 0);
    add(first + counted, counted, static_cast<double>(middle) / (stretches * counted));
  }
  add(count - 2 - counted, counted, 0);
  add(count - 2, 2, 1);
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
    waves = choose_waves(wave_count(lists.scheduler()), most);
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
