#include "calibrate/score/picks.h"

#include <algorithm>

#include "calibrate/score/accuracy.h"

namespace wsmodel {

const Contender* first_pick_of(const std::vector<Contender>& rows) {
  const Contender* first = nullptr;
  for (const Contender& row : rows) {
    if (row.rank == 1 && (first == nullptr || row.predicted_us < first->predicted_us)) first = &row;
  }
  return first;
}

std::optional<PickQuality> judge_picks(const std::vector<std::vector<Contender>>& problems) {
  std::vector<double> firsts;
  std::vector<double> tops;
  for (const std::vector<Contender>& rows : problems) {
    const Contender* first = first_pick_of(rows);
    if (first == nullptr ||
        std::none_of(rows.begin(), rows.end(), [](const Contender& row) { return row.climbed; }))
      continue;
    // The least of many noisy times is too low, so only the last heat counts if there was one.
    const bool has_rematch = first->retimed_us.has_value();
    const double first_us = first->retimed_us.value_or(first->measured_us);
    double top_us = first_us;
    double best_us = first_us;
    for (const Contender& row : rows) {
      const double us = has_rematch ? row.retimed_us.value_or(first_us) : row.measured_us;
      best_us = std::min(best_us, us);
      if (row.rank > 0 && row.rank <= judged_ranks) top_us = std::min(top_us, us);
    }
    firsts.push_back(best_us / first_us);
    tops.push_back(best_us / top_us);
  }
  if (firsts.empty()) return std::nullopt;
  return PickQuality{firsts.size(), geometric_mean(firsts).value_or(0),
                     *std::min_element(firsts.begin(), firsts.end()), geometric_mean(tops).value_or(0),
                     *std::min_element(tops.begin(), tops.end())};
}

}  // namespace wsmodel
