#include "sim/engine.h"

#include <random>
#include <utility>

#include "sim/transfers.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {
namespace {

/// Runs each agent's instructions.
class Engine : public TransferGrid {
 public:
  Engine(const Pipeline& pipeline, const Values& values, const RealMachine& machine,
         const RolePrograms& programs, const Plan& plan, const Pacing& pacing, Listener* listener)
      : TransferGrid(pipeline, values, machine, programs, plan, pacing, listener),
        search_{pipeline.schedule.tile_steps.has_value(), pipeline.schedule.groups.evaluate(values) != 0,
                pipeline.schedule.reduction.evaluate(values) >= InWorkspace} {}

  Run run() {
    while (!agenda_.empty()) {
      Agent& earliest = agents_[agenda_.pop()];
      if (clock_.advance(plain(earliest.now)) && listener_ != nullptr)
        listener_->on_clock(plain(earliest.now), 1e3 / clock_.ns(1));
      resume(earliest);
      // Until it needs a shared unit, a woken agent may run ahead, which saves it a trip through the queue.
      while (!woken_.empty()) {
        Agent& agent = agents_[woken_.back()];
        woken_.pop_back();
        resume(agent);
      }
    }
    report_deadlock();
    run_.role_ns.resize(pipeline_.roles.size());
    for (const Agent& agent : agents_) {
      for (int state = 0; state < state_count; ++state)
        run_.role_ns[agent.who.role][state] += agent.ns_in[state];
    }
    run_.cycles = clock_.cycles_until(plain(run_.end_ns));
    run_.work = clock_.total_activity();
    return std::move(run_);
  }

 private:
  /// Runs an agent until it ends, blocks, or must let earlier events go first.
  void resume(Agent& agent) {
    const Program& program = *agent.program;
    while (agent.next < std::ssize(program)) {
      const int current = agent.next++;
      if (!program[current].visit(
              [&](const auto& instruction) { return this->perform(agent, instruction); })) {
        agent.next = current;
        return;
      }
    }
    end(agent);
  }

  // Each `perform` returns whether its instruction ran.
  using TransferGrid::perform;

  bool perform(Agent& agent, const NextItem& loop) {
    const Cta& cta = ctas_[agent.who.cta];
    Values& values = agent.values;
    agent.past_main_loop = false;
    if (!NextItem::begins_another(values)) {
      agent.next = loop.exit;
      return true;
    }
    agent.item = &assignment_[cta.source][wave_of(agent)];
    loop.enter(agent.item->work, values);
    spend(agent, search_cycles(rates_, search_) +
                     (values[builtin::ItemIndex] == 0 ? first_search_cycles(rates_, search_) : 0) +
                     coldness(agent) * rates_.item_cycles);
    return true;
  }

  bool perform(Agent& agent, const NextStep& loop) {
    std::size_t open = agent.loops.size();
    if (open > loop.depth) spend(agent, agent.warps > 1 ? rates_.math_step_cycles : rates_.dma_step_cycles);
    const bool goes_on = loop.begins_another(agent.values, open);
    agent.loops.resize(open, &loop);
    if (const StepSample& sample = agent.item->steps; goes_on && sample.thins(loop.depth)) {
      Int& step = agent.values[loop.counter];
      step = sample.next(loop.begin.evaluate(agent.values), loop.trips.evaluate(agent.values), step);
    }
    agent.past_main_loop = !agent.in_main_loop();
    agent.has_copied = false;
    // With equal times the warpgroups would lock into one pattern, which those of a GPU drift out of.
    const double draw = 2 * static_cast<double>(agent.random()) / std::minstd_rand::modulus - 1;
    agent.luck = agent.in_main_loop() ? 1 + std::min<Real>(rates_.lane_jitter, 0.9) * draw : 1;
    if (!goes_on) agent.next = loop.exit;
    if (agent.in_main_loop()) return true;
    if (const std::optional<double> since = std::exchange(agent.working_since, std::nullopt)) {
      const auto& mmas = agent.in_flight[static_cast<int>(Unit::Tensor)].operations;
      run_.sms[seats_[agent.who.cta].sm].loops.emplace_back(
          *since, plain(std::max(agent.now, mmas.empty() ? 0 : mmas.back().time)));
    }
    return true;
  }

  static bool perform(Agent& /*agent*/, const TileAccess& /*access*/) { return true; }

