#pragma once

#include <array>

#include "model/demand.h"
#include "model/estimate.h"
#include "model/machine.h"

// A demand priced on a machine. Times are in cycles of the unloaded clock.

namespace wsmodel {

/// What one CTA needs with an SM to itself.
struct SmCosts {
  // For one step of the main loop:
  double math = 0;      // The busiest compute unit, or the longest role's own instructions.
  double units = 0;     // The busiest compute unit, which all the CTAs on an SM share.
  double load = 0;      // The TMA unit, or the warp that feeds it.
  double transfer = 0;  // From a slot's first byte to its last.
  double hand_off = 0;  // From a slot's release to its next load's issue, and from landing to the reader.
  double hold = 0;      // That a reader keeps a slot, beyond the slots that it holds on purpose.
  double windows = 0;   // Latencies that its cp.async take at least, as only so many can be in flight.
  double blocking = 0;  // That a loader which waits for its loads spends beside their latency, or 0.
  Bound math_bound = Bound::Tensor;
  Bound load_bound = Bound::Tma;

  // For one item:
  double epilogue = 0;          // The roles' own instructions outside the main loop.
  double cold = 0;              // Added to that the first time.
  double store = 0;             // The TMA unit's time for the whole tile.
  double unbuffered_share = 0;  // Of the tile, what must leave before the last of it fits in staging.
  double overlap = 0;           // Of an epilogue, what a stagger hides behind other warpgroups' MMAs.
};

/// A run of waves that cost the same.
struct WaveClass {
  double count = 0;
  double steps = 0;
  double tenants = 1;  // CTAs at work on the busiest SM.
  double l2 = 0;       // For one step of every active CTA.
  double dram = 0;
  double latency = 0;   // Of one load.
  double l2_store = 0;  // For one item of every active CTA.
  double write_back = 0;
  double reduction = 0;  // From the main loop's end until the sums of a shared tile are whole.
  double sag = 0;        // `sag_cycles` of the whole wave.
};

struct Costs {
  SmCosts sm;
  /// The first wave, which finds L2 cold; the full waves after it; and a last one that is partial or shared.
  std::array<WaveClass, 3> waves;
  double launch = 0;
  /// The share of the sag that a kernel this long sees, as the clock takes time to follow the load.
  double settled_share = 0;
};

/// The main loop's period, as far as each kind of limit sets it.
struct Limiters {
  double math;
  double supply;
  double load;  // These two are parts of the supply.
  double dram;
};
Limiters limiters(const SmCosts& sm, const WaveClass& wave);

/// The time to get one item's output out of every active SM.
double store_cycles(const SmCosts& sm, const WaveClass& wave);

Costs price(const Demand& demand, const Machine& machine);

/// A maximum with a soft corner: two resources that are both nearly saturated also delay each other.
double soft_max(double a, double b, double c = 0, double d = 0);

}  // namespace wsmodel
