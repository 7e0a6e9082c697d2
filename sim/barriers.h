#pragma once

#include "sim/grid.h"
#include "sim/protocol/protocol.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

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
    return use_of(agent.who.cta, channel, agent.cursors[channel].written());
  }
  Barrier& barrier_of(const SlotUse& use, Side side) {
    return ctas_[use.cta].rings[use.channel].slots[use.slot][static_cast<int>(side)];
  }

  void signal(const SlotUse& use, Side side, const Completion& when, Int arrivals, double bytes) {
    Barrier& barrier = barrier_of(use, side);
    if (when.time >= barrier.latest.time) barrier.latest = when;
    barrier.pending -= arrivals;
    barrier.bytes += bytes;
    if (barrier.pending != 0 || barrier.bytes != 0) return;
    ++barrier.phase;
    barrier.pending = barrier.expected;
    barrier.completed = barrier.latest;
    if (listener_ != nullptr) [[unlikely]]
      listener_->on_slot(use, side == Side::Full ? SlotEvent::Filled : SlotEvent::Released,
                         plain(barrier.completed.time));
    for (const int waiter : barrier.waiters) woken_.push_back(waiter);
    barrier.waiters.clear();
  }

  bool enter(Agent& agent, ChannelId channel, Side side, bool again = false) {
    Cursor& cursor = agent.cursors[channel];
    const SlotUse use = use_of(agent.who.cta, channel, cursor.awaited(side, again));
    const Int lap = ctas_[use.cta].rings[channel].lap_of(use.sequence);
    Barrier& barrier = barrier_of(use, side);
    if (blocks(barrier.phase, side, lap)) {
      barrier.waiters.push_back(id_of(agent));
      return false;
    }
    cursor.pass(side, again);
    if (const Real blocked = barrier.completed.time - agent.now; blocked > 0) {
      // A warp that has only just begun to wait is not yet asleep.
      const Real woken =
          barrier.completed.time + std::min<Real>(plain(blocked), clock_.ns(rates_.wake_cycles));
      if (side == Side::Full) hide_behind_mmas(agent, woken);
      advance(agent, woken, barrier.completed.cause);
    }
    spend(agent, rates_.barrier_cycles);
    if (listener_ != nullptr && side == Side::Empty) [[unlikely]]
      listener_->on_slot(use, SlotEvent::Acquired, plain(agent.now));
    return true;
  }

  /// Only the protocol check, which runs the real loops, may blame the pipeline.
  void report_deadlock() const {
    for (const Agent& agent : agents_) {
      if (agent.next == std::ssize(*agent.program)) continue;
      require_sound(pipeline_, agent.values);
      throw Stalled("the simulation of a sound pipeline stalled" +
                    pipeline_.place((*agent.program)[agent.next].line));
    }
  }
};

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
