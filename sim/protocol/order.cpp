#include "sim/protocol/order.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace wsmodel::sim {

void join(std::span<Int> into, ClockView other) {
  for (std::size_t i = 0; i < other.size(); ++i) into[i] = std::max(into[i], other[i]);
}

void PhaseHistory::signal(int agent, ClockView clock, bool asynchronous) {
  join(row(Signalled), clock);
  row(OpenSignals)[agent] = clock[agent];
  is_open_asynchronous_ |= asynchronous;
}

void PhaseHistory::complete() {
  const Int parity = completed_++ & 1;
  std::ranges::copy(row(Signalled), row(Released).begin());
  std::ranges::copy(row(OpenSignals), row(Signals + parity).begin());
  std::ranges::fill(row(OpenSignals), 0);
  std::ranges::fill(row(Sights + parity), 0);
  was_asynchronous_[parity] = std::exchange(is_open_asynchronous_, false);
}

void PhaseHistory::pass(int agent, VectorClock& clock) {
  join(clock, row(Released));
  Int& sight = row(Sights + ((completed_ - 1) & 1))[agent];
  if (sight == 0) sight = clock[agent];
}

bool PhaseHistory::is_known_over(Int phase, ClockView clock) const {
  for (Int later = std::max(phase, completed_ - 2); later < completed_; ++later) {
    const ClockView sights = row(Sights + (later & 1));
    for (std::size_t agent = 0; agent < agents_; ++agent) {
      if (sights[agent] != 0 && sights[agent] <= clock[agent]) return true;
    }
    // A phase with nothing left to land is over with its last signal.
    if (!was_asynchronous_[later & 1] &&
        std::ranges::equal(row(Signals + (later & 1)), clock, std::less_equal()))
      return true;
  }
  return false;
}

void PhaseHistory::add_to(Fingerprint& print, ClockView waiters_know) const {
  const auto add_events = [&](Int index, bool is_asynchronous = false) {
    for (int agent = 0; !is_asynchronous && agent < static_cast<int>(agents_); ++agent) {
      if (row(index)[agent] > print.common()[agent]) print.add_event(agent, row(index)[agent]);
    }
    print.add(is_asynchronous ? -2 : -1);
  };
  print.add_clock(row(Signalled), waiters_know);
  print.add_clock(row(Released), waiters_know);
  add_events(OpenSignals, is_open_asynchronous_);
  for (const Int phase : {completed_ - 1, completed_ - 2}) {
    const bool is_known_to_all = is_known_over(phase, print.common());
    print.add_flag(is_known_to_all);
    if (is_known_to_all) return;
    add_events(Sights + (phase & 1));
    add_events(Signals + (phase & 1), was_asynchronous_[phase & 1]);
  }
}

Order::Order(std::size_t agents) : agents_(agents, {VectorClock(agents), {}}) {
  for (std::size_t i = 0; i < agents; ++i) agents_[i].clock[i] = 1;
}

Action Order::begin(int agent, int line, Until until, std::optional<Int> ticket) const {
  const Agent& own = agents_[agent];
  const Int next = until == Until::Now ? own.clock[agent] : std::ssize(own.endings[static_cast<int>(until)]);
  return {agent, line, until, ticket.value_or(next)};
}

void Order::end(int agent, Until until, std::optional<Int> count) {
  std::vector<Int>& endings = agents_[agent].endings[static_cast<int>(until)];
  endings.resize(std::max(std::ssize(endings), count.value_or(std::ssize(endings) + 1)), clock(agent)[agent]);
}

std::optional<Int> Order::ending(const Action& action) const {
  if (action.until == Until::Now) return action.ticket;
  const std::vector<Int>& endings = agents_[action.agent].endings[static_cast<int>(action.until)];
  return action.ticket < std::ssize(endings) ? std::optional(endings[action.ticket]) : std::nullopt;
}

bool Order::is_over(const Action& action, ClockView by) const {
  const std::optional<Int> epoch = ending(action);
  return epoch && *epoch <= by[action.agent];
}

Int Order::size() const {
  Int size = 0;
  for (const Agent& agent : agents_) {
    for (const std::vector<Int>& endings : agent.endings) size += std::ssize(endings);
  }
  return size;
}

}  // namespace wsmodel::sim
