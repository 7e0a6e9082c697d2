#pragma once

#include <span>
#include <vector>

#include "sim/sampling/item_costs.h"

// Where tiles differ, the cluster with the most work sets a persistent kernel's time. A sample of the waves
// would by chance give another cluster the most, and by more.

namespace wsmodel::sim {

/// Each cluster's share of the kernel's work.
std::vector<double> cluster_shares(const std::vector<GridWave>& waves, const ItemCosts& costs, int clusters,
                                   int cluster_size);

/// Deals each wave's items anew among the clusters, until their work is as close to `shares` as it gets.
/// The last `fixed` waves stay as they are. Returns the cost of the CTA that has the most.
double rebalance(std::span<GridWave> waves, std::size_t fixed, const std::vector<double>& shares,
                 const ItemCosts& costs, int cluster_size);

}  // namespace wsmodel::sim