  static bool perform(Agent& agent, const Jump& jump) {
    agent.next = jump.target;
    return true;
  }

  bool perform(Agent& agent, const JumpUnless& jump) {
    if (jump.is_rare) spend(agent, rates_.sync_cycles);
    if (jump.condition.evaluate(agent.values) == 0) agent.next = jump.target;
    return true;
  }

  bool perform(Agent& agent, const Acquire& step) { return enter(agent, step.channel, Side::Empty); }
  bool perform(Agent& agent, const Get& step) {
    agent.has_new_slot = true;
    return enter(agent, step.channel, Side::Full, step.acquired);
  }

  bool perform(Agent& agent, const Put& put) {
    spend(agent, rates_.math_step_cycles);
    signal(current_use(agent, put.channel), Side::Full, {agent.now, State::WaitWriter}, 1,
           static_cast<double>(put.bytes.evaluate(agent.values)));
    return true;
  }

  bool perform(Agent& agent, const PutLanes& put) {
    spend(agent, rates_.barrier_cycles);
    const SlotUse use = current_use(agent, put.channel);
    const bool later = put.on_landing && agent.copies.time > agent.now;
    signal(use, Side::Full, later ? agent.copies : Completion{agent.now, State::WaitWriter}, 1, 0);
    return true;
  }

  bool perform(Agent& agent, const Consumed& step) {
    spend(agent, rates_.math_step_cycles);
    const Int sequence = agent.cursors[step.channel].released++;
    const int own = agent.who.cta;
    const Peers peers = ctas_[own].rings[step.channel].peers_of(own);
    for (int peer = 0; peer < peers.count; ++peer) {
      const int cta = peers[peer];
      const Real arrival = agent.now + (cta == own ? 0 : clock_.ns(rates_.cluster_signal_cycles));
      signal(use_of(cta, step.channel, sequence), Side::Empty, {arrival, State::WaitReader}, 1, 0);
    }
    return true;
  }

  static bool perform(Agent& agent, const Skip& skip) {
    Int count = skip.count.evaluate(agent.values);
    // A role that passes over another's whole main loop has only those of its steps to pass that run.
    if (agent.item != nullptr && !agent.in_main_loop() && count > agent.item->steps.edge) {
      const WorkItem& item = agent.item->work;
      count -= (item.steps - agent.item->steps.count(item.first_step, item.steps)) *
               ((count + item.steps / 2) / std::max(1, item.steps));
    }
    agent.cursors[skip.channel].skip(count);
    return true;
  }

  bool perform(Agent& agent, const Work& work) {
    if (must_yield(agent)) return false;
    if (agent.in_main_loop() && !agent.working_since) agent.working_since = plain(agent.now);
    if (work.unit == Unit::Tensor) {
      multiply(agent, work);
    } else {
      compute(agent, work);
    }
    return true;
  }

  void multiply(Agent& agent, const Work& work) {
    const auto at = [&](const Expr& e) { return static_cast<double>(e.evaluate(agent.values)); };
    const double density = at(work.density);
    const double flop = at(work.flop) / density;
    const double mmas = at(work.mmas);
    const double smem_bytes = at(work.smem_bytes);
    const Real cycles = tensor_cycles(rates_, flop, mmas, smem_bytes);
    const Real at_full_rate = flop / rates_.tensor_flop_per_cycle;
    const State cause = cycles > at_full_rate ? State::WaitNarrowMma : State::WaitTensor;
    Sm& sm = sm_of(agent);
    const Real served = sm.tensor.serve(agent.now, clock_.ns(cycles));
    if (listener_ != nullptr) [[unlikely]]
      listener_->on_mmas(agent.who, plain(served - clock_.ns(cycles)), plain(served));
    const Real among_team = cycles * (1 + (agent.drains ? 0 : rates_.mma_lockstep * (agent.team - 1)));
    const Real done =
        std::max({served, sm.smem.serve(agent.now, clock_.ns(smem_bytes / rates_.smem_bytes_per_cycle)),
                  agent.now + clock_.ns(among_team)});
    sm.last_mma = {done, cause};
    if (cycles > 0)
      sm.lanes.keep_tensor_busy(agent.now, served, 1 + rates_.lane_conflict * at_full_rate / cycles);
    clock_.activity().flop += flop;
    if (density > 1) clock_.activity().fp8_flop += flop;
    clock_.activity().smem_bytes += smem_bytes;
    auto& groups = agent.in_flight[static_cast<int>(Unit::Tensor)].operations;
    if (work.joins && !groups.empty()) groups.pop_back();
    track(agent, Unit::Tensor, {done + clock_.ns(rates_.mma_latency_cycles), cause});
    const double slots = std::exchange(agent.has_new_slot, false) ? 1 : 0;
    if (at(work.interleaved) != 0) return;
    advance(agent, done - clock_.ns(queued_cycles(rates_, among_team, mmas)), cause);
    spend(agent, mma_issue_cycles(rates_, slots, work.joins ? 0 : 1, mmas) +
                     coldness(agent) * rates_.cold_block_cycles);
  }

