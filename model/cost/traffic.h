#pragma once

#include <array>

#include "model/cost/demand.h"
#include "model/machine/machine.h"

// What the tile order makes of a kernel's requests, in closed form. Pairs are by axis.

namespace wsmodel {

using ByAxis = std::array<double, 2>;

/// The GPCs that get the most CTAs.
struct FullestGpcs {
  double ctas;
  double count;
};
FullestGpcs fullest_gpcs(const Demand& d, const Limits& limits, double clusters);

/// The share of the requests that repeat another of the same GPC. Lone CTAs fill one GPC after another, while
/// clusters are scattered over them. Multicast requests are not merged.
ByAxis repeated_shares(const Demand& d, const Limits& limits, double clusters, double tiles);

/// Operands that come from DRAM.
struct Misses {
  /// The bytes that one full wave reads, of which this share misses in the first wave, and in a later one.
  ByAxis wave_bytes;
  double first_share;
  ByAxis later_share;
};

/// One wave does `wave_tiles` tiles' worth of work, and writes `tile_output_bytes` for each.
Misses count_misses(const Demand& d, const Machine& machine, double wave_tiles, double tile_output_bytes);

}  // namespace wsmodel
