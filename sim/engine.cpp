#include "sim/engine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <set>

#include "sim/agenda.h"
#include "sim/state.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {
namespace {

class Engine {
 public:
  Engine(const Pipeline& pipeline, const Values& values, const Machine& machine, const Assignment& assignment,
 double wave_share, Listener* listener)
      : pipeline_(pipeline),
        machine_(machine),
        rates_(machine.rates),
        assignment_(assignment),
        listener_(listener),
        cluster_m_(static_cast<int>(pipeline.schedule.cluster_m.evaluate(values))),
        cluster_size_(static_cast<int>(pipeline.schedule.cluster_size().evaluate(values))),
        persistent_(pipeline.schedule.persistent.evaluate(values) != 0),
        fresh_rings_(make_rings(values)),
        clock_(machine),
        memory_(pipeline, values, machine, clock_, static_cast<int>(assignment.size()), wave_share),
        ctas_(assignment.size()),
        sms_(assignment.size()) {
    run_.item_starts.resize(assignment.size());
    run_.cluster_ends.resize(assignment.size() / cluster_size_);
    make_agents(values);
    for (int cta = 0; cta < std::ssize(ctas_); ++cta) launch(cta, cta, 0, 0);
    attach_checkers(values);
  }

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
  [[nodiscard]] std::vector<Ring> make_rings(const Values& values) const {
    std::vector<Ring> rings;
    const auto at = [&](const Expr& e) { return static_cast<int>(e.evaluate(values)); };
    for (const Channel& channel : pipeline_.channels) {
      std::array<Barrier, 2> slot;
      slot[0].pending = slot[0].expected = at(channel.writers + channel.copying_warps);
      slot[1].pending = slot[1].expected = at(channel.readers * channel.peers);
      const int depth = at(channel.depth);
      rings.push_back(
          {Divisor::of(std::max(1, depth)), at(channel.peers), at(channel.peer_stride), std::vector(depth, slot)});
    }
    return rings;
  }

  void make_agents(const Values& values) {
    std::vector<Agent> per_cta;
    for (int role = 0; role < std::ssize(pipeline_.roles); ++role) {
      const Role& description = pipeline_.roles[role];
      const bool takes_turns = description.takes_turns.evaluate(values) != 0;
      for (int copy = 0; copy < description.copies.evaluate(values); ++copy) {
        const Program& program = programs_.emplace_back(flatten(pipeline_, description, copy, values));
        per_cta.push_back({{0, role, copy},
                           &program,
                           static_cast<double>(description.warps),
                           awaits_loads(program),
                           takes_turns ? 0 : copy});
      }
    }
    agents_per_cta_ = static_cast<int>(per_cta.size());
    agenda_ = Agenda(per_cta.size() * ctas_.size());
    agents_.reserve(per_cta.size() * ctas_.size());
    const Int cluster_n = pipeline_.schedule.cluster_n.evaluate(values);
    for (int cta = 0; cta < std::ssize(ctas_); ++cta) {
      for (const Agent& model : per_cta) {
        Agent& agent = agents_.emplace_back(model);
        agent.who.cta = cta;
        agent.values = values;
        agent.values[builtin::RankM] = cta % cluster_m_;
        agent.values[builtin::RankN] = cta / cluster_m_ % cluster_n;
        agent.values[builtin::RankK] = cta % cluster_size_ / cluster_m_ / cluster_n;
      }
    }
  }

  /// Starts a CTA, with new barriers, on the items of list `source` from `first_item` on.
  void launch(int cta, int source, int first_item, double when) {
    ctas_[cta] = {fresh_rings_, source, first_item, persistent_ ? static_cast<int>(assignment_[cta].size()) : 1};
    for (int id = cta * agents_per_cta_; id < (cta + 1) * agents_per_cta_; ++id) {
      Agent& agent = agents_[id];
      advance(agent, when, State::Epilogue);
      agent.next = 0;
      agent.cursors.assign(pipeline_.channels.size(), {});
      agent.in_flight = {};
      agent.checker = nullptr;
      agent.values[builtin::ItemIndex] = -1;
      agent.values[builtin::ItemCount] = ctas_[cta].item_count;
      agenda_.add(id, when);
    }
  }

  /// Once a whole cluster has ended, the next takes its place.
  void end(const Agent& agent) {
    run_.end_ns = std::max(run_.end_ns, agent.now);
    const int first = agent.who.cta - agent.who.cta % cluster_size_;
    Cta& head = ctas_[first];
    head.end_ns = std::max(head.end_ns, agent.now);
    if (++head.ended < agents_per_cta_ * cluster_size_) return;
    run_.cluster_ends[first / cluster_size_] = head.end_ns;
    const int source = later_ctas_ % static_cast<int>(ctas_.size());
    const int item = 1 + later_ctas_ / static_cast<int>(ctas_.size());
    if (persistent_ || item >= std::ssize(assignment_[source])) return;
    later_ctas_ += cluster_size_;
    const double when = head.end_ns + clock_.ns(rates_.relaunch_cycles);
    for (int rank = 0; rank < cluster_size_; ++rank) launch(first + rank, source + rank, item, when);
  }

