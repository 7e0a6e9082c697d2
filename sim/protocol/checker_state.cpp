// Compares a checker's states, and moves one along its rings.

#include <algorithm>
#include <numeric>

#include "sim/protocol/checker.h"

namespace wsmodel::sim {

/// What all of them know.
VectorClock Checker::known_to(const std::vector<int>& agents) const {
  VectorClock known(who_.size(), std::numeric_limits<Int>::max());
  for (const int agent : agents) {
    const VectorClock& clock = order_.clock(agent);
    for (std::size_t other = 0; other < clock.size(); ++other)
      known[other] = std::min(known[other], clock[other]);
  }
  return known;
}

void Checker::add_action(Fingerprint& print, const Action& action) const {
  print.add(action.line);
  print.add(static_cast<Int>(action.until));
  if (const std::optional<Int> epoch = order_.ending(action)) return print.add_event(action.agent, *epoch);
  // A wait ends all but the latest few.
  const auto& issued = agents_[action.agent].issued;
  print.add(-1 - action.agent);
  if (action.until == Until::Mmas) print.add(issued[static_cast<int>(Unit::Tensor)] - action.ticket);
  if (action.until == Until::Stores) print.add(issued[static_cast<int>(Unit::Store)] - action.ticket);
}

void Checker::add_agent(Fingerprint& print, int agent) const {
  const AgentState& state = agents_[agent];
  const auto add_if_any = [&](const std::optional<Action>& action) {
    print.add_flag(action.has_value());
    if (action) add_action(print, *action);
  };
  print.add_clock(order_.clock(agent), print.common());
  print.add_flag(state.copying);
  for (const bool fenced : state.fenced) print.add_flag(fenced);
  // Further MMAs may join the latest group.
  const Int groups = state.issued[static_cast<int>(Unit::Tensor)];
  add_if_any(groups > 0 ? std::optional(Action{agent, 0, Until::Mmas, groups - 1}) : std::nullopt);
  state.tiles.add_to(print, groups);
  print.add_flag(state.last_store && !order_.ending(*state.last_store));
  for (const StagingRing& ring : state.stagings) {
    const bool is_reused = pipeline_.stagings[&ring - state.stagings.data()].over.has_value();
    print.add(static_cast<Int>(ring.state));
    print.add_flag(is_reused && ring.awaits_store);
    for (std::size_t i = 0; i < ring.stores.size(); ++i) {
      const std::optional<Action>& store = ring.stores[(ring.current + i) % ring.stores.size()];
      if (is_reused) add_if_any(store && !order_.is_over(*store, print.common()) ? store : std::nullopt);
      const bool is_done = !store || store->ticket < state.stores_known_done;
      print.add(is_done ? 0
                : store->ticket < state.stores_waited
                    ? -1
                    : state.issued[static_cast<int>(Unit::Store)] - store->ticket);
    }
  }
  for (const auto& [rank, signal] : state.signals) {
    print.add(rank);
    add_action(print, signal);
  }
  print.add(-1);
}

void Checker::add_barrier(Fingerprint& print, const Barrier& barrier, ClockView waiters_know) const {
  barrier.phases.add_to(print, waiters_know);
  for (const Action& pass : barrier.passes) {
    if (!order_.is_over(pass, barrier.phases.signalled()) && !order_.is_over(pass, print.common()))
      add_action(print, pass);
  }
  print.add(-1);
}

void Checker::add_content(Fingerprint& print, const Slot& slot, const std::vector<int>& readers) const {
  for (const Write& write : slot.writes) {
    const auto may_read = [&](int reader) {
      const VectorClock& clock = order_.clock(reader);
      return is_over(write, slot, clock) && (!write.unfenced || order_.is_over(*write.unfenced, clock));
    };
    if (!readers.empty() && std::all_of(readers.begin(), readers.end(), may_read)) continue;
    add_action(print, write.action);
    print.add(write.landing_phase ? slot.fills().completed() - *write.landing_phase : -1);
    print.add_flag(write.unfenced.has_value());
    if (write.unfenced) add_action(print, *write.unfenced);
  }
  for (const std::vector<Action>* reads : {&slot.reads, &slot.earlier_reads}) {
    print.add(-1);
    for (const Action& read : *reads) {
      if (!order_.is_over(read, print.common())) add_action(print, read);
    }
  }
  print.add(-1);
}

Fingerprint Checker::fingerprint(const std::vector<Int>& origins) const {
  std::vector<int> agents(who_.size());
  std::iota(agents.begin(), agents.end(), 0);
  Fingerprint print(known_to(agents));
  print.add_flag(ambiguity_.has_value());
  for (const int agent : agents) add_agent(print, agent);
  for (int rank = 0; rank < std::ssize(slots_); ++rank) {
    for (std::size_t channel = 0; channel < outline_.rings.size(); ++channel) {
      const std::vector<Slot>& slots = slots_[rank][channel];
      const Int origin = origins[outline_.ring_index(rank, channel)];
      std::vector<int> readers;
      std::array<std::vector<int>, 2> waiters;
      for (std::size_t member = 0; member < outline_.roles.size(); ++member) {
        const ChannelRole& use = outline_.roles[member].channels[channel];
        const int agent = agents[rank * outline_.roles.size() + member];
        if (use.reads) readers.push_back(agent);
        for (const int side : {0, 1}) {
          if (use.waits[side]) waiters[side].push_back(agent);
        }
      }
      // Any agent may write another ring over it.
      if (outline_.is_reused[channel]) readers = agents;
      const std::array waiters_know = {known_to(waiters[0]), known_to(waiters[1])};
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const Slot& slot = slots[(origin + i) % slots.size()];
        print.add(slot.sequence ? *slot.sequence - origin : std::numeric_limits<Int>::min());
        for (const int side : {0, 1}) add_barrier(print, slot.barriers[side], waiters_know[side]);
        if (outline_.is_reused[channel]) print.add(slot.evicter ? 2 : slot.writes.empty() ? 0 : 1);
        add_content(print, slot, readers);
      }
    }
  }
  return print;
}

void Checker::shift(int rank, ChannelId channel, Int slots) {
  rotate_ring(slots_[rank][channel], slots);
  for (Slot& slot : slots_[rank][channel]) {
    if (slot.sequence) *slot.sequence += slots;
  }
}

void Checker::renumber_ctas(int by) {
  for (Who& who : who_) who.cta += by;
}

}  // namespace wsmodel::sim
