// Says why a cluster's run has stopped: as a cycle of waits, or as a chain that ends where no signal can
// come.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/protocol/cluster_run.h"

namespace wsmodel::sim {

ClusterRun::Awaited ClusterRun::awaited_by(const Agent& agent) const {
  const Instruction& instruction = agent.program()[agent.next];
  const auto* get = std::get_if<Get>(&instruction);
  const ChannelId channel = get != nullptr ? get->channel : std::get<Acquire>(instruction).channel;
  const Side side = get != nullptr ? Side::Full : Side::Empty;
  return {use_of(agent, channel, agent.cursors[channel].awaited(side, get != nullptr && get->acquired)),
          side};
}

/// The first that is blocked, and that no later wave can set going.
const ClusterRun::Agent* ClusterRun::find_stuck() const {
  std::vector<const Agent*> blocked;
  std::vector<const Agent*> going;
  for (const Agent& agent : agents_) {
    if (!agent.has_ended()) (agent.is_idle() ? going : blocked).push_back(&agent);
  }
  for (std::size_t i = 0; i < going.size(); ++i) {
    const auto woken = std::stable_partition(blocked.begin(), blocked.end(), [&](const Agent* agent) {
      const Awaited awaited = awaited_by(*agent);
      return !going[i]->outline->channels[awaited.use.channel].signals[static_cast<int>(awaited.side)];
    });
    going.insert(going.end(), woken, blocked.end());
    blocked.erase(woken, blocked.end());
  }
  return blocked.empty() ? nullptr : blocked.front();
}

/// Whether it has an instruction that signals the barrier's side of the channel.
bool ClusterRun::may_signal(const Agent& agent, const Awaited& awaited) const {
  const ChannelId channel = awaited.use.channel;
  const Peers peers = peers_of(agent, channel);
  if (peers.first != Peers::around(awaited.use.cta, peers.count, peers.stride).first) return false;
  return std::any_of(agent.program().begin(), agent.program().end(), [&](const Instruction& instruction) {
    return instruction.visit([&]<class Kind>(const Kind& kind) {
      if constexpr (std::is_same_v<Kind, Consumed>) {
        return awaited.side == Side::Empty && kind.channel == channel;
      } else if constexpr (std::is_same_v<Kind, Put> || std::is_same_v<Kind, PutLanes>) {
        return awaited.side == Side::Full && kind.channel == channel && agent.who.cta == awaited.use.cta;
      } else if constexpr (std::is_same_v<Kind, Load> || std::is_same_v<Kind, Scatter>) {
        return awaited.side == Side::Full && kind.channel == channel;
      } else {
        return false;
      }
    });
  });
}

/// Those whose signals the waiter lacks: first those that still run, and the waiter itself last of them.
std::vector<const ClusterRun::Agent*> ClusterRun::owing(const Agent& waiter) {
  const Awaited awaited = awaited_by(waiter);
  const Barrier& barrier = barrier_of(awaited.use, awaited.side);
  std::vector<const Agent*> debtors;
  for (const Agent& agent : agents_) {
    const bool has_arrived = std::any_of(barrier.arrived.begin(), barrier.arrived.end(),
                                         [&](const Actor& actor) { return &agents_[actor.agent] == &agent; });
    // A peer's load can be missing only while it has not passed the slot.
    const bool is_behind = agent.cursors[awaited.use.channel].written() < awaited.use.sequence;
    if (may_signal(agent, awaited) && (barrier.pending > 0 ? !has_arrived : is_behind && &agent != &waiter))
      debtors.push_back(&agent);
  }
  const auto rank = [&](const Agent* agent) {
    return std::tuple(agent->has_ended(), agent == &waiter, agent->who.cta != waiter.who.cta);
  };
  std::stable_sort(debtors.begin(), debtors.end(),
                   [&](const Agent* a, const Agent* b) { return rank(a) < rank(b); });
  return debtors;
}

std::string ClusterRun::wait_of(const Agent& agent) const {
  const auto [use, side] = awaited_by(agent);
  const Channel& channel = pipeline_.channels[use.channel];
  const std::string who = describe(pipeline_, agent.who) + pipeline_.place(agent.program()[agent.next].line);
  if (channel.use == Channel::Use::Turns)
    return fmt::format("{} waits for its turn of {} to be passed on", who, channel.name);
  if (channel.use == Channel::Use::Meeting)
    return fmt::format("{} waits for {} to be reached", who, channel.name);
  return fmt::format("{} waits for slot {} of {} to be {}", who, use.slot, channel.name,
                     side == Side::Full ? "filled" : "released");
}

std::string ClusterRun::dead_end(const Agent& agent, const std::vector<const Agent*>& debtors) {
  const Awaited awaited = awaited_by(agent);
  const Barrier& barrier = barrier_of(awaited.use, awaited.side);
  if (barrier.pending == 0 && !barrier.arrived.empty()) {
    return fmt::format(", but its put{} expects {} B {} than are loaded",
                       pipeline_.place(barrier.arrived.back().line), std::abs(barrier.bytes),
                       barrier.bytes > 0 ? "more" : "fewer");
  }
  if (!debtors.empty())
    return fmt::format(" by {}, which has ended", describe(pipeline_, debtors.front()->who));
  if (barrier.arrived.empty()) return fmt::format(", but no role has a step that does so");
  return fmt::format(", but that takes {} signals, and only {} can come", barrier.expected,
                     barrier.arrived.size());
}

std::string ClusterRun::describe_deadlock(const Agent& stuck) {
  std::vector<const Agent*> chain = {&stuck};
  std::vector<std::string> links;
  for (;;) {
    const Agent& waiter = *chain.back();
    const std::vector<const Agent*> debtors = owing(waiter);
    if (debtors.empty() || debtors.front()->has_ended()) {
      links.push_back(wait_of(waiter) + dead_end(waiter, debtors));
      break;
    }
    links.push_back(wait_of(waiter) + " by " + describe(pipeline_, debtors.front()->who));
    if (const auto start = std::find(chain.begin(), chain.end(), debtors.front()); start != chain.end()) {
      links.erase(links.begin(), links.begin() + (start - chain.begin()));
      break;
    }
    chain.push_back(debtors.front());
  }
  return fmt::format("deadlock: {}", fmt::join(links, "; "));
}

}  // namespace wsmodel::sim