  /// Others may join it on the lanes, so it runs again until its instructions have all been issued.
  void compute(Agent& agent, const Work& work) {
    const auto at = [&](const Expr& e) { return static_cast<double>(e.evaluate(agent.values)); };
    const State state = agent.past_main_loop ? State::Epilogue : State::Computing;
    Sm& sm = sm_of(agent);
    if (!agent.lane_wait_ns) {
      const Instructions<double> counts = work.instructions.map(at, at);
      const LaneCost cost = lane_cost(machine_, counts, agent.warps);
      if (cost.issuing > 0)
        sm.lanes.begin(id_of(agent), agent.now, cost, clock_.ns(agent.luck * cost.issuing));
      if (const Real beside = std::min(clock_.ns(cost.busiest_pipe()), sm.tensor.backlog(agent.now));
          beside > 0)
        sm.tensor.serve(agent.now, rates_.mma_conflict * beside);
      clock_.activity().sfu_ops += counts.sfu;
      const Real each = counts.issued() / lanes_of(agent);
      const Real cold =
          each * rates_.cold_issue_cycles + std::min<Real>(1.0, each / 16) * rates_.cold_block_cycles;
      agent.lane_wait_ns = clock_.ns(cost.waiting + coldness(agent) * cold);
      if (const double bytes = at(work.smem_bytes); bytes > 0) {
        // Like TMA, threads do not wait for the MMAs that are queued, but take their time from them.
        const Real duration = clock_.ns(bytes / rates_.smem_bytes_per_cycle);
        sm.smem.serve(agent.now, duration);
        agent.smem_done = sm.thread_smem.serve(agent.now, duration);
        clock_.activity().smem_bytes += bytes;
      }
    }
    if (const Real end = sm.lanes.end_of(id_of(agent), agent.now); end > agent.now) {
      advance(agent, end, state);
      --agent.next;
      return;
    }
    advance(agent, std::max(agent.smem_done, agent.now + *std::exchange(agent.lane_wait_ns, std::nullopt)),
            state);
  }

  bool perform(Agent& agent, const Wait& wait) {
    InFlight& unit = agent.in_flight[static_cast<int>(wait.unit)];
    const Int allowed = std::max<Int>(0, wait.in_flight.evaluate(agent.values));
    agent.drains |= wait.unit == Unit::Tensor && allowed == 0 && agent.in_main_loop();
    while (std::ssize(unit.operations) > allowed) {
      advance(agent, unit.operations.front().time, unit.operations.front().cause);
      unit.operations.erase(unit.operations.begin());
    }
    if (wait.unit == Unit::Load && agent.copies.time > agent.now)
      advance(agent, agent.copies.time + (agent.in_main_loop() ? clock_.ns(rates_.dma_step_cycles) : 0),
              agent.copies.cause);
    return true;
  }

  bool perform(Agent& agent, const Sync& /*step*/) {
    spend(agent, rates_.sync_cycles);
    return true;
  }

  bool perform(Agent& agent, const Fence& fence) {
    spend(agent, fence.releases ? rates_.thread_latency_cycles : rates_.fence_cycles);
    return true;
  }

  bool perform(Agent& agent, const TakeStamp& stamp) {
    if (listener_ != nullptr) {
      listener_->on_stamp(agent.who, stamp.label, stamp.everywhere.evaluate(agent.values) != 0,
                          plain(agent.now), clock_.cycles_until(plain(agent.now)));
    }
    return true;
  }

  TileSearch search_;
};

}  // namespace

Run execute(const Pipeline& pipeline, const Values& values, const RealMachine& machine,
            const RolePrograms& programs, const Plan& plan, const Pacing& pacing, Listener* listener) {
  return Engine(pipeline, values, machine, programs, plan, pacing, listener).run();
}

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
