#pragma once

#include <deque>

#include "sim/agenda.h"
#include "sim/engine.h"
#include "sim/load_groups.h"
#include "sim/state.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

/// A kernel's CTAs and their agents: when each starts and ends, and whose turn it is.
class Grid {
 public:
  Grid(const Pipeline& pipeline, const Values& values, const RealMachine& machine,
       const RolePrograms& programs, const Plan& plan, const Pacing& pacing, Listener* listener)
      : pipeline_(pipeline),
        machine_(machine),
        rates_(machine.rates),
        assignment_(plan.assignment),
        listener_(listener),
        cluster_(cluster_shape(pipeline.schedule, values)),
        cluster_size_(static_cast<int>(pipeline.schedule.cluster_size().evaluate(values))),
        persistent_(pipeline.schedule.persistent.evaluate(values) != 0),
        fresh_rings_(make_rings(values)),
        seats_(seat_ctas(machine.limits, static_cast<int>(plan.assignment.size()), cluster_size_,
                         static_cast<int>(pipeline.schedule.ctas_per_sm.evaluate(values)),
                         pipeline.schedule.as_clusters.evaluate(values) != 0)),
        clock_(machine, pacing),
        memory_(pipeline, values, machine, clock_, seats_, plan),
        ctas_(plan.assignment.size()),
        sms_(machine.limits.sms),
        programs_(programs) {
    run_.sms.resize(machine.limits.sms);
    run_.cluster_ends.resize(plan.assignment.size() / cluster_size_);
    for (int cta = 0; cta < std::ssize(ctas_); cta += cluster_size_)
      run_.cluster_gpcs.push_back(seats_[cta].gpc);
    make_agents(values);
    for (int cta = 0; cta < std::ssize(ctas_); ++cta) launch(cta, cta, 0, cta * rates_.cta_launch_ns);
  }

 protected:
  [[nodiscard]] std::vector<Ring> make_rings(const Values& values) const {
    std::vector<Ring> rings;
    for (const RingShape& ring : rings_of(pipeline_, values)) {
      std::array<Barrier, 2> slot;
      slot[0].pending = slot[0].expected = ring.puts;
      slot[1].pending = slot[1].expected = ring.releases;
      rings.push_back({Divisor::of(std::max(1, ring.depth)), ring.peers, ring.peer_stride,
                       std::vector(ring.depth, slot)});
    }
    return rings;
  }

  void make_agents(const Values& values) {
    std::vector<Agent> per_cta;
    for (const auto& [role, copy, program] : programs_) {
      const Role& description = pipeline_.roles[role];
      const bool takes_turns = description.takes_turns.evaluate(values) != 0;
      per_cta.push_back({{0, role, copy},
                         &program,
                         static_cast<double>(description.warps.evaluate(values)),
                         awaits_loads(program),
                         takes_turns ? 0 : copy,
                         static_cast<int>(description.team.value_or(description.instances).evaluate(values)),
                         std::vector(program.size(), takes_turns && copy > 0),
                         &load_groups_.emplace_back(load_groups(program, shapes_of(pipeline_, values)))});
    }
    agents_per_cta_ = static_cast<int>(per_cta.size());
    agenda_ = Agenda(per_cta.size() * ctas_.size());
    agents_.reserve(per_cta.size() * ctas_.size());
    for (int cta = 0; cta < std::ssize(ctas_); ++cta) {
      for (const Agent& model : per_cta) {
        Agent& agent = agents_.emplace_back(model);
        agent.who.cta = cta;
        agent.values = values;
        agent.random.seed(agents_.size() * 0x9E3779B97F4A7C15 >> 33);
      }
    }
  }

