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
      : encoder_(encoder), time_(encoder.context().real_const("time_ns")) {
    z3::context& context = encoder.context();
    const z3::expr fixed = context.real_const("fixed_ns");
    const z3::expr ring = context.real_const("ring_ns");
    for (const Cell& cell : search.cells()) {
      encoder.solver().add(z3::implies(encoder.matches(search.geometry_knobs(), cell.values),
                                       time_ >= below(cell.floor_us) && fixed >= below(cell.ring.fixed_us) &&
                                           ring >= below(cell.ring.ring_us)));
    }
    // (time - fixed) * free_slots >= ring, by cases on the free slots.
    const Expr free_slots = max(1, search.demand().depth - search.demand().held);
    const Space& space = search.space();
    const std::vector<int> knobs = space.support(free_slots.symbols());
    space.for_each(knobs, space.base(), [&](const Values& values) {
      const z3::expr slots = context.real_val(free_slots.evaluate(values));
      encoder.solver().add(z3::implies(encoder.matches(knobs, values), slots * (time_ - fixed) >= ring));
    });
  }

  z3::expr at_most(double us) { return time_ <= whole(std::ceil(us * 1e3)); }

 private:
  z3::expr whole(double ns) { return encoder_.context().real_val(fmt::format("{:.0f}", ns).c_str()); }
  z3::expr below(double us) { return whole(std::floor(us * 1e3)); }

  Encoder& encoder_;
  z3::expr time_;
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
  for (const Rule* rule : search.space().rules()) solver.add(encoder.condition(rule->holds));
  TimeBound bound(encoder, search);

  for (double threshold_us = search.threshold_us();;) {
    const std::chrono::duration<double, std::milli> left = deadline - std::chrono::steady_clock::now();
    if (left.count() < 1) return false;
    encoder.context().set("timeout", static_cast<int>(std::min(left.count(), 1e9)));
    const z3::check_result answer = solver.check();
    if (answer != z3::sat) return answer == z3::unsat;

    solver.add(escapes(encoder, search, search.offer(encoder.config())));
    if (search.threshold_us() < threshold_us) solver.add(bound.at_most(threshold_us = search.threshold_us()));
  }
}

}  // namespace wsmodel
