#include "sim/sampling/trips.h"

#include "sim/program.h"

namespace wsmodel::sim {

TripCounter::TripCounter(const Pipeline& pipeline, const Values& values) {
  if (!wsmodel::has_own_loops(pipeline)) return;
  const SymbolSet known = ~pipeline.runtime_symbols();
  for (const Role& role : pipeline.roles) {
    std::vector<NestedSum>& sums = roles_.emplace_back();
    for (const NestedSum& sum : innermost_trips(role)) {
      sums.push_back(sum.rewritten([&](const Expr& e) { return e.bind(values, known); }));
      depth_ = std::max(depth_, sum.nest.size());
    }
  }
}

double TripCounter::of(const WorkItem& item, const StepSample& sample) const {
  if (!has_own_loops()) return static_cast<double>(sample.count(item.first_step, item.steps));
  return of(item, [&](std::size_t depth, Int begin, Int trips) {
    return depth == sample.depth
               ? static_cast<double>(sample.count(begin, trips)) / static_cast<double>(trips)
               : 1;
  });
}

double TripCounter::of(const WorkItem& item, const Adder::Share& share) const {
  Values values{};
  NextItem{}.enter(item, values);
  Adder adder(share);
  double most = 0;
  for (const std::vector<NestedSum>& sums : roles_) most = std::max(most, adder.add_up(sums, values));
  return most;
}

}  // namespace wsmodel::sim
