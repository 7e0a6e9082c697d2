#include "model/cost/unequal_waves.h"

#include <algorithm>
#include <cmath>

namespace wsmodel {
namespace {

/// Of tiles that are dealt to and fro, from the `longest` down. The most is at an end, or where the last wave
/// stops.
double sorted_makespan(double waves, double longest) {
  const auto count = static_cast<int>(std::ceil(waves));
  double most = 0;
  for (const double seat : {0.0, waves - (count - 1), 1.0}) {
    double sum = 0;
    for (int wave = 0; wave < count; ++wave) {
      const double place = wave + ((count - 1 - wave) % 2 == 0 ? seat : 1 - seat);
      if (place <= waves + 1e-9) sum += longest - 2 * (longest - 1) * place / waves;
    }
    most = std::max(most, sum);
  }
  return most;
}

}  // namespace

double unequal_makespan(const Demand& d, const Rates& r, double waves) {
  const double longest = d.longest_steps / d.steps;
  if (waves <= 1) return longest;
  const auto order = static_cast<int>(d.order);
  // A CTA that is not persistent starts wherever there is room, so only the last ones stand out.
  // Some SM still runs a tile of every wave, and the shortest is as far below the mean as the longest is
  // above.
  if (d.persistent == 0)
    return std::max(
        {longest, waves + (order == LongestFirst ? 0.2 : 0.6) * longest, std::ceil(waves) * (2 - longest)});

  const double of_rows = d.reach_steps / d.steps;
  // No order evens out problems of unlike lengths, and that of the rows evens out nothing. The unluckiest
  // cluster's excess grows with the tiles' spread, and slowly with the number of clusters.
  const double spread = std::max(order == InRows ? (longest - 1) / 2 : 0, 2 * d.spread_steps / d.steps);
  const double unluckiest = std::sqrt(2 * std::log(d.resident_clusters));
  const double paired = 2 * std::max(0.0, std::floor(waves / 2) - (order == LongestFirst ? 1 : 0));
  const double dealt = order == InRows ? std::ceil(waves) : paired + sorted_makespan(waves - paired, of_rows);
  return std::max(longest, std::min(dealt + unluckiest * spread * std::sqrt(waves) * r.closed_imbalance,
                                    std::ceil(waves) * longest));
}

}  // namespace wsmodel
