#include "sim/engine.h"

#include <utility>

#include "sim/transfers.h"

namespace wsmodel::sim {
namespace {

/// Runs each agent's instructions.
class Engine : public TransferGrid {
 public:
  Engine(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
         const Pacing& pacing, Listener* listener)
      : TransferGrid(pipeline, values, machine, plan, pacing, listener),
        item_cycles_(rates_.item_cycles + (pipeline.schedule.reduction.evaluate(values) >= InWorkspace
                                               ? rates_.shared_item_cycles
                                               : 0)) {}

  Run run() {
    while (!agenda_.empty()) {
      Agent& earliest = agents_[agenda_.pop()];
      clock_.advance(earliest.now);
      resume(earliest);
      // Until it needs a shared unit, a woken agent may run ahead, which saves it a trip through the queue.
      while (!woken_.empty()) {
        Agent& agent = agents_[woken_.back()];
        woken_.pop_back();
        resume(agent);
      }
    }
    report_deadlock();
    for (const Checker& checker : checkers_) checker.finish();
    run_.role_ns.resize(pipeline_.roles.size());
    for (const Agent& agent : agents_) {
      for (int state = 0; state < state_count; ++state)
        run_.role_ns[agent.who.role][state] += agent.ns_in[state];
    }
    run_.cycles = clock_.cycles_until(run_.end_ns);
    run_.seats = seats_;
    run_.work = clock_.total_activity();
    return std::move(run_);
  }

