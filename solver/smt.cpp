#include "solver/smt.h"

#include <fmt/format.h>

#include <cmath>

#include "solver/encoder.h"

namespace wsmodel {
namespace {

/// Times are whole nanoseconds in Z3. Bounds round down and thresholds up, so nothing good is cut off.
class TimeBound {
 public:
  TimeBound(Encoder& encoder, const Search& search)
      : encoder_(encoder),
        search_(search),
        time_(encoder.context().real_const("time_ns")),
        fixed_(encoder.context().real_const("fixed_ns")),
        ring_(encoder.context().real_const("ring_ns")) {
    // (time - fixed) * free_slots >= ring, by cases on the free slots.
    const Expr free_slots = max(1, search.demand().depth - search.demand().held);
    const Space& space = search.space();
    const std::vector<int> knobs = space.support(free_slots);
    space.for_each(knobs, space.base(), [&](const Values& values) {
      const z3::expr slots = encoder.context().real_val(free_slots.evaluate(values));
      encoder.solver().add(z3::implies(encoder.matches(knobs, values), slots * (time_ - fixed_) >= ring_));
    });
  }

  /// Bounds the time within a cell, and returns the condition for lying in it.
  z3::expr bound(const Cell& cell) {
    z3::expr within = encoder_.matches(search_.geometry_knobs(), search_.values_of(cell));
    const RingBound ring = search_.ring_bound(cell);
    encoder_.solver().add(z3::implies(within, time_ >= below(cell.floor_us) &&
                                                  fixed_ >= below(ring.fixed_us) &&
                                                  ring_ >= below(ring.ring_us)));
    return within;
  }

  z3::expr at_most(double us) { return time_ <= whole(std::ceil(us * 1e3)); }

 private:
  z3::expr whole(double ns) { return encoder_.context().real_val(fmt::format("{:.0f}", ns).c_str()); }
  z3::expr below(double us) { return whole(std::floor(us * 1e3)); }

  Encoder& encoder_;
  const Search& search_;
  z3::expr time_;
  z3::expr fixed_;
  z3::expr ring_;
};

/// Time never falls with fewer resources, so within its cell a config also rules out all that have no more.
z3::expr escapes(Encoder& encoder, const Search& search, const Scored& scored) {
  z3::expr_vector ways(encoder.context());
  ways.push_back(!encoder.matches(search.geometry_knobs(), scored.values));
  DemandOf<Expr>::each_resource(search.demand(), [&](const Expr& resource) {
    ways.push_back(encoder.condition(resource.evaluate(scored.values) < resource));
  });
  return z3::mk_or(ways);
}

}  // namespace

bool search_by_smt(Search& search, std::chrono::duration<double> timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  Encoder encoder(search.space());
  z3::solver& solver = encoder.solver();
  // Every cell meets the rules over the geometry alone.
  const std::vector<int>& geometry = search.geometry_knobs();
  for (const Rule* rule : search.space().rules()) {
    const std::vector<int> knobs = search.space().support(rule->holds);
    if (!std::includes(geometry.begin(), geometry.end(), knobs.begin(), knobs.end()))
      solver.add(encoder.condition(rule->holds));
  }
  TimeBound bound(encoder, search);

  // Most cells' floors lie above the final threshold, so Z3 is given them in batches, lowest first.
  constexpr std::size_t batch_size = 128;
  double threshold_us = search.threshold_us();
  for (int number = 0;; ++number) {
    z3::expr_vector batch(encoder.context());
    for (std::optional<Cell> cell; batch.size() < batch_size && (cell = search.next_cell());)
      batch.push_back(bound.bound(*cell));
    if (batch.empty()) return true;
    z3::expr in_batch = encoder.context().bool_const(fmt::format("batch{}", number).c_str());
    solver.add(z3::implies(in_batch, z3::mk_or(batch)));
    for (;;) {
      const std::chrono::duration<double, std::milli> left = deadline - std::chrono::steady_clock::now();
      if (left.count() < 1) return false;
      encoder.context().set("timeout", static_cast<int>(std::min(left.count(), 1e9)));
      const z3::check_result answer = solver.check(1, &in_batch);
      if (answer == z3::unknown) return false;
      if (answer == z3::unsat) break;
      solver.add(escapes(encoder, search, search.offer(encoder.config())));
      if (search.threshold_us() < threshold_us)
        solver.add(bound.at_most(threshold_us = search.threshold_us()));
    }
    solver.add(!in_batch);
  }
}

}  // namespace wsmodel
