#include "sim/order.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace wsmodel::sim {

void join(VectorClock& into, const VectorClock& other) {
  for (std::size_t i = 0; i < other.size(); ++i) into[i] = std::max(into[i], other[i]);
}

void PhaseHistory::signal(const VectorClock& clock, bool asynchronous) {
  join(signalled_, clock);
  asynchronous_ |= asynchronous;
}

void PhaseHistory::complete() {
  Ending& ending = endings_[completed_++ & 1];
  ending.signalled = signalled_;
  ending.asynchronous = std::exchange(asynchronous_, false);
}

void PhaseHistory::pass(int agent, VectorClock& clock) {
  if (completed_ == 0) return;
  join(clock, endings_[(completed_ - 1) & 1].signalled);
  seen_[agent].push_back({completed_, clock[agent]});
}

bool PhaseHistory::is_known_over(Int phase, const VectorClock& clock) const {
  if (phase < 0) return true;
  if (phase >= completed_) return false;
  for (std::size_t agent = 0; agent < seen_.size(); ++agent) {
    for (auto sight = seen_[agent].rbegin(); sight != seen_[agent].rend() && sight->completed > phase;
         ++sight) {
      if (sight->epoch <= clock[agent]) return true;
    }
  }
  // A phase with nothing left to land is over with its last signal.
  const Ending& ending = endings_[phase & 1];
  return phase + 2 >= completed_ && !ending.asynchronous &&
         std::equal(ending.signalled.begin(), ending.signalled.end(), clock.begin(), std::less_equal());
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

bool Order::is_over(const Action& action, const VectorClock& by) const {
  if (action.until == Until::Now) return action.ticket <= by[action.agent];
  const std::vector<Int>& endings = agents_[action.agent].endings[static_cast<int>(action.until)];
  if (action.ticket < std::ssize(endings) && endings[action.ticket] <= by[action.agent]) return true;
  return action.lands_on != nullptr && action.lands_on->is_known_over(action.phase, by);
}

}  // namespace wsmodel::sim