 private:
  /// Runs an agent until it ends, blocks, or must let earlier events go first.
  void resume(Agent& agent) {
    const Program& program = *agent.program;
    while (agent.next < std::ssize(program)) {
      const int current = agent.next++;
      if (!std::visit([&](const auto& instruction) { return this->perform(agent, instruction); },
                      program[current])) {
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
    if (++values[builtin::ItemIndex] == cta.item_count) {
      values[builtin::ItemIndex] = -1;
      agent.next = loop.exit;
      return true;
    }
    agent.item = &assignment_[cta.source][wave_of(agent)];
    const WorkItem& item = agent.item->work;
    values[builtin::ItemBatch] = item.batch;
    values[builtin::ItemPart] = item.part;
    values[builtin::ItemM] = item.m;
    values[builtin::ItemN] = item.n;
    values[builtin::ItemFirstStep] = item.first_step;
    values[builtin::ItemSteps] = item.steps;
    values[builtin::ItemParts] = item.parts;
    for (const auto& [slot, expr] : loop.invariants) values[slot] = expr.evaluate(values);
    if (agent.who.role + 1 == std::ssize(pipeline_.roles) && agent.who.copy == 0) {
      run_.item_starts[cta.source].push_back(agent.now);
    }
    spend(agent, item_cycles_ + (values[builtin::ItemIndex] == 0 ? rates_.first_item_cycles : 0) +
                     coldness(agent) * rates_.cold_item_cycles);
    return true;
  }

  bool perform(Agent& agent, const NextStep& loop) {
    if (agent.in_main_loop) spend(agent, agent.warps > 1 ? rates_.math_step_cycles : rates_.dma_step_cycles);
    Int& step = agent.values[builtin::StepIndex];
    step = agent.in_main_loop ? step + 1 : 0;
    agent.in_main_loop = step < agent.values[builtin::ItemSteps];
    agent.past_main_loop = !agent.in_main_loop;
    agent.has_copied = false;
    if (!agent.in_main_loop) agent.next = loop.exit;
    return true;
  }

  static bool perform(Agent& agent, const Jump& jump) {
    agent.next = jump.target;
    return true;
  }

  bool perform(Agent& agent, const JumpUnless& jump) {
    if (jump.is_rare) spend(agent, rates_.branch_cycles);
    if (jump.condition.evaluate(agent.values) == 0) agent.next = jump.target;
    return true;
  }

  bool perform(Agent& agent, const Acquire& step) { return enter(agent, step.channel, Side::Empty); }
  bool perform(Agent& agent, const Get& step) {
    return enter(agent, step.channel, Side::Full, step.acquired);
  }

  bool perform(Agent& agent, const Put& put) {
    spend(agent, rates_.arrive_cycles);
    signal(agent, current_use(agent, put.channel), Side::Full, {agent.now, State::WaitWriter}, 1,
           static_cast<double>(put.bytes.evaluate(agent.values)));
    return true;
  }

  bool perform(Agent& agent, const PutLanes& put) {
    spend(agent, rates_.copy_arrive_cycles);
    const SlotUse use = current_use(agent, put.channel);
    check(agent, &Checker::put_lanes, use, put.on_landing);
    const bool later = put.on_landing && agent.copies.time > agent.now;
    signal(agent, use, Side::Full, later ? agent.copies : Completion{agent.now, State::WaitWriter}, 1, 0);
    return true;
  }

  bool perform(Agent& agent, const Consumed& step) {
    spend(agent, rates_.arrive_cycles);
    const Int sequence = agent.cursors[step.channel].released++;
    const int own = agent.who.cta;
    const Ring& ring = ctas_[own].rings[step.channel];
    for (int peer = 0, cta = ring.first_peer(own); peer < ring.peers; ++peer, cta += ring.peer_stride) {
      const double arrival = agent.now + (cta == own ? 0 : clock_.ns(rates_.cluster_signal_cycles));
      signal(agent, use_of(cta, step.channel, sequence), Side::Empty, {arrival, State::WaitReader}, 1, 0);
    }
    return true;
  }

  static bool perform(Agent& agent, const Skip& skip) {
    const Int count = skip.count.evaluate(agent.values);
    agent.cursors[skip.channel].entered += count;
    agent.cursors[skip.channel].released += count;
    return true;
  }

  bool perform(Agent& agent, const Work& work) {
    if (must_yield(agent)) return false;
    if (agent.checker != nullptr) check_accesses(agent, work);
    work.unit == Unit::Tensor ? multiply(agent, work) : compute(agent, work);
    return true;
  }

  void multiply(Agent& agent, const Work& work) {
    const auto at = [&](const Expr& e) { return static_cast<double>(e.evaluate(agent.values)); };
    const Int density = work.density.evaluate(agent.values);
    const double flop = at(work.amount) / static_cast<double>(density);
    const double smem_bytes = at(work.smem_bytes);
    const double cycles = tensor_cycles(rates_, flop, at(work.mmas), smem_bytes);
    const State cause =
        cycles > flop / rates_.tensor_flop_per_cycle ? State::WaitNarrowMma : State::WaitTensor;
    Sm& sm = sm_of(agent);
    const double interleaved = agent.alternates ? 0 : rates_.mma_lockstep * (agent.team - 1);
    const double done =
        std::max({sm.units[static_cast<int>(Unit::Tensor)].serve(agent.now, clock_.ns(cycles)),
                  sm.smem.serve(agent.now, clock_.ns(smem_bytes / rates_.smem_bytes_per_cycle)),
                  agent.now + clock_.ns(cycles * (1 + interleaved))});
    sm.last_mma = {done, cause};
    clock_.activity().flop += flop;
    if (density > 1) clock_.activity().fp8_flop += flop;
    clock_.activity().smem_bytes += smem_bytes;
    track(agent, Unit::Tensor, {done + clock_.ns(rates_.mma_latency_cycles), cause});
    advance(agent, done - clock_.ns(queued_cycles(rates_, cycles * (1 + interleaved), at(work.mmas))), cause);
    spend(agent, rates_.mma_issue_cycles + coldness(agent) * rates_.cold_mma_cycles);
  }

  void compute(Agent& agent, const Work& work) {
    const auto amount = static_cast<double>(work.amount.evaluate(agent.values));
    const auto streamed = static_cast<double>(work.streamed.evaluate(agent.values));
    const double cold = agent.past_main_loop || agent.in_main_loop ? coldness(agent) : 0;
    const double cycles =
        (amount * rates_.warp_issue_cycles +
         streamed * (agent.past_main_loop ? rates_.stream_issue_cycles : rates_.loop_issue_cycles) +
         cold * (amount + streamed) * rates_.cold_issue_cycles) /
            lanes_of(agent) +
        cold * rates_.cold_block_cycles;
    const double lanes = work.unit == Unit::Sfu ? rates_.sfu_lanes_per_cycle : rates_.alu_lanes_per_cycle;
    Server& unit = sm_of(agent).units.at(static_cast<int>(work.unit));
    agent.alternates |= agent.in_main_loop;
    advance(agent,
            std::max(agent.now + clock_.ns(cycles),
                     unit.serve(agent.now, clock_.ns((amount + streamed) / lanes))),
            agent.past_main_loop ? State::Epilogue : State::Computing);
  }

  void check_accesses(const Agent& agent, const Work& work) const {
    const InFlight& mmas = agent.in_flight[static_cast<int>(Unit::Tensor)];
    std::optional<Int> ticket;
    if (work.unit == Unit::Tensor) ticket = mmas.retired + std::ssize(mmas.operations);
    for (const ChannelId channel : work.reads)
      check(agent, &Checker::read, current_use(agent, channel), ticket);
    if (work.writes) check(agent, &Checker::write, current_use(agent, *work.writes), false);
    if (work.stages) check(agent, &Checker::stage, *work.stages);
  }

  bool perform(Agent& agent, const Wait& wait) {
    InFlight& unit = agent.in_flight[static_cast<int>(wait.unit)];
    for (const Int allowed = wait.in_flight.evaluate(agent.values); std::ssize(unit.operations) > allowed;
         ++unit.retired) {
      advance(agent, unit.operations.front().time, unit.operations.front().cause);
      unit.operations.erase(unit.operations.begin());
    }
    if (wait.unit == Unit::Load && agent.copies.time > agent.now)
      advance(agent, agent.copies.time + (agent.in_main_loop ? clock_.ns(rates_.copy_wait_cycles) : 0),
              agent.copies.cause);
    check(agent, &Checker::retire, wait.unit, unit.retired);
    return true;
  }

  bool perform(Agent& agent, const Sync& /*step*/) {
    check(agent, &Checker::sync);
    spend(agent, rates_.sync_cycles);
    return true;
  }

  bool perform(Agent& agent, const Fence& /*step*/) {
    check(agent, &Checker::fence);
    spend(agent, agent.in_main_loop ? rates_.fence_cycles : rates_.staging_fence_cycles);
    return true;
  }

  bool perform(Agent& agent, const TakeStamp& stamp) {
    if (listener_ != nullptr) {
      listener_->on_stamp(agent.who, stamp.label, stamp.everywhere.evaluate(agent.values) != 0, agent.now,
                          clock_.cycles_until(agent.now));
    }
    return true;
  }

  double item_cycles_;
};

}  // namespace

Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
            const Pacing& pacing, Listener* listener) {
  return Engine(pipeline, values, machine, plan, pacing, listener).run();
}

}  // namespace wsmodel::sim
