#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/grid.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {

/// A grid whose agents signal mbarriers, and block on them.
class BarrierGrid : public Grid {
 public:
  using Grid::Grid;

 protected:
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
    if (const double blocked = barrier.completed.time - agent.now; blocked > 0) {
      // A warp that has only just begun to wait is not yet asleep.
      const double woken = barrier.completed.time + std::min(blocked, clock_.ns(rates_.wake_cycles));
      if (side == Side::Full) hide_behind_mmas(agent, woken);
      advance(agent, woken, barrier.completed.cause);
    }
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
};

}  // namespace wsmodel::sim