  void attach_checkers(const Values& values) {
    const std::size_t per_cluster = static_cast<std::size_t>(agents_per_cta_) * cluster_size_;
    std::set<std::vector<int>> seen;
    for (std::size_t first = 0; first < agents_.size(); first += per_cluster) {
      std::vector<int> step_counts;
      for (const WorkItem& item : assignment_[agents_[first].who.cta]) step_counts.push_back(item.steps);
      if (!seen.insert(step_counts).second) continue;
      std::vector<Who> members(per_cluster);
      for (std::size_t i = 0; i < per_cluster; ++i) members[i] = agents_[first + i].who;
      Checker& checker = checkers_.emplace_back(pipeline_, values, members);
      for (std::size_t i = 0; i < per_cluster; ++i) {
        agents_[first + i].checker = &checker;
        agents_[first + i].index_in_cluster = static_cast<int>(i);
      }
    }
  }

  [[nodiscard]] int id_of(const Agent& agent) const { return static_cast<int>(&agent - agents_.data()); }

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

  Sm& sm_of(const Agent& agent) { return sms_[memory_.sm_of(agent.who.cta)]; }

  /// Shared units serve in order of arrival, so an agent may use one only when no other is earlier.
  bool must_yield(const Agent& agent) {
    if (woken_.empty() && !agenda_.has_one_before(agent.now)) return false;
    agenda_.add(id_of(agent), agent.now);
    return true;
  }

  void advance(Agent& agent, double until, State state) {
    if (until <= agent.now) return;
    if (listener_ != nullptr) [[unlikely]]
      listener_->on_span({agent.who, state, agent.now, until});
    agent.ns_in[static_cast<int>(state)] += until - agent.now;
    agent.now = until;
  }
  /// Nothing is lost while the tensor core still has work, so that time is charged to it.
  void hide_behind_mmas(Agent& agent, double until) {
    const Completion& mmas = sm_of(agent).last_mma;
    advance(agent, std::min(mmas.time, until), mmas.cause);
  }
  void spend(Agent& agent, double cycles) {
    const double until = agent.now + clock_.ns(cycles);
    if (!agent.in_flight[static_cast<int>(Unit::Tensor)].operations.empty()) hide_behind_mmas(agent, until);
    advance(agent, until, agent.past_main_loop ? State::Epilogue : State::Issuing);
  }

  template <class Method, class... Arguments>
  static void check(const Agent& agent, Method method, Arguments... arguments) {
    if (agent.checker != nullptr) (agent.checker->*method)(agent.index_in_cluster, arguments...);
  }

  // ---- Barriers ----

  [[nodiscard]] SlotUse use_of(int cta, ChannelId channel, Int sequence) const {
    if (sequence < 0)
      throw CheckFailed("a role uses a slot of " + pipeline_.channels[channel].name + " before it has one");
    return {cta, channel, ctas_[cta].rings[channel].slot_of(sequence), sequence};
  }
  [[nodiscard]] SlotUse current_use(const Agent& agent, ChannelId channel) const {
    return use_of(agent.who.cta, channel, agent.cursors[channel].entered - 1);
  }
  Barrier& barrier_of(const SlotUse& use, Side side) {
    return ctas_[use.cta].rings[use.channel].slots[use.slot][static_cast<int>(side)];
  }

  void signal(const Agent& agent, const SlotUse& use, Side side, const Completion& when, Int arrivals,
              double bytes) {
    Barrier& barrier = barrier_of(use, side);
    if (arrivals > 0) check(agent, &Checker::arrive, use, side);
    if (when.time >= barrier.latest.time) barrier.latest = when;
    barrier.pending -= arrivals;
    barrier.bytes += bytes;
    if (barrier.pending != 0 || barrier.bytes != 0) return;
    ++barrier.phase;
    barrier.pending = barrier.expected;
    barrier.completed = barrier.latest;
    if (agent.checker != nullptr) agent.checker->complete_phase(use, side);
    for (const int waiter : barrier.waiters) woken_.push_back(waiter);
    barrier.waiters.clear();
  }

  /// Like the hardware, this sees only the phase's parity, so a role that laps another is not stopped.
  bool enter(Agent& agent, ChannelId channel, Side side, bool again = false) {
    Cursor& cursor = agent.cursors[channel];
    const SlotUse use = use_of(agent.who.cta, channel, cursor.entered - (again ? 1 : 0));
    const Int lap = ctas_[use.cta].rings[channel].lap_of(use.sequence);
    Barrier& barrier = barrier_of(use, side);
    if ((barrier.phase & 1) == ((side == Side::Full ? lap : lap + 1) & 1)) {
      barrier.waiters.push_back(id_of(agent));
      return false;
    }
    check(agent, &Checker::pass, use, side);
    cursor.entered = use.sequence + 1;
    if (side == Side::Full) hide_behind_mmas(agent, barrier.completed.time);
    advance(agent, barrier.completed.time, barrier.completed.cause);
    spend(agent, rates_.barrier_cycles);
    return true;
  }

