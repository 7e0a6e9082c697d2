#include "model/engines/ode.h"

#include <algorithm>
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <cmath>
#include <optional>
#include <span>

#include "model/cost/pace.h"
#include "model/engines/analytic.h"

namespace wsmodel {
namespace {

namespace odeint = boost::numeric::odeint;

// The state holds differences of the cumulative counts, so that its tolerance means the same all along.
// Time is the SM's cycle count, so that the clock only stretches `Elapsed`.
enum Component : std::uint8_t {
  InFlight,  // Issued, and not landed.
  Landed,    // And not consumed.
  Finished,  // Of the current item.
  Sag,       // Of the clock, which follows the load.
  Worked,    // The load, summed over the cycles so far.
  Elapsed,   // In unloaded cycles.
  ComponentCount,
};
using State = std::array<double, ComponentCount>;

/// The right-hand side during one phase of one item.
struct Flow {
  const Rates* rates;
  /// The clock's, if the power limit holds it.
  std::optional<double> held_stretch;
  double free_slots;
  /// Each of the three stages of a slot's round trip.
  double lag;
  double issue_rate;  // Stages a cycle.
  double supply;      // Cycles a stage, beside DRAM's,
  double dram;        // which are unloaded ones.
  double math_rate;
  double sag_per_stage;
  /// Slots that the readers keep while they work.
  double held;

  [[nodiscard]] double stretch(const State& x, double cycle) const {
    if (held_stretch) return *held_stretch;
    const double us = x[Elapsed] / rates->clock_mhz;
    return early_stretch(*rates, us) + x[Sag] +
           excess_sag(*rates, x[Worked] / (cycle + 1)) * overload_gain(*rates, us);
  }

  void operator()(const State& x, State& change, double cycle) const {
    const double cycle_length = 1 + stretch(x, cycle);
    const double issued = std::min(issue_rate, (free_slots - x[InFlight] - x[Landed]) / lag);
    const double landed = std::min(1 / soft_max(supply, dram / cycle_length), x[InFlight] / lag);
    const double consumed = std::min(math_rate, x[Landed] / lag);
    change[InFlight] = issued - landed;
    change[Landed] = landed - consumed;
    change[Finished] = consumed;
    change[Sag] =
        (sag_per_stage * consumed - x[Sag]) * cycle_length / (rates->clock_settle_us * rates->clock_mhz);
    change[Worked] = sag_per_stage * consumed;
    change[Elapsed] = cycle_length;
  }
};

/// By then the clock's transients are over.
double settled_cycles(const Rates& r) {
  constexpr double time_constants = 4;
  constexpr double longest = 1e6;
  return std::min(longest,
                  (r.overload_delay_us +
                   time_constants * std::max({r.overload_delay_us, r.clock_early_us, r.clock_settle_us})) *
                      r.clock_mhz);
}

class Integrator {
 public:
  State x{};
  double cycle = 0;
  std::vector<FluidSample>* samples = nullptr;

  void run_for(const Flow& flow, double cycles) {
    if (cycles <= 0) return;
    const double integrated = std::min(cycles, settled_cycles(*flow.rates) + 100 * flow.lag);
    const double end = cycle + integrated;
    stepper_.initialize(x, cycle, flow.lag);
    while (stepper_.current_time() < end) step(flow);
    stop_at(flow, end);
    // By then the ring is at rest.
    x[Elapsed] += (cycles - integrated) * (1 + flow.stretch(x, cycle));
    cycle += cycles - integrated;
  }

  /// Runs to the event at which `stages` are consumed.
  void consume(const Flow& flow, double stages) {
    x[Finished] = 0;
    stepper_.initialize(x, cycle, flow.lag);
    while (stepper_.current_state()[Finished] < stages) {
      step(flow);
      if (stepper_.current_time() - cycle > settled_cycles(*flow.rates)) leap(flow, stages);
    }
    const double before = stepper_.previous_state()[Finished];
    const double share = (stages - before) / (stepper_.current_state()[Finished] - before);
    stop_at(flow, std::lerp(stepper_.previous_time(), stepper_.current_time(), share));
  }

 private:
  void sample(const Flow& flow, const State& state, double at) {
    if (samples == nullptr) return;
    const double mhz = flow.rates->clock_mhz;
    const double held = flow.math_rate > 0 ? std::min(flow.held, state[Finished]) : 0;
    samples->push_back(
        {state[Elapsed] / mhz, state[InFlight], state[Landed] + held, mhz / (1 + flow.stretch(state, at))});
  }

  void step(const Flow& flow) {
    sample(flow, stepper_.current_state(), stepper_.current_time());
    stepper_.do_step(flow);
  }

  void stop_at(const Flow& flow, double end) {
    if (end > cycle) stepper_.calc_state(end, x);
    cycle = end;
    sample(flow, x, cycle);
  }

  /// An explicit stepper's steps stay as short as the fastest lag even at rest, so skip the flat part.
  void leap(const Flow& flow, double stages) {
    State state = stepper_.current_state();
    const double remaining = stages - 1 - state[Finished];
    if (remaining <= 0) return;
    const double now = stepper_.current_time();
    const double cycles = remaining * (now - cycle) / state[Finished];
    state[Elapsed] += cycles * (1 + flow.stretch(state, now));
    state[Finished] += remaining;
    state[Worked] += remaining * flow.sag_per_stage;
    stepper_.initialize(state, now + cycles, flow.lag);
    stepper_.do_step(flow);
  }

