#pragma once

#include "model/cost/costs.h"

// How costs combine into the time of a step and of an item.

namespace wsmodel {

/// The main loop's period, as far as each kind of limit sets it.
struct Limiters {
  double math;
  double load;
  double l2;
  double dram;
  /// Of a slot, from its release to the next.
  double round_trip;
  /// The round trip over the slots that go round, or a blocking loader's wait.
  double latency;
  /// Of loops that each wait for another limit, and that the ring evens out only by its depth.
  double uneven = 0;

  [[nodiscard]] double supply() const;
  [[nodiscard]] double period() const;
};
/// With `alone`, of one CTA's path: no other tenant is in its way, and others meet it only as `contention`
/// says.
Limiters limiters(const Demand& demand, const Rates& rates, const SmCosts& sm, const WaveClass& wave,
                  bool alone);

/// What a CTA does between two main loops.
double between_loops(const Demand& demand, const Costs& costs, const WaveClass& wave);
/// The same after the last one.
double after_last_loop(const Costs& costs, const WaveClass& wave);
/// A wave's time, if one CTA's path takes `path`: the units that CTAs share may take longer.
double above_shared_units(double path, const Rates& rates, const SmCosts& sm, const WaveClass& wave);

/// From the end of one main loop to the end of the next, with `between` them.
double item_cycles(const Demand& demand, const Rates& rates, const SmCosts& sm, const WaveClass& wave,
                   double between);

}  // namespace wsmodel
