#pragma once

#include <array>

#include "model/cost/clock.h"
#include "model/cost/demand.h"
#include "model/cost/physics.h"
#include "model/engines/estimate.h"

// A demand priced on a machine. Times are in the SM's cycles.

namespace wsmodel {

/// One of the loops among which the slowest role spends its steps.
struct LoopCosts {
  double share;  // Its trips, for each step.
  double math;
  /// What it reads of the loaded slots in a trip, relative to the mean step.
  double appetite;
  double trips_in_a_row;
};

/// What one CTA needs with an SM to itself.
struct SmCosts {
  // For one step of the main loop:
  double math = 0;      // The busiest compute unit, or the longest role's own instructions.
  double units = 0;     // The busiest compute unit, which all the CTAs on an SM share.
  double load = 0;      // The SM's load units, or the warps that feed them.
  double transfer = 0;  // From a slot's first byte to its last.
  double hand_off = 0;  // Of a slot's round trip, all but the latency and the reader's hold.
  double hold = 0;      // That a reader keeps a slot, beyond the slots that it holds on purpose.
  double windows = 0;   // Latencies that its cp.async take at least, as only so many can be in flight.
  double rounds = 0;    // Of plain loads, each of which a miss prolongs.
  double blocking = 0;  // That a loader which waits for its loads spends beside their latency, or 0.
  Bound math_bound = Bound::Tensor;
  Bound load_bound = Bound::Tma;
  std::vector<LoopCosts> loops;

  // For one item:
  double turnover = 0;          // To see the last MMA end, and to find the next item.
  double epilogue = 0;          // The roles' own instructions for the output.
  double beside = 0;            // The same of a role with no main loop, which overlaps the next item's.
  double cold = 0;              // Added to that the first time.
  double shared_units = 0;      // What the epilogue takes from another main loop's units.
  double lanes = 0;             // Of the busiest pipe, which the epilogues of other items share.
  double unbuffered_share = 0;  // Of the tile, what must leave before the last of it fits in staging.
  double overlap = 0;           // Of an epilogue, what a stagger hides behind other warpgroups' MMAs.
  StoreCost store;              // Of the fullest tile.
};

/// A run of waves that cost the same.
struct WaveClass {
  double count = 0;
  double steps = 0;
  double busy_share = 1;  // Of the SMs.
  double tenants = 1;     // CTAs at work on the busiest SM.
  // For one step of every active CTA:
  double l2 = 0;
  double dram = 0;
  double looped_store = 0;  // The stores that the main loop makes.
  // Of one load, and of one by cp.async with the part of it that a miss adds.
  double latency = 0;
  double copy_latency = 0;
  double copy_miss = 0;
  /// Of that, what a round of plain loads waits for.
  double stalled_miss = 0;
  /// Of `latency`, what misses add, and in how many steps one of them comes.
  double miss = 0;
  double steps_per_miss = 0;
  // For one item of every active CTA:
  double store = 0;
  double write_back = 0;
  // Of a shared tile: to read its counter, to hand one's sums over, and for the last to add them all up.
  double checking = 0;
  double hand_over = 0;
  double adding = 0;
  /// Of the items on the longest path, the share that finish a tile, and the share that hand their sums over.
  double finishing_share = 1;
  double handing_share = 0;
  /// How much of the shared units' time one CTA meets while it uses them. All, if the CTAs run in step.
  double contention = 1;
  Activity work{};
};

struct Costs {
  SmCosts sm;
  /// The first wave, which finds L2 cold; the full waves after it; and a last one that is partial or shared.
  std::array<WaveClass, 3> waves;
  /// From the first CTA's entry to the first load's issue, and from the last store to the kernel's end.
  double start = 0;
  double drain = 0;
  /// From a CTA's exit to the first load of the one that takes its place.
  double restart = 0;
  double launch_us = 0;
  Activity work;
  /// The stretch of the clock at which DRAM's times were turned into cycles.
  double assumed_stretch = 0;
};

Costs price(const Demand& demand, const Machine& machine);

/// The mean stretch of the clock in a call of this work and length.
double stretch_of(const Machine& machine, const Activity& work, double cycles);

/// A soft maximum for a `floor` whose parts `path` has met already. A tie adds the share `corner`.
inline double softly_above(double path, double floor, double corner) {
  // Beyond this, the result would fall as the larger of the two grows.
  constexpr double roundest = 0.3;
  const double larger = std::max(path, floor);
  const double ratio = std::min(path, floor) / (larger + 1e-30);
  return larger * (1 + std::min(corner, roundest) * ratio * ratio * ratio * ratio);
}

/// A maximum with a soft corner: two resources that are both nearly saturated also delay each other.
inline double soft_max(double a, double b, double c = 0, double d = 0) {
  const auto power_8 = [](double x) {
    x *= x;
    x *= x;
    return x * x;
  };
  return std::sqrt(std::sqrt(std::sqrt(power_8(a) + power_8(b) + power_8(c) + power_8(d))));
}

}  // namespace wsmodel
