#include "sim/engine.h"

#include <utility>

#include "model/resources.h"
#include "sim/barriers.h"

namespace wsmodel::sim {
namespace {

/// One warpgroup's part of a tile whose sums meet in the workspace.
struct SharedTile {
  Int arrived = 0;
  double traffic_at_first_write = 0;
};

/// Runs each agent's instructions.
class Engine : public BarrierGrid {
 public:
  Engine(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
         const Pacing& pacing, Listener* listener)
      : BarrierGrid(pipeline, values, machine, plan, pacing, listener),
        tenants_(static_cast<double>(pipeline.schedule.ctas_per_sm.evaluate(values))),
        cta_warps_(static_cast<double>(warp_count(pipeline.roles).evaluate(values))),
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

  [[nodiscard]] Int wave_of(const Agent& agent) const {
    return ctas_[agent.who.cta].first_item + agent.values[builtin::ItemIndex];
  }
  /// The share of a first time's costs that the current instruction pays.
  [[nodiscard]] double coldness(Agent& agent) const {
    if (agent.fetched[agent.next - 1]) return 0;
    agent.fetched[agent.next - 1] = true;
    return cold_share(machine_);
  }
  /// Runs the current instruction again, unless this was the last of its pieces.
  static bool has_more(Agent& agent, Int pieces) {
    agent.piece = agent.piece + 1 < pieces ? agent.piece + 1 : 0;
    if (agent.piece > 0) --agent.next;
    return agent.piece > 0;
  }
  [[nodiscard]] double lanes_of(const Agent& agent) const {
    return agent.warps * static_cast<double>(machine_.limits.warp_size);
  }
  /// Takes time from the tensor cores' reads of shared memory.
  void use_smem(int cta, double now, double bytes, double cycles_per_kb) {
    sms_[seats_[cta].sm].smem.serve(now, clock_.ns(bytes / 1024 * cycles_per_kb));
  }

  [[nodiscard]] Memory::Requester requester(const Agent& agent) const {
    static const PlannedItem outside_items{};
    return {agent.who.cta, wave_of(agent), agent.item != nullptr ? *agent.item : outside_items};
  }
  Memory::Fetch fetch_box(const Agent& agent, const Placed& box, Memory::Via via) {
    return memory_.fetch(box, via, requester(agent), agent.now);
  }

  bool perform(Agent& agent, const Load& load) {
    if (must_yield(agent)) return false;
    const Placed box = memory_.place(load.box, agent.values);
    if (box.box_bytes == 0) return true;
    const Memory::Fetch fetch =
        fetch_box(agent, box, load.multicast.is(1) ? Memory::Via::Tma : Memory::Via::Multicast);
    const int own = agent.who.cta;
    const auto receivers = static_cast<int>(load.multicast.evaluate(agent.values));
    const int stride = pipeline_.tensors[load.box.tensor].follows == Axis::M ? cluster_m_ : 1;
    const int first = own - own / stride % receivers * stride;
    SlotUse use = current_use(agent, load.channel);
    for (use.cta = first; use.cta < first + receivers * stride; use.cta += stride) {
      const Completion landed = memory_.deliver(box, fetch, use.cta, use.cta == own);
      use_smem(use.cta, agent.now, box.box_bytes, rates_.tma_conflict_cycles_per_kb);
      check(agent, &Checker::write, use, true);
      signal(agent, use, Side::Full, landed, 0, -box.box_bytes);
      if (use.cta == own && agent.awaits_loads) track(agent, Unit::Load, landed);
    }
    spend(agent, rates_.tma_issue_cycles);
    return true;
  }

