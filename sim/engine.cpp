#include "sim/engine.h"

#include <utility>

#include "sim/barriers.h"

namespace wsmodel::sim {
namespace {

/// Runs each agent's instructions.
class Engine : public BarrierGrid {
 public:
  using BarrierGrid::BarrierGrid;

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
    run_.final_clock_mhz = clock_.mhz();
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

  bool perform(Agent& agent, const NextItem& loop) {
    const Cta& cta = ctas_[agent.who.cta];
    Values& values = agent.values;
    agent.past_main_loop = false;
    if (++values[builtin::ItemIndex] == cta.item_count) {
      values[builtin::ItemIndex] = -1;
      agent.next = loop.exit;
      return true;
    }
    const WorkItem& item = assignment_[cta.source][cta.first_item + values[builtin::ItemIndex]];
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
    spend(agent, rates_.item_cycles);
    return true;
  }

  static bool perform(Agent& agent, const NextStep& loop) {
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

  static bool perform(Agent& agent, const JumpUnless& jump) {
    if (jump.condition.evaluate(agent.values) == 0) agent.next = jump.target;
    return true;
  }

  bool perform(Agent& agent, const Acquire& step) { return enter(agent, step.channel, Side::Empty); }
  bool perform(Agent& agent, const Get& step) {
    return enter(agent, step.channel, Side::Full, step.acquired);
  }

  bool perform(Agent& agent, const Put& put) {
    spend(agent, rates_.barrier_cycles);
    signal(agent, current_use(agent, put.channel), Side::Full, {agent.now, State::WaitWriter}, 1,
           static_cast<double>(put.bytes.evaluate(agent.values)));
    return true;
  }

  bool perform(Agent& agent, const PutLanes& put) {
    spend(agent, rates_.barrier_cycles);
    const SlotUse use = current_use(agent, put.channel);
    check(agent, &Checker::put_lanes, use, put.on_landing);
    const bool later = put.on_landing && agent.copies.time > agent.now;
    signal(agent, use, Side::Full, later ? agent.copies : Completion{agent.now, State::WaitWriter}, 1, 0);
    return true;
  }

  bool perform(Agent& agent, const Consumed& step) {
    spend(agent, rates_.barrier_cycles);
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

  [[nodiscard]] Int wave_of(const Agent& agent) const {
    return ctas_[agent.who.cta].first_item + agent.values[builtin::ItemIndex];
  }
  [[nodiscard]] bool runs_cold(const Agent& agent) const {
    return agent.past_main_loop && wave_of(agent) == 0;
  }

  Memory::Fetch fetch_box(const Agent& agent, const Box& box, Memory::Via via) {
    return memory_.fetch(box, via, wave_of(agent), agent.values, agent.who.cta, agent.now);
  }

  bool perform(Agent& agent, const Load& load) {
    if (must_yield(agent)) return false;
    const Memory::Fetch fetch =
        fetch_box(agent, load.box, load.multicast.is(1) ? Memory::Via::Tma : Memory::Via::Multicast);
    if (fetch.bytes == 0) return true;
    const int own = agent.who.cta;
    const auto receivers = static_cast<int>(load.multicast.evaluate(agent.values));
    const int stride = pipeline_.tensors[load.box.tensor].follows == Axis::M ? cluster_m_ : 1;
    const int first = own - own / stride % receivers * stride;
    SlotUse use = current_use(agent, load.channel);
    for (use.cta = first; use.cta < first + receivers * stride; use.cta += stride) {
      const Completion landed = memory_.deliver(fetch, use.cta, use.cta == own);
      check(agent, &Checker::write, use, true);
      signal(agent, use, Side::Full, landed, 0, -fetch.bytes);
      if (use.cta == own && agent.awaits_loads) track(agent, Unit::Load, landed);
    }
    spend(agent, rates_.tma_issue_cycles);
    return true;
  }

  bool perform(Agent& agent, const Copy& copy) {
    if (must_yield(agent)) return false;
    const WarpCopy part = memory_.describe(copy, agent.values);
    const Memory::Fetch fetch = fetch_box(agent, copy.box, Memory::Via::Copy);
    check(agent, &Checker::copy, current_use(agent, copy.channel));
    spend(agent,
          copy_cycles(rates_, part) + (std::exchange(agent.has_copied, true) ? 0 : rates_.copy_step_cycles));
    advance(agent, agent.now + part.rounds() * fetch.miss_latency * rates_.plain_miss_cost,
            State::WaitLatency);
    if (fetch.bytes == 0) return true;
    sm_of(agent).units[static_cast<int>(Unit::Tensor)].serve(
        fetch.issued, clock_.ns(fetch.bytes / 1024 * rates_.copy_conflict_cycles_per_kb));
    const Completion landed = memory_.deliver_copy(fetch, agent.who.cta, part.lane_bytes, agent.now);
    if (landed.time > agent.copies.time) agent.copies = landed;
    return true;
  }

  bool perform(Agent& agent, const Scatter& scatter) {
    if (must_yield(agent)) return false;
    const Int units = scatter.units.evaluate(agent.values);
    const auto unit_bytes = static_cast<double>(scatter.unit_bytes.evaluate(agent.values));
    const double sent =
        memory_.send_to_peers(static_cast<double>(units) * unit_bytes, agent.who.cta, agent.now);
    const Completion landed = {sent + clock_.ns(rates_.cluster_signal_cycles), State::WaitPeers};
    const Ring& ring = ctas_[agent.who.cta].rings[scatter.channel];
    SlotUse use = current_use(agent, scatter.channel);
    use.cta = ring.first_peer(agent.who.cta);
    for (int peer = 0; peer < std::min<Int>(ring.peers, units); ++peer, use.cta += ring.peer_stride) {
      const auto dealt = static_cast<double>(apply(Op::CeilDivide, units - peer, ring.peers));
      check(agent, &Checker::write, use, true);
      signal(agent, use, Side::Full, landed, 0, -dealt * unit_bytes);
    }
    advance(agent, sent, State::WaitPeers);
    return true;
  }

  bool perform(Agent& agent, const Access& access) {
    if (must_yield(agent)) return false;
    const double done = memory_.access(access, agent.values, agent.who.cta, agent.now);
    const auto [rows, columns] = memory_.real_extent(access.box, agent.values);
    const bool swapped = access.swapped.evaluate(agent.values) != 0;
    const Int elements = swapped ? rows * access.box.columns.evaluate(agent.values)
                                 : columns * access.box.rows.evaluate(agent.values);
    const Int operations =
        elements * access.operations.evaluate(agent.values) / access.sharers.evaluate(agent.values);
    spend(agent, issue_cycles(machine_, 0, static_cast<double>(operations), agent.warps, runs_cold(agent)));
    advance(agent, done, access.direction == Direction::Write ? State::WaitStore : State::Epilogue);
    return true;
  }

  bool perform(Agent& agent, const Partials& partials) {
    if (must_yield(agent)) return false;
    advance(agent, memory_.exchange(partials, agent.values, agent.who.cta, agent.now), State::WaitPeers);
    return true;
  }

  bool perform(Agent& agent, const Store& store) {
    if (must_yield(agent)) return false;
    check(agent, &Checker::store, store.staging);
    track(agent, Unit::Store,
          {memory_.store(store.box, agent.values, agent.who.cta, agent.now) +
               clock_.ns(rates_.store_latency_cycles),
           State::WaitStore});
    spend(agent, rates_.tma_issue_cycles);
    return true;
  }

  bool perform(Agent& agent, const Work& work) {
    if (must_yield(agent)) return false;
    const Int density = work.density.evaluate(agent.values);
    const double amount =
        static_cast<double>(work.amount.evaluate(agent.values)) / static_cast<double>(density);
    Server& unit = sm_of(agent).units.at(static_cast<int>(work.unit));
    if (agent.checker != nullptr) check_accesses(agent, work);

    if (work.unit == Unit::Tensor) {
      const double cycles =
          tensor_cycles(rates_, amount, static_cast<double>(work.mmas.evaluate(agent.values)));
      const State cause =
          cycles > amount / rates_.tensor_flop_per_cycle ? State::WaitNarrowMma : State::WaitTensor;
      const double done = unit.serve(agent.now, clock_.ns(cycles));
      sm_of(agent).last_mma = {done, cause};
      clock_.activity().flop += amount;
      if (density > 1) clock_.activity().fp8_flop += amount;
      clock_.activity().smem_bytes += static_cast<double>(work.smem_bytes.evaluate(agent.values));
      track(agent, Unit::Tensor, {done + clock_.ns(rates_.mma_latency_cycles), cause});
      advance(agent, done - clock_.ns(rates_.mma_queue_cycles), cause);
      return true;
    }
    const double lanes = work.unit == Unit::Sfu ? rates_.sfu_lanes_per_cycle : rates_.alu_lanes_per_cycle;
    const auto streamed = static_cast<double>(work.streamed.evaluate(agent.values));
    const double issued =
        agent.now + clock_.ns(issue_cycles(machine_, amount, streamed, agent.warps, runs_cold(agent)));
    advance(agent, std::max(issued, unit.serve(agent.now, clock_.ns((amount + streamed) / lanes))),
            agent.past_main_loop ? State::Epilogue : State::Computing);
    return true;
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

  static void track(Agent& agent, Unit unit, const Completion& completion) {
    agent.in_flight[static_cast<int>(unit)].operations.push_back(completion);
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
    spend(agent, rates_.sync_cycles);
    return true;
  }

  bool perform(Agent& agent, const Tally& tally) {
    if (must_yield(agent)) return false;
    Values& values = agent.values;
    Int& arrived = tallies_[{values[builtin::ItemBatch], values[builtin::ItemM], values[builtin::ItemN],
                             agent.who.role, agent.member}];
    const bool last = arrived + 1 == values[builtin::ItemParts];
    if (last || !tally.only_if_last) ++arrived;
    values[builtin::ArrivedLast] = last ? 1 : 0;
    advance(agent, agent.now + clock_.ns(rates_.tally_cycles), State::WaitPeers);
    return true;
  }

  bool perform(Agent& agent, const TakeStamp& stamp) {
    if (listener_ != nullptr) {
      listener_->on_stamp(agent.who, stamp.label, stamp.everywhere.evaluate(agent.values) != 0, agent.now,
                          clock_.cycles_until(agent.now));
    }
    return true;
  }

  std::map<std::array<Int, 5>, Int> tallies_;
};

}  // namespace

Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine,
            const Assignment& assignment, double wave_share, Listener* listener) {
  return Engine(pipeline, values, machine, assignment, wave_share, listener).run();
}

}  // namespace wsmodel::sim
