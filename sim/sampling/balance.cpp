#include "sim/sampling/balance.h"

#include <algorithm>
#include <numeric>

namespace wsmodel::sim {
namespace {

void add_work(std::vector<double>& work, const GridWave& wave, double weight, const ItemCosts& costs,
              int cluster_size) {
  for (std::size_t i = 0; i < wave.items.size(); ++i)
    work[wave.ctas[i] / cluster_size] += weight * costs.of(wave.items[i].work);
}

double sum_of(const std::vector<double>& list) { return std::accumulate(list.begin(), list.end(), 0.0); }

/// The indices of `keys`, from the largest down.
std::vector<int> descending(const std::vector<double>& keys) {
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] > keys[b]; });
  return order;
}

}  // namespace

std::vector<double> cluster_shares(const std::vector<GridWave>& waves, const ItemCosts& costs, int clusters,
                                   int cluster_size) {
  // Of waves that stand for many, two halves show how much of an imbalance is chance.
  std::vector<double> known(clusters);
  std::array<std::vector<double>, 2> halves = {known, known};
  std::size_t stretch = 0;
  for (const GridWave& wave : waves) {
    if (wave.weight == 0 && (&wave)[-1].weight > 0) ++stretch;
    if (wave.weight > 0)
      add_work(wave.weight == 1 ? known : halves[stretch % 2], wave, wave.weight, costs, cluster_size);
  }
  const std::array means = {sum_of(halves[0]) / clusters, sum_of(halves[1]) / clusters};
  double common = 0;
  double all = 1e-30;
  for (int cluster = 0; cluster < clusters; ++cluster) {
    const double first = halves[0][cluster] - means[0];
    const double second = halves[1][cluster] - means[1];
    common += 4 * first * second;
    all += (first + second) * (first + second);
  }
  const double mean = means[0] + means[1];
  for (int cluster = 0; cluster < clusters; ++cluster)
    known[cluster] += mean + std::max(0.0, common / all) * (halves[0][cluster] + halves[1][cluster] - mean);
  const double total = sum_of(known);
  for (double& share : known) share /= total;
  return known;
}

double rebalance(std::span<GridWave> waves, std::size_t fixed, const std::vector<double>& shares,
                 const ItemCosts& costs, int cluster_size) {
  constexpr int passes = 4;
  std::vector<double> done(shares.size());
  for (const GridWave& wave : waves) add_work(done, wave, 1, costs, cluster_size);
  const double total = sum_of(done);
  for (int pass = 0; pass < passes; ++pass) {
    for (GridWave& wave : waves.first(waves.size() - fixed)) {
      std::vector<double> own(shares.size());
      add_work(own, wave, 1, costs, cluster_size);
      std::vector<double> lacking(shares.size());
      for (std::size_t i = 0; i < shares.size(); ++i) lacking[i] = shares[i] * total - (done[i] -= own[i]);
      const std::vector<int> longest = descending(own);
      const std::vector<int> neediest = descending(lacking);
      std::vector<int> taker(shares.size());
      for (std::size_t i = 0; i < shares.size(); ++i)
        taker[longest[i]] = neediest[i], done[neediest[i]] += own[longest[i]];
      for (int& cta : wave.ctas) cta = taker[cta / cluster_size] * cluster_size + cta % cluster_size;
    }
  }
  return *std::max_element(done.begin(), done.end()) / cluster_size;
}

}  // namespace wsmodel::sim