  /// Starts a CTA, with new barriers, on the items of list `source` from `first_item` on.
  void launch(int cta, int source, int first_item, Real when) {
    ctas_[cta] = {fresh_rings_, source, first_item,
                  persistent_ ? static_cast<int>(assignment_[cta].size()) : 1};
    for (int id = cta * agents_per_cta_; id < (cta + 1) * agents_per_cta_; ++id) {
      Agent& agent = agents_[id];
      advance(agent, when, State::Epilogue);
      advance(agent, when + clock_.ns(prologue_cycles(rates_, cluster_size_)), State::Issuing);
      agent.next = 0;
      agent.cursors.assign(pipeline_.channels.size(), {});
      agent.in_flight = {};
      enter_cta(agent.values, rank_of(cta, cluster_), ctas_[cta].item_count);
      run_.sms[seats_[cta].sm].enter(plain(agent.now));
      agenda_.add(id, plain(agent.now));
    }
  }

  /// Once a whole cluster has ended, the next takes its place.
  void end(const Agent& agent) {
    const Real drained =
        agent.now + memory_.store_backlog(agent.who.cta, agent.now) + clock_.ns(rates_.thread_latency_cycles);
    double& sm_end = run_.sms[seats_[agent.who.cta].sm].end;
    sm_end = std::max(sm_end, plain(drained));
    run_.end_ns = std::max(run_.end_ns, drained);
    const int first = agent.who.cta - agent.who.cta % cluster_size_;
    Cta& head = ctas_[first];
    head.end_ns = std::max(head.end_ns, agent.now);
    if (++head.ended < agents_per_cta_ * cluster_size_) return;
    run_.cluster_ends[first / cluster_size_] = plain(head.end_ns);
    const int source = later_ctas_ % static_cast<int>(ctas_.size());
    const int item = 1 + later_ctas_ / static_cast<int>(ctas_.size());
    if (persistent_ || item >= std::ssize(assignment_[source])) return;
    later_ctas_ += cluster_size_;
    const Real when = head.end_ns + clock_.ns(prologue_cycles(rates_, cluster_size_));
    for (int rank = 0; rank < cluster_size_; ++rank) launch(first + rank, source + rank, item, when);
  }

  [[nodiscard]] int id_of(const Agent& agent) const { return static_cast<int>(&agent - agents_.data()); }

  Sm& sm_of(const Agent& agent) { return sms_[seats_[agent.who.cta].sm]; }

  /// Shared units serve in order of arrival, so an agent may use one only when no other is earlier.
  bool must_yield(const Agent& agent) {
    if (woken_.empty() && !agenda_.has_one_before(plain(agent.now))) return false;
    agenda_.add(id_of(agent), plain(agent.now));
    return true;
  }

  void advance(Agent& agent, Real until, State state) {
    if (until <= agent.now) return;
    if (listener_ != nullptr) [[unlikely]]
      listener_->on_span({agent.who, state, plain(agent.now), plain(until),
                          (*agent.program)[std::max(0, agent.next - 1)].line});
    agent.ns_in[static_cast<int>(state)] += plain(until) - plain(agent.now);
    agent.now = until;
  }
  /// Nothing is lost while the tensor core still has work, so that time is charged to it.
  void hide_behind_mmas(Agent& agent, Real until) {
    const Completion& mmas = sm_of(agent).last_mma;
    advance(agent, std::min(mmas.time, until), mmas.cause);
  }
  void spend(Agent& agent, Real cycles) {
    const Real until = agent.now + clock_.ns(cycles);
    if (!agent.in_flight[static_cast<int>(Unit::Tensor)].operations.empty()) hide_behind_mmas(agent, until);
    advance(agent, until, agent.past_main_loop ? State::Epilogue : State::Issuing);
  }

  const Pipeline& pipeline_;
  const RealMachine& machine_;
  const RealRates& rates_;
  const Assignment& assignment_;
  Listener* listener_;
  ClusterShape cluster_;
  int cluster_size_;
  bool persistent_;
  std::vector<Ring> fresh_rings_;
  std::vector<Seat> seats_;
  Clock clock_;
  Memory memory_;
  std::vector<Cta> ctas_;
  std::vector<Sm> sms_;
  int agents_per_cta_ = 0;
  /// Launched after the first wave.
  int later_ctas_ = 0;
  const RolePrograms& programs_;
  std::deque<std::vector<int>> load_groups_;
  std::vector<Agent> agents_;
  Agenda agenda_{1};
  std::vector<int> woken_;
  Run run_;
};

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
