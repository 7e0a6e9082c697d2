#include "workflows/sweep/climb.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "workflows/explain/neighbours.h"
#include "workflows/sweep/speed_guess.h"

namespace wsmodel {
namespace {

/// About as many as a GPU node compiles at once.
constexpr std::size_t most_in_a_round = 14;
constexpr std::size_t least_parents = 3;
/// The guess costs the square of this for each neighbour.
constexpr std::size_t most_observed = 300;

struct Sighting {
  Values values;
  double us;
};

std::vector<Sighting> fastest_first(const std::vector<TimedConfig>& timed, bool only_independent) {
  std::vector<Sighting> seen;
  for (const TimedConfig& config : timed) {
    if (config.us && (config.is_independent || !only_independent))
      seen.push_back({config.values, *config.us});
  }
  std::stable_sort(seen.begin(), seen.end(),
                   [](const Sighting& a, const Sighting& b) { return a.us < b.us; });
  if (seen.size() > most_observed) seen.resize(most_observed);
  return seen;
}

/// Of the fastest few, and of further ones until there are `wanted`.
std::vector<Values> new_neighbours(const Neighbours& neighbours, const std::vector<Sighting>& seen,
                                   std::set<Values> taken, std::size_t wanted) {
  std::vector<Values> found;
  for (std::size_t parent = 0; parent < seen.size() && (parent < least_parents || found.size() < wanted);
       ++parent) {
    for (const Values& config : neighbours.of(seen[parent].values)) {
      if (taken.insert(config).second) found.push_back(config);
    }
  }
  return found;
}

/// A config has hundreds of neighbours, so a round takes those that the times so far give most hope for.
std::vector<Values> most_hopeful(const Space& space, const std::vector<Sighting>& seen,
                                 std::vector<Values> configs, std::size_t wanted) {
  if (configs.size() <= wanted) return configs;
  std::vector<std::size_t> open(configs.size());
  std::iota(open.begin(), open.end(), 0);
  const auto speed_of = [&](const Sighting& sighting) { return seen.front().us / sighting.us; };
  for (const Sighting& sighting : seen) configs.push_back(sighting.values);
  SpeedGuess guess(space, configs, speed_of(seen[seen.size() / 2]));
  for (std::size_t i = 0; i < seen.size(); ++i) guess.observe(open.size() + i, speed_of(seen[i]));

  std::vector<Values> chosen;
  while (chosen.size() < wanted) {
    // Most picks are bold, to leave a poor hill, and the others refine the one that it is on.
    const double deviations = chosen.size() % 3 == 0 ? 1 : 5;
    const auto best = std::max_element(open.begin(), open.end(), [&](std::size_t a, std::size_t b) {
      return guess.hope(a, deviations) < guess.hope(b, deviations);
    });
    chosen.push_back(configs[*best]);
    guess.expect(*best);
    open.erase(best);
  }
  return chosen;
}

std::vector<Values> next_round(const Space& space, const Neighbours& neighbours,
                               const std::vector<TimedConfig>& timed, bool only_independent,
                               std::size_t wanted, std::mt19937_64& random) {
  std::set<Values> taken;
  for (const TimedConfig& config : timed) taken.insert(config.values);
  const std::vector<Sighting> seen = fastest_first(timed, only_independent);
  std::vector<Values> candidates = new_neighbours(neighbours, seen, taken, wanted);
  // Ties fall by the seed. std::shuffle differs between libraries; this is the same everywhere.
  for (std::size_t i = candidates.size(); i > 1; --i) std::swap(candidates[i - 1], candidates[random() % i]);
  std::vector<Values> round = most_hopeful(space, seen, std::move(candidates), wanted);
  if (round.size() == wanted) return round;

  // With nothing to climb from, it starts afresh.
  taken.insert(round.begin(), round.end());
  for (const Values& config : space.draw(wanted - round.size(), random, {taken.begin(), taken.end()}))
    round.push_back(config);
  return round;
}

}  // namespace

void climb(const Space& space, std::vector<TimedConfig> timed, std::size_t budget, std::mt19937_64& random,
           const MeasureConfigs& measure) {
  const Neighbours neighbours(space);
  for (const bool only_independent : {true, false}) {
    std::size_t left = only_independent ? budget / 2 : budget - budget / 2;
    for (std::size_t rounds = (left + most_in_a_round - 1) / most_in_a_round; rounds > 0; --rounds) {
      const std::vector<Values> round =
          next_round(space, neighbours, timed, only_independent, left / rounds, random);
      if (round.empty()) return;
      const std::vector<std::optional<double>> times = measure(round);
      for (std::size_t i = 0; i < round.size(); ++i)
        timed.push_back({round[i], times.at(i), only_independent});
      left -= round.size();
    }
  }
}

}  // namespace wsmodel
