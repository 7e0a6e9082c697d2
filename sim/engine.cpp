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
         Listener* listener)
      : pipeline_(pipeline),
        machine_(machine),
        rates_(machine.rates),
        assignment_(assignment),
        listener_(listener),
        cluster_m_(static_cast<int>(pipeline.schedule.cluster_m.evaluate(values))),
        cluster_size_(static_cast<int>(pipeline.schedule.cluster_size().evaluate(values))),
        clock_(machine),
        memory_(pipeline, values, machine, clock_, static_cast<int>(assignment.size())),
        ctas_(assignment.size(), make_cta(values)) {
    run_.item_starts.resize(assignment.size());
    make_agents(values);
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
  [[nodiscard]] Cta make_cta(const Values& values) const {
    Cta cta;
    for (const Channel& channel : pipeline_.channels) {
      std::array<Barrier, 2> slot;
      slot[0].pending = slot[0].expected = channel.writers.evaluate(values);
      slot[1].pending = slot[1].expected =
          channel.readers.evaluate(values) * (channel.cluster_scope ? cluster_size_ : 1);
      const auto depth = static_cast<int>(channel.depth.evaluate(values));
      cta.rings.push_back({Divisor::of(depth), std::vector(depth, slot)});
    }
    return cta;
  }

  void make_agents(const Values& values) {
    std::vector<Agent> per_cta;
    for (int role = 0; role < std::ssize(pipeline_.roles); ++role) {
      const Role& description = pipeline_.roles[role];
      for (int copy = 0; copy < description.copies.evaluate(values); ++copy) {
        const Program& program = programs_.emplace_back(flatten(pipeline_, description, copy, values));
        per_cta.push_back(
            {{0, role, copy}, &program, static_cast<double>(description.warps), awaits_loads(program)});
      }
    }
    agenda_ = Agenda(per_cta.size() * ctas_.size());
    agents_.reserve(per_cta.size() * ctas_.size());
    for (int cta = 0; cta < std::ssize(ctas_); ++cta) {
      for (const Agent& model : per_cta) {
        Agent& agent = agents_.emplace_back(model);
        agent.who.cta = cta;
        agent.values = values;
        agent.cursors.resize(pipeline_.channels.size());
        agent.values[builtin::RankM] = cta % cluster_m_;
        agent.values[builtin::RankN] = cta % cluster_size_ / cluster_m_;
        agent.values[builtin::ItemIndex] = -1;
        agenda_.add(id_of(agent), 0);
      }
    }
  }

  void attach_checkers(const Values& values) {
    const std::size_t per_cluster = agents_.size() / ctas_.size() * cluster_size_;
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
    run_.end_ns = std::max(run_.end_ns, agent.now);
  }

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
    const Completion& mmas = ctas_[agent.who.cta].last_mma;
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
  bool enter(Agent& agent, ChannelId channel, Side side) {
    Cursor& cursor = agent.cursors[channel];
    const SlotUse use = use_of(agent.who.cta, channel, cursor.entered);
    const Int lap = ctas_[use.cta].rings[channel].lap_of(cursor.entered);
    Barrier& barrier = barrier_of(use, side);
    if ((barrier.phase & 1) == ((side == Side::Full ? lap : lap + 1) & 1)) {
      barrier.waiters.push_back(id_of(agent));
      return false;
    }
    check(agent, &Checker::pass, use, side);
    ++cursor.entered;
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
    const std::vector<WorkItem>& items = assignment_[agent.who.cta];
    Values& values = agent.values;
    agent.past_main_loop = false;
    if (++values[builtin::ItemIndex] == std::ssize(items)) {
      values[builtin::ItemIndex] = -1;
      agent.next = loop.exit;
      return true;
    }
    const WorkItem& item = items[values[builtin::ItemIndex]];
    values[builtin::ItemM] = item.m;
    values[builtin::ItemN] = item.n;
    values[builtin::ItemFirstStep] = item.first_step;
    values[builtin::ItemSteps] = item.steps;
    values[builtin::ItemParts] = item.parts;
    for (const auto& [slot, expr] : loop.invariants) values[slot] = expr.evaluate(values);
    if (agent.who.role + 1 == std::ssize(pipeline_.roles) && agent.who.copy == 0) {
      run_.item_starts[agent.who.cta].push_back(agent.now);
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
  bool perform(Agent& agent, const Get& step) { return enter(agent, step.channel, Side::Full); }

  bool perform(Agent& agent, const Put& put) {
    spend(agent, rates_.barrier_cycles);
    signal(agent, current_use(agent, put.channel), Side::Full, {agent.now, State::WaitWriter}, 1,
           static_cast<double>(put.bytes.evaluate(agent.values)));
    return true;
  }

  bool perform(Agent& agent, const Consumed& step) {
    spend(agent, rates_.barrier_cycles);
    const Int sequence = agent.cursors[step.channel].released++;
    const int own = agent.who.cta;
    const int peers = pipeline_.channels[step.channel].cluster_scope ? cluster_size_ : 1;
    for (int cta = own - own % peers; cta < own - own % peers + peers; ++cta) {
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

  bool perform(Agent& agent, const Load& load) {
    if (must_yield(agent)) return false;
    const Memory::Fetch fetch = memory_.fetch(load, agent.values, agent.who.cta, agent.now);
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
    const auto amount = static_cast<double>(work.amount.evaluate(agent.values));
    Server& unit = ctas_[agent.who.cta].units.at(static_cast<int>(work.unit));
    if (agent.checker != nullptr) check_accesses(agent, work);

    if (work.unit == Unit::Tensor) {
      const double cycles =
          tensor_cycles(rates_, amount, static_cast<double>(work.mmas.evaluate(agent.values)));
      const State cause =
          cycles > amount / rates_.tensor_flop_per_cycle ? State::WaitNarrowMma : State::WaitTensor;
      const double done = unit.serve(agent.now, clock_.ns(cycles));
      ctas_[agent.who.cta].last_mma = {done, cause};
      clock_.activity().flop += amount;
      clock_.activity().smem_bytes += static_cast<double>(work.smem_bytes.evaluate(agent.values));
      track(agent, Unit::Tensor, {done + clock_.ns(rates_.mma_latency_cycles), cause});
      advance(agent, done - clock_.ns(rates_.mma_queue_cycles), cause);
      return true;
    }
    const double lanes = work.unit == Unit::Sfu ? rates_.sfu_lanes_per_cycle : rates_.alu_lanes_per_cycle;
    const double issued = agent.now + clock_.ns(issue_cycles(machine_, amount, agent.warps));
    advance(agent, std::max(issued, unit.serve(agent.now, clock_.ns(amount / lanes))),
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

  bool perform(Agent& agent, const Tally& /*step*/) {
    if (must_yield(agent)) return false;
    Values& values = agent.values;
    const Int arrived =
        ++tallies_[{values[builtin::ItemM], values[builtin::ItemN], agent.who.role, agent.who.copy}];
    values[builtin::ArrivedLast] = arrived == values[builtin::ItemParts] ? 1 : 0;
    advance(agent, agent.now + clock_.ns(rates_.l2_latency_cycles), State::WaitLatency);
    return true;
  }

  const Pipeline& pipeline_;
  const Machine& machine_;
  const Rates& rates_;
  const Assignment& assignment_;
  Listener* listener_;
  int cluster_m_;
  int cluster_size_;
  Clock clock_;
  Memory memory_;
  std::vector<Cta> ctas_;
  std::deque<Program> programs_;
  std::deque<Checker> checkers_;
  std::vector<Agent> agents_;
  std::map<std::array<Int, 4>, Int> tallies_;
  Agenda agenda_{1};
  std::vector<int> woken_;
  Run run_;
};

}  // namespace

Run execute(const Pipeline& pipeline, const Values& values, const Machine& machine,
            const Assignment& assignment, Listener* listener) {
  return Engine(pipeline, values, machine, assignment, listener).run();
}

}  // namespace wsmodel::sim