  bool perform(Agent& agent, const Copy& copy) {
    if (must_yield(agent)) return false;
    const int cta = agent.who.cta;
    const Placed box = memory_.place(copy.box, agent.values);
    const WarpCopy part = memory_.describe(copy, box, agent.values);
    const Memory::Fetch fetch = fetch_box(agent, box, Memory::Via::Copy);
    check(agent, &Checker::copy, current_use(agent, copy.channel));
    spend(agent, crowding(rates_, agent.team * tenants_, (cta_warps_ - agent.team) * tenants_) *
                     (copy_cycles(rates_, part) +
                      (std::exchange(agent.has_copied, true) ? 0 : rates_.copy_step_cycles)));
    advance(agent,
            agent.now + part.rounds() *
                            (clock_.ns(rates_.plain_round_cycles) + fetch.miss_ns * rates_.plain_miss_cost),
            State::WaitLatency);
    if (box.box_bytes == 0) return true;
    use_smem(cta, fetch.issued, box.box_bytes, rates_.copy_conflict_cycles_per_kb);
    sm_of(agent).units[static_cast<int>(Unit::Tensor)].serve(
        fetch.issued, clock_.ns(box.box_bytes / 1024 * rates_.copy_stall_cycles_per_kb));
    const Completion landed = memory_.deliver_copy(box, fetch, cta, part.lane_bytes, agent.now);
    if (landed.time > agent.copies.time) agent.copies = landed;
    advance(agent, memory_.takes_copies_at(cta, fetch.issued), State::WaitTma);
    return true;
  }

  bool perform(Agent& agent, const Scatter& scatter) {
    if (must_yield(agent)) return false;
    const Int units = scatter.units.evaluate(agent.values);
    const auto unit_bytes = static_cast<double>(scatter.unit_bytes.evaluate(agent.values));
    const double sent =
        memory_.send_to_peers(static_cast<double>(units) * unit_bytes, agent.who.cta, agent.now);
    const Completion landed = {sent + clock_.ns(rates_.peer_latency_cycles), State::WaitPeers};
    const Ring& ring = ctas_[agent.who.cta].rings[scatter.channel];
    SlotUse use = current_use(agent, scatter.channel);
    use.cta = ring.first_peer(agent.who.cta);
    for (int peer = 0; peer < std::min<Int>(ring.peers, units); ++peer, use.cta += ring.peer_stride) {
      const auto dealt = static_cast<double>(apply(Op::CeilDivide, units - peer, ring.peers));
      check(agent, &Checker::write, use, true);
      signal(agent, use, Side::Full, landed, 0, -dealt * unit_bytes);
    }
    spend(agent, coldness(agent) * rates_.cold_block_cycles);
    advance(agent, sent, State::WaitPeers);
    return true;
  }

