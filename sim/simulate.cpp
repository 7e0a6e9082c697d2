#include "sim/simulate.h"

#include <algorithm>

#include "model/physics.h"
#include "sim/engine.h"

namespace wsmodel::sim {
namespace {

/// The waves that run: the first `head`, and the last two.
struct Plan {
  Assignment assignment;
  int head = 0;
  int skipped_waves = 0;
  double simulated_share = 1;
  /// A persistent CTA that has had to add up a tile falls behind, and so is the last at its next one too.
  bool has_stragglers = false;
};

constexpr Int fewest_waves = 5;

int cluster_size(const TileScheduler& s) { return s.shape.m * s.shape.n * s.shape.k; }

/// Every cluster runs this many items, or one fewer, beside a helper's.
int wave_count(const TileScheduler& s) { return s.full_waves + (s.left_over > 0 ? 1 : 0); }

/// The length at which the main loop runs.
int affordable_steps(const TileScheduler& scheduler, Int step_budget) {
  // By then a wave's operands have outgrown L2, as they do in any longer loop.
  constexpr Int shortest = 192;
  const Int ctas = Int{scheduler.deal.clusters} * cluster_size(scheduler);
  const Int cuts = Int{scheduler.shape.k} * (scheduler.deal.whole_tiles > 0 ? 1 : scheduler.deal.owners);
  const Int steps =
      cuts * std::max(shortest, step_budget / (ctas * std::min<Int>(fewest_waves, wave_count(scheduler))));
  return scheduler.steps > steps * 3 / 2 ? static_cast<int>(steps) : scheduler.steps;
}

Plan make_plan(const Schedule& schedule, const Values& values, int steps, Int step_budget) {
  const TileScheduler scheduler = schedule.scheduler(values, steps);
  const auto reduction = static_cast<int>(schedule.reduction.evaluate(values));
  const ClusterShape& shape = scheduler.shape;
  const int ctas = scheduler.deal.clusters * cluster_size(scheduler);
  const int waves = wave_count(scheduler);
  const Int wave_steps = Int{ctas} * scheduler.item(reduction, 0, {0, 0, 0}, 0).steps;
  const auto kept = static_cast<int>(std::min<Int>(waves, std::max(fewest_waves, step_budget / wave_steps)));
  Plan plan = {Assignment(ctas), kept - 2, waves - kept};
  for (int cta = 0; cta < ctas; ++cta) {
    const int cluster = cta / cluster_size(scheduler);
    const ClusterShape rank = {cta % shape.m, cta / shape.m % shape.n, cta / shape.m / shape.n % shape.k};
    for (int i = 0; i < scheduler.item_count(reduction, cluster) - plan.skipped_waves; ++i) {
      plan.assignment[cta].push_back(
          scheduler.item(reduction, cluster, rank, i < plan.head ? i : i + plan.skipped_waves));
    }
  }
  plan.has_stragglers = reduction == InWorkspace && scheduler.deal.shared_tiles > 0 &&
                        schedule.persistent.evaluate(values) != 0;
  plan.simulated_share =
      static_cast<double>(kept) / waves * steps / static_cast<double>(schedule.steps.evaluate(values));
  return plan;
}

/// What the skipped waves add, at the pace of the later half of the head.
double skipped_ns(const Run& run, const Plan& plan) {
  if (plan.skipped_waves == 0) return 0;
  // Warpgroups that take turns repeat in twos.
  const int first = plan.head - 2 * std::max(1, plan.head / 4);
  const std::size_t ctas = run.item_starts.size();
  double mean = 0;
  double latest = 0;
  for (std::size_t cta = 0; cta < ctas; ++cta) {
    const std::vector<double>& starts = run.item_starts[cta];
    const double added = plan.skipped_waves * (starts[plan.head] - starts[first]) / (plan.head - first);
    mean += added / static_cast<double>(ctas);
    latest = std::max(latest, run.cluster_ends[cta * run.cluster_ends.size() / ctas] + added);
  }
  return plan.has_stragglers ? latest - run.end_ns : mean;
}

Bound bound_of(State state) {
  switch (state) {
    case State::Issuing: return Bound::Issue;
    case State::Computing: return Bound::Alu;
    case State::WaitTensor: return Bound::Tensor;
    case State::WaitNarrowMma: return Bound::NarrowMma;
    case State::WaitTma: return Bound::Tma;
    case State::WaitL2: return Bound::L2;
    case State::WaitDram: return Bound::Dram;
    case State::Epilogue:
    case State::WaitPeers:
    case State::WaitStore: return Bound::Epilogue;
    default: return Bound::Latency;
  }
}

/// What the last role, which finishes the output, spends most time on.
Bound largest_share(const std::array<double, state_count>& ns, double launch_ns) {
  std::array<double, bound_count> by_bound{};
  by_bound[static_cast<int>(Bound::Launch)] = launch_ns;
  for (int state = 0; state < state_count; ++state)
    by_bound[static_cast<int>(bound_of(static_cast<State>(state)))] += ns[state];
  return static_cast<Bound>(std::max_element(by_bound.begin(), by_bound.end()) - by_bound.begin());
}

Result run_plan(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
                Listener* listener) {
  const double wave_share = (plan.head + 2.0) / (plan.head + 2 + plan.skipped_waves);
  const Run run = execute(pipeline, values, machine, plan.assignment, wave_share, listener);
  Result result = {{}, run.role_ns, plan.simulated_share};
  for (std::size_t role = 0; role < pipeline.roles.size(); ++role) {
    const auto copies =
        static_cast<double>(pipeline.roles[role].copies.evaluate(values) * std::ssize(plan.assignment));
    for (double& ns : result.role_ns[role]) ns /= copies;
  }

  const Rates& rates = machine.rates;
  const double launch_us = wsmodel::launch_us(rates, pipeline.schedule.cluster_size().evaluate(values) > 1);
  const double skipped_us = skipped_ns(run, plan) / 1e3;
  const double time_us = launch_us + run.end_ns / 1e3 + skipped_us;
  const double cycles = launch_us * rates.clock_mhz + run.cycles + skipped_us * run.final_clock_mhz;
  result.estimate = {time_us, largest_share(result.role_ns.back(), launch_us * 1e3), cycles / time_us};
  return result;
}

}  // namespace

Result simulate(const Pipeline& pipeline, const Values& values, const Machine& machine,
                const Options& options) {
  if (pipeline.schedule.custom) {
    return run_plan(pipeline, values, machine, {pipeline.schedule.custom(values)}, options.listener);
  }
  const Schedule& schedule = pipeline.schedule;
  const TileScheduler scheduler =
      schedule.scheduler(values, static_cast<int>(schedule.steps.evaluate(values)));
  const auto run_at = [&](int steps, Listener* listener) {
    return run_plan(pipeline, values, machine, make_plan(schedule, values, steps, options.step_budget),
                    listener);
  };
  const int steps = affordable_steps(scheduler, options.step_budget);
  Result result = run_at(steps, options.listener);
  if (steps < scheduler.steps) {
    const int half = steps / 2;
    const Result shorter = run_at(half, nullptr);
    const double us_per_step = (result.estimate.time_us - shorter.estimate.time_us) / (steps - half);
    result.estimate.time_us += us_per_step * (scheduler.steps - steps);
  }
  return result;
}

}  // namespace wsmodel::sim
