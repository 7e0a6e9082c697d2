#include "solver/keepers.h"

#include <algorithm>
#include <tuple>

namespace wsmodel {

bool Scored::beats(const Scored& other) const {
  return std::tie(objective_us, time_us, other.resources, values) <
         std::tie(other.objective_us, other.time_us, resources, other.values);
}

void sort_best_first(std::vector<Scored>& list) {
  std::sort(list.begin(), list.end(), [](const Scored& a, const Scored& b) { return a.beats(b); });
}

double ShortList::threshold_us(Int /*smem_bytes*/) const {
  if (kept.size() < wanted_) return unlimited_us;
  return kept.back().objective_us;
}

void ShortList::offer(const Scored& scored) {
  const auto rival = std::find_if(kept.begin(), kept.end(), [&](const Scored& other) {
    return std::all_of(telling_.begin(), telling_.end(),
                       [&](int slot) { return other.values[slot] == scored.values[slot]; });
  });
  if (rival == kept.end()) {
    kept.push_back(scored);
  } else if (scored.beats(*rival)) {
    *rival = scored;
  }
  sort_best_first(kept);
  if (kept.size() > wanted_) kept.pop_back();
}

std::vector<Scored>::const_iterator Front::first_above(Int smem_bytes) const {
  return std::partition_point(kept.begin(), kept.end(),
                              [&](const Scored& each) { return each.smem_bytes <= smem_bytes; });
}

double Front::threshold_us(Int smem_bytes) const {
  const auto above = first_above(smem_bytes);
  if (above == kept.begin()) return unlimited_us;
  return std::prev(above)->objective_us;
}

void Front::offer(const Scored& scored) {
  if (const auto above = first_above(scored.smem_bytes); above != kept.begin()) {
    const Scored& rival = *std::prev(above);
    if (rival.smem_bytes < scored.smem_bytes ? rival.objective_us <= scored.objective_us
                                             : !scored.beats(rival))
      return;
  }
  std::erase_if(kept, [&](const Scored& each) {
    return each.smem_bytes >= scored.smem_bytes && each.objective_us >= scored.objective_us;
  });
  kept.insert(first_above(scored.smem_bytes), scored);
}

}  // namespace wsmodel