  /// Threads store in pieces, so that SMs which store at the same time also finish together.
  static Int pieces_of(double bytes) { return 1 + static_cast<Int>(bytes / 12'000); }
  void write_piece(Agent& agent, const StoreCost& store, double issue_cycles, State state) {
    const Int pieces = pieces_of(store.bytes);
    const double share = 1 / static_cast<double>(pieces);
    const double left = memory_.write(store.times(share), agent.who.cta, agent.now);
    spend(agent, issue_cycles * share);
    advance(agent, left - clock_.ns(rates_.store_queue_cycles), state);
    has_more(agent, pieces);
  }

  bool perform(Agent& agent, const Access& access) {
    if (must_yield(agent)) return false;
    const Values& values = agent.values;
    const Placed box = memory_.place(access.box, values);
    if (access.direction == Direction::Read) {
      advance(agent, memory_.read(access, box, values, agent.who.cta, agent.now), State::Epilogue);
      return true;
    }
    const Int elements = access.swapped.evaluate(values) != 0
                             ? box.rows * access.box.columns.evaluate(values)
                             : box.columns * access.box.rows.evaluate(values);
    const double each = static_cast<double>(elements) / static_cast<double>(access.sharers.evaluate(values)) /
                        lanes_of(agent);
    const double stores = each / static_cast<double>(access.lane_elements.evaluate(values));
    const double operations = each * static_cast<double>(access.operations.evaluate(values));
    const double cold = coldness(agent);
    write_piece(agent, memory_.direct_store(access, box, values),
                rates_.write_band_cycles + stores * rates_.write_issue_cycles +
                    operations * rates_.stream_issue_cycles,
                State::WaitStore);
    spend(agent, cold * (rates_.cold_block_cycles +
                         (operations + store_instructions * stores) * rates_.cold_issue_cycles));
    return true;
  }

  SharedTile& shared_tile_of(const Agent& agent) {
    const Values& values = agent.values;
    return shared_tiles_
        .try_emplace({values[builtin::ItemBatch], values[builtin::ItemM], values[builtin::ItemN],
                      agent.who.role, agent.member},
                     SharedTile{0, memory_.traffic()})
        .first->second;
  }

  bool perform(Agent& agent, const Partials& partials) {
    if (must_yield(agent)) return false;
    const auto bytes = static_cast<double>(partials.bytes.evaluate(agent.values));
    const double cold = coldness(agent);
    if (partials.direction == Direction::Write) {
      write_piece(agent, partial_store_cost(rates_, bytes), 0, State::WaitPeers);
    } else {
      const Int rounds = partials.rounds.evaluate(agent.values);
      advance(agent,
              memory_.read_sums(bytes / static_cast<double>(rounds),
                                shared_tile_of(agent).traffic_at_first_write, requester(agent), agent.now),
              State::WaitPeers);
      has_more(agent, rounds * partials.count.evaluate(agent.values));
    }
    spend(agent, cold * rates_.cold_block_cycles);
    return true;
  }

  bool perform(Agent& agent, const Store& store) {
    if (must_yield(agent)) return false;
    check(agent, &Checker::store, store.staging);
    const Placed box = memory_.place(store.box, agent.values);
    const double left = memory_.write(tma_store_cost(rates_, box.real, 1), agent.who.cta, agent.now);
    use_smem(agent.who.cta, agent.now, box.box_bytes, rates_.staging_conflict_cycles_per_kb);
    track(agent, Unit::Store, {left + clock_.ns(rates_.store_latency_cycles), State::WaitStore});
    spend(agent, rates_.store_issue_cycles);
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
    spend(agent, agent.in_main_loop ? rates_.fence_cycles : rates_.staging_fence_cycles);
    return true;
  }

  bool perform(Agent& agent, const Tally& tally) {
    if (must_yield(agent)) return false;
    // Others see the count halfway through its round trip, and an arrival follows the CTA's stores.
    const double half = clock_.ns(tally.only_if_last ? rates_.tally_check_cycles : rates_.tally_cycles) / 2;
    if (has_more(agent, 2)) {
      advance(agent, agent.now + half + memory_.counter_delay(agent.who.cta, !tally.only_if_last, agent.now),
              State::WaitPeers);
      return true;
    }
    Int& arrived = shared_tile_of(agent).arrived;
    const bool last = arrived + 1 == agent.values[builtin::ItemParts];
    if (last || !tally.only_if_last) ++arrived;
    agent.values[builtin::ArrivedLast] = last ? 1 : 0;
    advance(agent, agent.now + half, State::WaitPeers);
    return true;
  }

  bool perform(Agent& agent, const TakeStamp& stamp) {
    if (listener_ != nullptr) {
      listener_->on_stamp(agent.who, stamp.label, stamp.everywhere.evaluate(agent.values) != 0, agent.now,
                          clock_.cycles_until(agent.now));
    }
    return true;
  }

  double tenants_;
  double cta_warps_;
  double item_cycles_;
  std::map<std::array<Int, 5>, SharedTile> shared_tiles_;
};

}  // namespace

Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine, const Plan& plan,
            const Pacing& pacing, Listener* listener) {
  return Engine(pipeline, values, machine, plan, pacing, listener).run();
}

}  // namespace wsmodel::sim
