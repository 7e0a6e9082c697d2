#pragma once

#include <array>

#include "model/demand.h"
#include "model/estimate.h"
#include "model/machine.h"

// A demand priced on a machine. Times are in cycles of the unloaded clock.

namespace wsmodel {

/// What one SM needs by itself.
struct SmCosts {
  // For one step of the main loop:
  double math = 0;      // The busiest compute unit, or the longest role's own instructions.
  double load = 0;      // The TMA unit, or the warp that feeds it.
  double transfer = 0;  // From a slot's first byte to its last.
  double hand_off = 0;  // From a slot's release to its next load's issue, and from landing to the reader.
  double hold = 0;      // That a reader keeps a slot, beyond the slots that it holds on purpose.
  Bound math_bound = Bound::Tensor;
  Bound load_bound = Bound::Tma;

  // For one item:
  double epilogue = 0;          // The roles' own instructions outside the main loop.
  double store = 0;             // The TMA unit's time for the whole tile.
  double unbuffered_share = 0;  // Of the tile, what must leave before the last of it fits in staging.
};

/// A run of waves that cost the same.
struct WaveClass {
  double count = 0;
  double l2 = 0;  // For one step of every active CTA.

  double dram = 0;
  double latency = 0;   // Of one load.
  double l2_store = 0;  // For one item of every active CTA.
  double write_back = 0;
  double sag = 0;  // `sag_cycles` of the whole wave.
};

struct Costs {
  SmCosts sm;
  /// The first wave, which finds L2 cold; the full waves after it; and a partial last one.
  std::array<WaveClass, 3> waves;
  double launch = 0;
  /// The share of the sag that a kernel this long sees, as the clock takes time to follow the load.
  double settled_share = 0;
};

Costs price(const Demand& demand, const Machine& machine);

/// A maximum with a soft corner: two resources that are both nearly saturated also delay each other.
double soft_max(double a, double b, double c = 0, double d = 0);

}  // namespace wsmodel
