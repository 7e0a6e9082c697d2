// Rings that lie over each other in shared memory. A write to one needs all of the other to be dead.

#include <fmt/format.h>

#include "sim/protocol/checker.h"
#include "wsmodel/error.h"

namespace wsmodel::sim {

void Checker::evict_channel(Actor actor, int cta, ChannelId channel, const std::string& written) {
  std::vector<Slot>& slots = slots_[cta - who_.front().cta][channel];
  for (int index = 0; index < std::ssize(slots); ++index) {
    Slot& slot = slots[index];
    const auto fail = [&](const Action& action, const char* verb) {
      race(actor, fmt::format("writes {}, which lies over", written), {cta, channel, index, 0},
           fmt::format("while {} may still {} it{}", name(action), verb, unsynced(action)));
    };
    for (const std::vector<Action>* reads : {&slot.earlier_reads, &slot.reads}) {
      for (const Action& read : *reads) {
        if (!is_ordered(read, actor, false)) fail(read, "read");
      }
    }
    for (const Write& write : slot.writes) {
      if (!is_over(write, slot, order_.clock(actor.agent))) fail(write.action, "write");
    }
    if (!slot.writes.empty()) slot.evicter = actor;
  }
}

void Checker::evict_staging(Actor actor, const SlotUse& use, StagingId staging) {
  for (std::size_t agent = 0; agent < who_.size(); ++agent) {
    if (who_[agent].cta != use.cta) continue;
    const StagingRing& ring = agents_[agent].stagings[staging];
    const auto fail = [&](int line) {
      race(actor, "writes", use,
           fmt::format("while {} may still need {}, which lies over it",
                       name(Actor{static_cast<int>(agent), line}), pipeline_.stagings[staging].name));
    };
    if (ring.awaits_store) fail(ring.line);
    for (const std::optional<Action>& store : ring.stores) {
      if (store && !order_.is_over(*store, order_.clock(actor.agent))) fail(store->line);
    }
  }
}

void Checker::evict_others(Actor actor, const SlotUse& use) {
  if (!outline_.is_reused[use.channel]) return;
  const Channel& own = pipeline_.channels[use.channel];
  for (ChannelId other = 0; other < std::ssize(pipeline_.channels); ++other) {
    if (own.over == other || pipeline_.channels[other].over == use.channel)
      evict_channel(actor, use.cta, other, own.name);
  }
  for (StagingId staging = 0; staging < std::ssize(pipeline_.stagings); ++staging) {
    if (pipeline_.stagings[staging].over == use.channel) evict_staging(actor, use, staging);
  }
}

}  // namespace wsmodel::sim
