#include "model/ode.h"

#include <algorithm>
#include <boost/numeric/odeint/stepper/generation.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <cmath>

#include "model/analytic.h"
#include "model/costs.h"

namespace wsmodel {
namespace {

namespace odeint = boost::numeric::odeint;

// The state holds differences of the cumulative counts, so that its tolerance means the same all along.
// Time is the SM's cycle count, so that the clock only stretches `Elapsed`.
enum Component : std::uint8_t {
  InFlight,  // Issued, and not landed.
  Landed,    // And not consumed.
  Consumed,  // Of the current item.
  Stretch,   // Of a cycle, relative to the unloaded clock.
  Elapsed,   // In unloaded cycles.
  ComponentCount,
};
using State = std::array<double, ComponentCount>;

/// The right-hand side during one phase of one item.
struct Flow {
  double free_slots;
  double hand_off;
  double latency;
  double hold;
  double issue_rate;  // Stages a cycle.
  double sm_supply;   // Cycles a stage.
  double dram;        // Unloaded cycles a stage.
  double math_rate;
  double sag_per_stage;
  double settle;

  void operator()(const State& x, State& change, double /*cycle*/) const {
    const double cycle_length = 1 + x[Stretch];
    const double issued = std::min(issue_rate, (free_slots - x[InFlight] - x[Landed]) / hand_off);
    const double landed = std::min(1 / soft_max(sm_supply, dram / cycle_length), x[InFlight] / latency);
    const double consumed = std::min(math_rate, x[Landed] / hold);
    change[InFlight] = issued - landed;
    change[Landed] = landed - consumed;
    change[Consumed] = consumed;
    change[Stretch] = (sag_per_stage * consumed - x[Stretch]) * cycle_length / settle;
    change[Elapsed] = cycle_length;
  }
};

class Integrator {
 public:
  State x{};
  double cycle = 0;

  void run_for(const Flow& flow, double cycles) {
    const double end = cycle + cycles;
    stepper_.initialize(x, cycle, flow.hand_off);
    while (stepper_.current_time() < end) stepper_.do_step(flow);
    stop_at(end);
  }

  /// Runs to the event at which `stages` are consumed.
  void consume(const Flow& flow, double stages) {
    x[Consumed] = 0;
    stepper_.initialize(x, cycle, flow.hand_off);
    while (stepper_.current_state()[Consumed] < stages) {
      stepper_.do_step(flow);
      if (is_steady()) leap(flow, stages);
    }
    const double before = stepper_.previous_state()[Consumed];
    const double share = (stages - before) / (stepper_.current_state()[Consumed] - before);
    stop_at(std::lerp(stepper_.previous_time(), stepper_.current_time(), share));
  }

 private:
  void stop_at(double end) {
    if (end > cycle) stepper_.calc_state(end, x);
    cycle = end;
  }

  /// Whether the clock and the flow through the ring have had ample time to settle.
  [[nodiscard]] bool is_steady() const {
    constexpr double settled_cycles = 4e5;
    return stepper_.current_time() - cycle > settled_cycles;
  }

  /// An explicit stepper's steps stay as short as the fastest lag even at rest, so skip the flat part.
  void leap(const Flow& flow, double stages) {
    State state = stepper_.current_state();
    const double remaining = stages - 1 - state[Consumed];
    if (remaining <= 0) return;
    const double span = stepper_.current_time() - cycle;
    const double cycles = remaining * span / state[Consumed];
    state[Consumed] += remaining;
    state[Elapsed] += cycles * (1 + state[Stretch]);
    stepper_.initialize(state, stepper_.current_time() + cycles, flow.hand_off);
    stepper_.do_step(flow);
  }

  using Stepper = odeint::result_of::make_dense_output<odeint::runge_kutta_dopri5<State>>::type;
  Stepper stepper_ = odeint::make_dense_output(2e-3, 1e-7, odeint::runge_kutta_dopri5<State>());
};

Flow make_flow(const Demand& demand, const SmCosts& sm, const WaveClass& wave, const Rates& rates) {
  // Only the lags' sum sets the steady state. Spreading it evenly keeps the system from being stiff.
  const double lag = (sm.hand_off + wave.latency + sm.transfer + sm.hold) / 3 + 1;
  const Limiters limit = limiters(sm, wave);
  return {.free_slots = std::max(1.0, demand.depth - demand.held),
          .hand_off = lag,
          .latency = lag,
          .hold = lag,
          .issue_rate = 1 / sm.load,
          .sm_supply = soft_max(limit.load, wave.l2),
          .dram = limit.dram,
          .math_rate = 1 / limit.math,
          .sag_per_stage = wave.sag / wave.steps,
          .settle = rates.clock_settle_us * rates.clock_mhz};
}

}  // namespace

Estimate ode(const Demand& demand, const Machine& machine) {
  const Costs costs = price(demand, machine);
  const SmCosts& sm = costs.sm;
  Integrator run;
  double drain = 0;
  for (const WaveClass& wave : costs.waves) {
    if (wave.count == 0) continue;
    const Flow main_loop = make_flow(demand, sm, wave, machine.rates);
    Flow epilogue = main_loop;
    epilogue.math_rate = 0;
    const double store = store_cycles(sm, wave);
    const double whole = wave.reduction + soft_max(sm.epilogue, store) - sm.overlap;
    double stalled = wave.reduction + soft_max(sm.epilogue, sm.unbuffered_share * store) - sm.overlap;
    if (demand.persistent == 0) {
      stalled = whole + machine.rates.relaunch_cycles + wave.latency;
    }
    // Another warpgroup's main loop, or another CTA's, runs meanwhile.
    if (demand.takes_turns != 0 || wave.tenants > 1)
      stalled = std::max(0.0, stalled - wave.steps * sm.units) / 2;
    drain = whole - stalled;

    // Once the clock has settled and a wave has repeated, the rest of the class repeats it too.
    const double settled_at = 6 * main_loop.settle;
    const auto count = static_cast<Int>(wave.count);
    for (Int done = 1; done <= count; ++done) {
      const double began_cycle = run.cycle;
      const double began = run.x[Elapsed];
      run.consume(main_loop, wave.steps);
      run.run_for(epilogue, stalled + 1);
      if (done < 2 || (began < settled_at && done < 64)) continue;
      const auto remaining = static_cast<double>(count - done);
      run.cycle += remaining * (run.cycle - began_cycle);
      run.x[Elapsed] += remaining * (run.x[Elapsed] - began);
      break;
    }
  }
  const double outside = costs.launch + sm.cold + machine.rates.item_cycles + drain;
  const double elapsed = outside + run.x[Elapsed];
  const double clock_mhz = machine.rates.clock_mhz;
  return {elapsed / clock_mhz, analytic(demand, machine).bound, clock_mhz * (outside + run.cycle) / elapsed};
}

}  // namespace wsmodel
