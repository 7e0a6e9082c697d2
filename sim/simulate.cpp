#include "sim/simulate.h"

#include <algorithm>

#include "sim/engine.h"

namespace wsmodel::sim {
namespace {

/// The waves that run: the first `head`, and the last two.
struct Plan {
  Assignment assignment;
  int head = 0;
  int skipped_waves = 0;
  double simulated_share = 1;
};

constexpr Int fewest_waves = 5;

/// The length at which the main loop runs.
int affordable_steps(const TileScheduler& scheduler, Int step_budget) {
  // By then a wave's operands have outgrown L2, as they do in any longer loop.
  constexpr Int shortest = 192;
  const Int ctas = Int{scheduler.clusters} * scheduler.cluster_m * scheduler.cluster_n;
  const Int steps =
      std::max(shortest, step_budget / (ctas * std::min<Int>(fewest_waves, scheduler.item_count(0))));
  return scheduler.steps > steps * 3 / 2 ? static_cast<int>(steps) : scheduler.steps;
}

Plan make_plan(const TileScheduler& scheduler, int steps, Int step_budget) {
  const int ctas = scheduler.clusters * scheduler.cluster_m * scheduler.cluster_n;
  const int waves = scheduler.item_count(0);
  const auto kept =
      static_cast<int>(std::min<Int>(waves, std::max(fewest_waves, step_budget / (Int{ctas} * steps))));
  Plan plan = {Assignment(ctas), kept - 2, waves - kept};
  for (int cta = 0; cta < ctas; ++cta) {
    const int cluster = cta / (scheduler.cluster_m * scheduler.cluster_n);
    const int rank_m = cta % scheduler.cluster_m;
    const int rank_n = cta / scheduler.cluster_m % scheduler.cluster_n;
    for (int i = 0; i < scheduler.item_count(cluster) - plan.skipped_waves; ++i) {
      WorkItem& item = plan.assignment[cta].emplace_back(
          scheduler.item(cluster, rank_m, rank_n, i < plan.head ? i : i + plan.skipped_waves));
      item.steps = steps;
    }
  }
  plan.simulated_share = static_cast<double>(kept) / waves * steps / scheduler.steps;
  return plan;
}

/// The mean length of a wave, over the later half of the head.
double steady_wave_ns(const Run& run, int head) {
  const int first = head / 2;
  double sum = 0;
  for (const std::vector<double>& starts : run.item_starts) sum += starts[head] - starts[first];
  return sum / static_cast<double>(run.item_starts.size()) / (head - first);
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
  const Run run = execute(pipeline, values, machine, plan.assignment, listener);
  Result result = {{}, run.role_ns, plan.simulated_share};
  for (std::size_t role = 0; role < pipeline.roles.size(); ++role) {
    const auto copies =
        static_cast<double>(pipeline.roles[role].copies.evaluate(values) * std::ssize(plan.assignment));
    for (double& ns : result.role_ns[role]) ns /= copies;
  }

  const Rates& rates = machine.rates;
  const bool clustered = pipeline.schedule.cluster_size().evaluate(values) > 1;
  const double launch_us = rates.launch_us + (clustered ? rates.cluster_launch_us : 0);
  const double skipped_us =
      plan.skipped_waves > 0 ? plan.skipped_waves * steady_wave_ns(run, plan.head) / 1e3 : 0;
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
  const TileScheduler scheduler = pipeline.schedule.scheduler(values);
  const int steps = affordable_steps(scheduler, options.step_budget);
  Result result =
      run_plan(pipeline, values, machine, make_plan(scheduler, steps, options.step_budget), options.listener);
  if (steps < scheduler.steps) {
    const int half = steps / 2;
    const Result shorter =
        run_plan(pipeline, values, machine, make_plan(scheduler, half, options.step_budget), nullptr);
    const double us_per_step = (result.estimate.time_us - shorter.estimate.time_us) / (steps - half);
    result.estimate.time_us += us_per_step * (scheduler.steps - steps);
  }
  return result;
}

}  // namespace wsmodel::sim