  using Stepper = odeint::result_of::make_dense_output<odeint::runge_kutta_dopri5<State>>::type;
  Stepper stepper_ = odeint::make_dense_output(2e-3, 1e-7, odeint::runge_kutta_dopri5<State>());
};

/// Takes a kernel through its waves.
class WaveRun {
 public:
  WaveRun(const Demand& demand, const Machine& machine, std::optional<double> held_stretch,
          std::vector<FluidSample>* samples)
      : demand_(demand), machine_(machine), costs_(price(demand, machine)), held_stretch_(held_stretch) {
    run_.samples = samples;
  }

  /// Returns the cycles, and the time in unloaded ones.
  std::pair<double, double> run() {
    const WaveClass* before = costs_.waves.data();
    run_from_empty(flow_of(*before, false), *before, costs_.start + costs_.sm.cold);
    for (const WaveClass& wave : std::span(costs_.waves).subspan(1)) {
      if (wave.count == 0) continue;
      run_later(wave, between_loops(demand_, costs_, *before));
      before = &wave;
    }
    run_.run_for(stopped(flow_of(*before, false)), after_last_loop(costs_, *before));
    return {run_.cycle, run_.x[Elapsed]};
  }

  [[nodiscard]] double launch_us() const { return costs_.launch_us; }

 private:
  /// While the MMAs run, whatever is nearly saturated also slows the loads.
  [[nodiscard]] Flow flow_of(const WaveClass& wave, bool alone) const {
    const Limiters limit = limiters(demand_, machine_.rates, costs_.sm, wave, alone);
    // Only the lags' sum sets the steady state. Spreading it evenly keeps the system from being stiff.
    return {.rates = &machine_.rates,
            .held_stretch = held_stretch_,
            .free_slots = std::max(1.0, demand_.depth - demand_.held),
            .lag = limit.round_trip / 3 + 1,
            .issue_rate = 1 / limit.load,
            .supply = std::max(soft_max(limit.math, limit.latency, limit.load, limit.l2), limit.uneven),
            .dram = limit.dram * (1 + costs_.assumed_stretch),
            .math_rate = 1 / limit.math,
            .sag_per_stage = sag_cycles(machine_, wave.work) / wave.steps,
            .held = demand_.held};
  }
  static Flow refilling(Flow flow) {
    flow.math_rate = 0;
    return flow;
  }
  static Flow stopped(Flow flow) {
    flow.math_rate = flow.issue_rate = 0;
    return flow;
  }

  /// The fluid's first stage takes a whole round trip, of which a real one sees only the load.
  void run_from_empty(const Flow& flow, const WaveClass& wave, double delay) {
    run_.x[InFlight] = run_.x[Landed] = 0;
    const double first_stage = wave.latency + std::min(costs_.sm.math, 1 / flow.issue_rate);
    run_.run_for(stopped(flow), delay + first_stage - machine_.rates.ode_fill_lags * flow.lag);
    run_.consume(flow, wave.steps);
  }

  void run_item(const WaveClass& wave, const Flow& flow, double between) {
    const Rates& rates = machine_.rates;
    const double began = run_.cycle;
    const bool takes_turns = demand_.takes_turns != 0;
    if (demand_.persistent == 0) {
      run_from_empty(flow, wave, between);
    } else {
      // With turns, the other warpgroup's main loop runs meanwhile.
      if (!takes_turns) run_.run_for(refilling(flow), between);
      run_.consume(flow, wave.steps);
    }
    const double path = run_.cycle - began;
    const double whole = takes_turns ? item_cycles(demand_, rates, costs_.sm, wave, between)
                                     : above_shared_units(path, rates, costs_.sm, wave);
    run_.run_for(takes_turns ? refilling(flow) : stopped(flow), whole - path);
  }

  void run_later(const WaveClass& wave, double between) {
    constexpr Int most_integrated = 48;
    const Flow flow = flow_of(wave, true);
    const auto count = static_cast<Int>(wave.count);
    for (Int done = 1; done <= count; ++done) {
      const double began_cycle = run_.cycle;
      const State began = run_.x;
      run_item(wave, flow, between);
      // Once the clock has settled and a wave has repeated, the rest of the class repeats it too.
      if (done < 2 || (began_cycle < settled_cycles(machine_.rates) && done < most_integrated)) continue;
      const auto remaining = static_cast<double>(count - done);
      run_.cycle += remaining * (run_.cycle - began_cycle);
      for (const Component sum : {Worked, Elapsed}) run_.x[sum] += remaining * (run_.x[sum] - began[sum]);
      break;
    }
  }

  const Demand& demand_;
  const Machine& machine_;
  Costs costs_;
  std::optional<double> held_stretch_;
  Integrator run_;
};

}  // namespace

Estimate ode(const Demand& demand, const Machine& machine, std::vector<FluidSample>* samples) {
  const Estimate closed_form = analytic(demand, machine);
  if (demand.loads.empty()) return closed_form;  // Nothing flows.
  const double clock_mhz = machine.rates.clock_mhz;
  const bool meets_power_limit =
      machine.conditions.sustained || closed_form.time_us > machine.rates.power_delay_us;
  WaveRun kernel(demand, machine,
                 meets_power_limit ? std::optional(clock_mhz / closed_form.clock_mhz - 1) : std::nullopt,
                 samples);
  const auto [cycles, elapsed] = kernel.run();
  Estimate result = {kernel.launch_us() + elapsed / clock_mhz, closed_form.bound,
                     clock_mhz * cycles / elapsed, closed_form.phases_us};
  result.phases_us.spread_over(result.time_us);
  return result;
}

}  // namespace wsmodel
