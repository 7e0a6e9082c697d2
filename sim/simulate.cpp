#include "sim/simulate.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "model/cost/physics.h"
#include "sim/engine.h"
#include "sim/protocol/protocol.h"
#include "sim/sampling/sample.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {
namespace {

/// Summed over the SMs. The steady state lasts while any of an SM's roles is in a main loop.
Phases phases_ns(const Run& run) {
  Phases phases{};
  for (const SmActivity& sm : run.sms) {
    phases.of(Phase::Idle) += run.end_ns;
    if (!sm.start) continue;
    std::vector<std::pair<double, double>> loops = sm.loops;
    if (loops.empty()) loops.emplace_back(*sm.start, sm.end);
    std::sort(loops.begin(), loops.end());
    const double filled = loops.front().first;
    double steady = 0;
    double covered = filled;
    for (const auto& [begin, end] : loops) {
      steady += std::max(0.0, end - std::max(begin, covered));
      covered = std::max(covered, end);
    }
    phases.of(Phase::Launch) += *sm.start;
    phases.of(Phase::Fill) += filled - *sm.start;
    phases.of(Phase::Steady) += steady;
    phases.of(Phase::Epilogue) += sm.end - filled - steady;
    phases.of(Phase::Idle) -= sm.end;
  }
  return phases;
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

/// What a role spends most time on.
Bound largest_share(const std::array<double, state_count>& ns, double launch_ns, double entering_ns) {
  std::array<double, bound_count> by_bound{};
  by_bound[static_cast<int>(Bound::Launch)] = launch_ns + entering_ns;
  by_bound[static_cast<int>(Bound::Issue)] = -entering_ns;
  for (int state = 0; state < state_count; ++state)
    by_bound[static_cast<int>(bound_of(static_cast<State>(state)))] += ns[state];
  return static_cast<Bound>(std::max_element(by_bound.begin(), by_bound.end()) - by_bound.begin());
}

/// The roles that work set the pace. The one that waits least for other roles is what those wait for.
std::size_t pacing_role(const Pipeline& pipeline, const std::vector<std::array<double, state_count>>& ns) {
  std::size_t pacing = pipeline.roles.size() - 1;
  double most = -1;
  for (std::size_t role = 0; role < pipeline.roles.size(); ++role) {
    bool works = false;
    for_each_step(pipeline.roles[role].body,
                  [&](const Step& step) { works |= std::holds_alternative<Work>(step); });
    const double own = std::accumulate(ns[role].begin(), ns[role].end(), 0.0) -
                       ns[role][static_cast<int>(State::WaitWriter)] -
                       ns[role][static_cast<int>(State::WaitReader)];
    if (works && own >= most) pacing = role, most = own;
  }
  return pacing;
}

/// What a run sums up. Each sum grows evenly with the share of the kernel that runs.
struct Totals {
  /// The time is these three: while DRAM is busy, the rest until the mean CTA has ended, and the tail.
  double dram_ns = 0;
  double other_ns = 0;
  double tail_ns = 0;
  double cycles = 0;
  Activity work;
  Phases phases_ns{};
  std::vector<std::array<double, state_count>> role_ns;
  /// By GPC: when its clusters end on average, and when the last does.
  struct Ends {
    double mean_ns = 0;
    double last_ns = 0;
  };
  std::vector<Ends> gpcs{};

  [[nodiscard]] double end_ns() const { return dram_ns + other_ns + tail_ns; }
};

Totals totals_of(const Run& run, const Pipeline& pipeline, const Values& values, const Machine& machine) {
  const double tail = run.end_ns - std::accumulate(run.cluster_ends.begin(), run.cluster_ends.end(), 0.0) /
                                       static_cast<double>(run.cluster_ends.size());
  const double dram = run.work.dram_bytes / machine.rates.dram_gb_per_s;
  Totals totals = {dram, run.end_ns - dram - tail, tail, run.cycles, run.work, phases_ns(run), run.role_ns};
  totals.gpcs.resize(machine.limits.gpcs);
  for (std::size_t i = 0; i < run.cluster_ends.size(); ++i) {
    Totals::Ends& own = totals.gpcs[run.cluster_gpcs[i]];
    own.mean_ns +=
        run.cluster_ends[i] / static_cast<double>(std::ranges::count(run.cluster_gpcs, run.cluster_gpcs[i]));
    own.last_ns = std::max(own.last_ns, run.cluster_ends[i]);
  }
  const auto ctas =
      static_cast<double>(std::ssize(run.cluster_ends) * pipeline.schedule.cluster_size().evaluate(values));
  for (std::size_t role = 0; role < pipeline.roles.size(); ++role) {
    const double copies = static_cast<double>(pipeline.roles[role].instances.evaluate(values)) * ctas;
    for (double& ns : totals.role_ns[role]) ns /= std::max(1.0, copies);
  }
  return totals;
}

/// To the whole, from two shares of it. No sum falls as more of the kernel runs.
Totals extrapolate(Totals totals, const Totals& smaller, Shares shares, bool tail_grows) {
  const double reach = shares.reach();
  const auto grow = [&](double& sum, double smaller_sum) { sum += reach * std::max(0.0, sum - smaller_sum); };
  grow(totals.dram_ns, smaller.dram_ns);
  // A tail that shrinks, or grows faster than the work, does so by chance. DRAM may be busy in the tail too,
  // so only the rest of the time together with it is sure to grow.
  const double in_proportion = totals.tail_ns * (1 - shares.smaller / shares.larger);
  const double later =
      tail_grows ? std::max(0.0, std::min(totals.tail_ns - smaller.tail_ns, in_proportion)) : 0;
  totals.other_ns += reach * std::max(-later, totals.other_ns - smaller.other_ns);
  totals.tail_ns += reach * later;
  // A GPC that is slow need not end last in a short run, if the last wave leaves it out.
  for (std::size_t i = 0; tail_grows && i < totals.gpcs.size(); ++i) {
    Totals::Ends& own = totals.gpcs[i];
    const double spread = own.last_ns - own.mean_ns;
    grow(own.mean_ns, smaller.gpcs[i].mean_ns);
    own.last_ns = own.mean_ns + spread;
    totals.tail_ns += std::max(0.0, own.last_ns - totals.end_ns());
  }
  grow(totals.cycles, smaller.cycles);
  totals.work.add(totals.work, reach);
  totals.work.add(smaller.work, -reach);
  for (int phase = 0; phase < phase_count; ++phase) grow(totals.phases_ns[phase], smaller.phases_ns[phase]);
  for (std::size_t role = 0; role < totals.role_ns.size(); ++role) {
    for (int state = 0; state < state_count; ++state)
      grow(totals.role_ns[role][state], smaller.role_ns[role][state]);
  }
  return totals;
}

/// Little else runs meanwhile, so the more of it there is, the less the clock sags.
void add_left_out(Totals& totals, const LeftOutWork& work, const Machine& machine) {
  const double cycles = work.burst_cycles + work.tail_cycles;
  if (cycles == 0) return;
  const double cycle_ns =
      (totals.end_ns() + 1e3 * cycles / machine.rates.clock_mhz) / (totals.cycles + cycles);
  const double bursts_ns = work.burst_cycles * cycle_ns;
  const double tail_ns = work.tail_cycles * cycle_ns;
  totals.cycles += cycles;
  totals.other_ns += bursts_ns;
  totals.tail_ns += tail_ns;
  totals.phases_ns.of(Phase::Steady) += bursts_ns * static_cast<double>(machine.limits.sms);
  totals.phases_ns.of(Phase::Idle) += tail_ns * static_cast<double>(machine.limits.sms);
  totals.role_ns[work.role][static_cast<int>(State::Computing)] += bursts_ns + tail_ns;
}

/// Runs these miniatures, with the clock held at `stretch` if there is one. The listener hears the first.
Totals run_all(const Pipeline& pipeline, const Values& values, const Machine& machine,
               const RolePrograms& programs, std::span<const std::vector<Plan>> plans,
               std::optional<double> stretch, Listener* listener) {
  const auto run = [&](const Plan& plan) {
    return totals_of(
        execute(pipeline, values, machine, programs, plan, {plan.item_share * plan.step_share, stretch},
                &plan == plans.front().data() ? listener : nullptr),
        pipeline, values, machine);
  };
  // CTAs that are not persistent go wherever there is room, so their tail does not grow with the waves.
  const bool is_persistent = pipeline.schedule.persistent.evaluate(values) != 0;
  return of_whole_kernel(plans, run, [&](const Totals& larger, const Totals& smaller, Shares shares) {
    return extrapolate(larger, smaller, shares, shares.are_of_steps || is_persistent);
  });
}

Result simulate_miniatures(const Pipeline& pipeline, const Values& values, const Machine& machine,
                           const Miniatures& miniatures, Listener* listener) {
  const auto& [plans, programs, left_out] = miniatures;
  const Rates& rates = machine.rates;
  const double launch_us = wsmodel::launch_us(rates, pipeline.schedule.cluster_size().evaluate(values) > 1);
  std::optional<double> stretch;
  if (machine.conditions.sustained) {
    // The smaller sample of waves shows the power well enough.
    const Totals burst =
        run_all(pipeline, values, machine, programs, std::span(plans).last(1), stretch, nullptr);
    const double share = plans.back().front().item_share;
    Activity work;
    work.add(burst.work, 1 / share);
    // As much of its tail as one wave takes is the last wave's, which the whole kernel has only once too.
    const auto waves = static_cast<double>(plans.back().front().assignment.front().size());
    const double tail = std::min(burst.tail_ns, burst.end_ns() / waves) / burst.end_ns();
    stretch = sustained_stretch(machine, work,
                                burst.cycles * ((1 - tail) / share + tail) + launch_us * rates.clock_mhz);
  }
  const auto run = [&](Listener* own) {
    return run_all(pipeline, values, machine, miniatures.programs, miniatures.plans, stretch, own);
  };
  Totals totals = run(stretch ? nullptr : listener);
  if (stretch) {
    // A run that takes fewer cycles than the first did would draw more power than the limit allows.
    const double needed =
        sustained_stretch(machine, totals.work, totals.cycles + launch_us * rates.clock_mhz);
    const bool exceeds_limit = 1 + needed > 1.01 * (1 + *stretch);
    if (exceeds_limit) stretch = needed;
    if (exceeds_limit || listener != nullptr) totals = run(listener);
  }
  add_left_out(totals, left_out, machine);
  const double end_ns = totals.end_ns();
  totals.phases_ns.spread_over(end_ns / 1e3);
  totals.phases_ns.of(Phase::Launch) += launch_us;
  const double entering_ns = 1e3 * (rates.prologue_cycles + rates.item_cycles) / rates.clock_mhz;
  Bound bound =
      largest_share(totals.role_ns[pacing_role(pipeline, totals.role_ns)], launch_us * 1e3, entering_ns);
  // Whatever a role waits for, it does so because DRAM is busy. One that only moves data waits for its
  // stores.
  const bool only_moves = bound == Bound::Epilogue && totals.work.flop == 0;
  if (totals.dram_ns > (only_moves ? 0.8 * end_ns : 0.9 * (end_ns + launch_us * 1e3))) bound = Bound::Dram;
  const Estimate estimate = {launch_us + end_ns / 1e3, bound,
                             end_ns > 0 ? 1e3 * totals.cycles / end_ns : rates.clock_mhz, totals.phases_ns};
  const Plan& largest = plans.front().front();
  return {estimate, std::move(totals.role_ns), largest.item_share * largest.step_share};
}

}  // namespace

Result simulate(const Pipeline& pipeline, const Values& values, const Machine& machine,
                const Options& options) {
  check_protocol(pipeline, values);
  const Miniatures miniatures = sample_kernel(pipeline, values, machine, options.step_budget, true);
  try {
    return simulate_miniatures(pipeline, values, machine, miniatures, options.listener);
  } catch (const CheckFailed&) {
    if (miniatures.plans.front().size() == 1) throw;
  } catch (const Stalled&) {
    if (miniatures.plans.front().size() == 1) throw;
  }
  // The protocol is sound, so its signals pair steps far apart, of which the thinned loops lost one.
  constexpr double longest = 2e7;
  if (sample_effort(pipeline, values, options.step_budget, false) > longest)
    throw InputError("engine",
                     "the signals tie distant steps or unlike loops together, and the loops are too long to "
                     "simulate whole; "
                     "use analytic");
  return simulate_miniatures(pipeline, values, machine,
                             sample_kernel(pipeline, values, machine, options.step_budget, false), nullptr);
}

}  // namespace wsmodel::sim