  void report_deadlock() const {
    std::vector<std::string> waits;
    int stuck_cluster = -1;
    for (const Agent& agent : agents_) {
      if (agent.next == std::ssize(*agent.program)) continue;
      if (stuck_cluster >= 0 && agent.who.cta / cluster_size_ != stuck_cluster) break;
      stuck_cluster = agent.who.cta / cluster_size_;
      const Instruction& instruction = (*agent.program)[agent.next];
      const auto* get = std::get_if<Get>(&instruction);
      const ChannelId channel = get != nullptr ? get->channel : std::get<Acquire>(instruction).channel;
      waits.push_back(fmt::format("{} waits for slot {} of {} to be {}", describe(pipeline_, agent.who),
                                  use_of(agent.who.cta, channel, agent.cursors[channel].entered).slot,
                                  pipeline_.channels[channel].name, get != nullptr ? "filled" : "released"));
    }
    if (!waits.empty()) throw CheckFailed(fmt::format("deadlock: {}", fmt::join(waits, "; ")));
  }

  // ---- Instructions. Each returns whether it ran. ----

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
  bool perform(Agent& agent, const Get& step) { return enter(agent, step.channel, Side::Full, step.acquired); }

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
  [[nodiscard]] bool runs_cold(const Agent& agent) const { return agent.past_main_loop && wave_of(agent) == 0; }

  Memory::Fetch fetch_box(const Agent& agent, const Box& box, Memory::Via via) {
    return memory_.fetch(box, via, wave_of(agent), agent.values, agent.who.cta, agent.now);
  }

  bool perform(Agent& agent, const Load& load) {
    if (must_yield(agent)) return false;
    const Memory::Fetch fetch = fetch_box(agent, load.box, load.multicast.is(1) ? Memory::Via::Tma : Memory::Via::Multicast);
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
    spend(agent, copy_cycles(rates_, part));
    advance(agent, agent.now + part.rounds() * fetch.miss_latency, State::WaitLatency);
    if (fetch.bytes == 0) return true;
    const Completion landed = memory_.deliver_copy(fetch, agent.who.cta, part.lane_bytes, agent.now);
    if (landed.time > agent.copies.time) agent.copies = landed;
    return true;
  }

  bool perform(Agent& agent, const Scatter& scatter) {
    if (must_yield(agent)) return false;
    const Int units = scatter.units.evaluate(agent.values);
    const auto unit_bytes = static_cast<double>(scatter.unit_bytes.evaluate(agent.values));
    const double sent = memory_.send_to_peers(static_cast<double>(units) * unit_bytes, agent.who.cta, agent.now);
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
    const Int elements = swapped ? rows * access.box.columns.evaluate(agent.values) : columns * access.box.rows.evaluate(agent.values);
    const Int operations = elements * access.operations.evaluate(agent.values) / access.sharers.evaluate(agent.values);
    spend(agent, issue_cycles(machine_, 0, static_cast<double>(operations), agent.warps, runs_cold(agent)));
    advance(agent, done,
            access.direction == Direction::Write ? State::WaitStore : State::Epilogue);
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
          {memory_.store(store.box, agent.values, agent.who.cta, agent.now), State::WaitStore});
    spend(agent, rates_.tma_issue_cycles);
    return true;
  }

  bool perform(Agent& agent, const Work& work) {
    if (must_yield(agent)) return false;
    const Int density = work.density.evaluate(agent.values);
    const double amount = static_cast<double>(work.amount.evaluate(agent.values)) / static_cast<double>(density);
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
    const double issued = agent.now + clock_.ns(issue_cycles(machine_, amount, streamed, agent.warps, runs_cold(agent)));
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
      advance(agent, agent.copies.time + (agent.in_main_loop ? clock_.ns(rates_.copy_wait_cycles) : 0), agent.copies.cause);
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

  const Pipeline& pipeline_;
  const Machine& machine_;
  const Rates& rates_;
  const Assignment& assignment_;
  Listener* listener_;
  int cluster_m_;
  int cluster_size_;
  bool persistent_;
  std::vector<Ring> fresh_rings_;
  Clock clock_;
  Memory memory_;
  std::vector<Cta> ctas_;
  std::vector<Sm> sms_;
  int agents_per_cta_ = 0;
  /// Launched after the first wave.
  int later_ctas_ = 0;
  std::deque<Program> programs_;
  std::deque<Checker> checkers_;
  std::vector<Agent> agents_;
  std::map<std::array<Int, 5>, Int> tallies_;
  Agenda agenda_{1};
  std::vector<int> woken_;
  Run run_;
};

}  // namespace

Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine,
            const Assignment& assignment, double wave_share, Listener* listener) {
  return Engine(pipeline, values, machine, assignment, wave_share, listener).run();
}

}  // namespace wsmodel::sim
