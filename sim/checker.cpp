#include "sim/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "wsmodel/error.h"

namespace wsmodel::sim {
namespace {

void join(std::vector<Int>& into, const std::vector<Int>& other) {
  for (std::size_t i = 0; i < into.size(); ++i) into[i] = std::max(into[i], other[i]);
}

}  // namespace

std::string describe(const Pipeline& pipeline, const Who& who) {
  return fmt::format("{} {} of CTA {}", pipeline.roles[who.role].name, who.copy, who.cta);
}

Checker::Checker(const Pipeline& pipeline, const Values& values, std::vector<Who> agents)
    : pipeline_(pipeline), who_(std::move(agents)), agents_(who_.size()) {
  const VectorClock zero(who_.size());
  for (std::size_t i = 0; i < agents_.size(); ++i) {
    agents_[i].clock = zero;
    agents_[i].clock[i] = 1;
    for (const Staging& staging : pipeline.stagings) {
      agents_[i].stagings.push_back({std::vector<Int>(staging.depth.evaluate(values))});
    }
  }
  Slot fresh;
  fresh.barriers.fill({zero, zero});
  fresh.phases_seen = zero;
  slots_.resize(who_.back().cta - who_.front().cta + 1);
  for (auto& channels : slots_) {
    for (const Channel& channel : pipeline.channels)
      channels.emplace_back(channel.depth.evaluate(values), fresh);
  }
}

Checker::Slot& Checker::slot_of(const SlotUse& use) {
  return slots_[use.cta - who_.front().cta][use.channel][use.slot];
}

std::string Checker::name(int agent) const { return describe(pipeline_, who_[agent]); }

void Checker::race(int agent, const char* verb, const SlotUse& use, const std::string& why) const {
  throw CheckFailed(fmt::format("race: {} {} slot {} of {} in CTA {} {}", name(agent), verb, use.slot,
                                pipeline_.channels[use.channel].name, use.cta, why));
}

void Checker::Slot::begin_content(Int new_sequence) {
  if (sequence == new_sequence) return;
  sequence = new_sequence;
  earlier_reads = std::exchange(reads, {});
  writes.clear();
  copied = false;
}

void Checker::arrive(int agent, const SlotUse& use, Side side) {
  AgentState& state = agents_[agent];
  // One thread signals for its warpgroup. The answer could turn the phase over before another warp sees it.
  if (state.straggling.contains(use.channel))
    race(agent, "signals", use, "before a sync or a wait for MMAs shows that all its warps have passed");
  // A tile wholly beyond the edge is put with nothing loaded.
  if (side == Side::Full) slot_of(use).begin_content(use.sequence);
  join(slot_of(use).barriers[static_cast<int>(side)].arriving, state.clock);
  state.signalled[use.cta] = state.clock[agent]++;
}

void Checker::complete_phase(const SlotUse& use, Side side) {
  Barrier& barrier = slot_of(use).barriers[static_cast<int>(side)];
  barrier.completed = barrier.arriving;
  ++barrier.phases;
}

void Checker::pass(int agent, const SlotUse& use, Side side) {
  Slot& slot = slot_of(use);
  const Barrier& barrier = slot.barriers[static_cast<int>(side)];
  join(agents_[agent].clock, barrier.completed);
  if (pipeline_.roles[who_[agent].role].warps > 1) agents_[agent].straggling.insert(use.channel);
  if (side != Side::Full) return;
  slot.phases_seen[agent] = barrier.phases;
  agents_[agent].fenced = false;
}

void Checker::write(int agent, const SlotUse& use, bool asynchronous) {
  Slot& slot = slot_of(use);
  const VectorClock& clock = agents_[agent].clock;
  slot.begin_content(use.sequence);
  for (const std::vector<Access>* reads : {&slot.earlier_reads, &slot.reads}) {
    for (const Access& read : *reads) {
      const std::vector<Int>& waited = agents_[read.agent].mma_epochs;
      const bool unfinished = read.pending && *read.pending >= std::ssize(waited);
      if (unfinished || (read.pending ? waited[*read.pending] : read.epoch) > clock[read.agent]) {
        race(agent, "overwrites", use, "while " + name(read.agent) + " may still read it");
      }
    }
  }
  const Int phase = slot.barriers[static_cast<int>(Side::Full)].phases;
  slot.writes.push_back({agent, clock[agent], asynchronous ? std::optional(phase) : std::nullopt});
}

void Checker::copy(int agent, const SlotUse& use) {
  write(agent, use, true);
  slot_of(use).copied = agents_[agent].copying = true;
}

void Checker::put_lanes(int agent, const SlotUse& use, bool on_landing) {
  if (agents_[agent].copying && !on_landing) race(agent, "publishes", use, "before its copies have landed");
}

void Checker::read(int agent, const SlotUse& use, std::optional<Int> ticket) {
  Slot& slot = slot_of(use);
  const VectorClock& clock = agents_[agent].clock;
  if (slot.sequence > use.sequence) race(agent, "reads", use, "after it is overwritten");
  if (slot.sequence < use.sequence) race(agent, "reads", use, "before it is filled");
  for (const Access& write : slot.writes) {
    const bool ordered =
        write.pending ? slot.phases_seen[agent] > *write.pending : write.epoch <= clock[write.agent];
    if (!ordered) race(agent, "reads", use, "while " + name(write.agent) + " may still write it");
  }
  if (ticket && slot.copied && !agents_[agent].fenced)
    race(agent, "reads", use, "by wgmma, with no proxy fence after cp.async wrote it");
  slot.reads.push_back({agent, clock[agent], ticket});
}

void Checker::retire(int agent, Unit unit, Int count) {
  AgentState& state = agents_[agent];
  if (unit == Unit::Tensor) state.straggling.clear();
  if (unit == Unit::Load) state.copying = false;
  if (unit == Unit::Store) state.stores_waited = std::max(state.stores_waited, count);
  if (unit == Unit::Tensor && count > std::ssize(state.mma_epochs))
    state.mma_epochs.resize(count, state.clock[agent]);
}

void Checker::stage(int agent, StagingId staging) {
  AgentState& state = agents_[agent];
  StagingRing& ring = state.stagings[staging];
  ring.current = (ring.current + 1) % ring.free_after.size();
  if (ring.free_after[ring.current] > state.stores_known_done) {
    throw CheckFailed(fmt::format("race: {} overwrites a slot of {} while a store may still read it",
                                  name(agent), pipeline_.stagings[staging].name));
  }
  state.staged = Staged::Written;
}

void Checker::fence(int agent) {
  agents_[agent].fenced = true;
  if (agents_[agent].staged == Staged::Written) agents_[agent].staged = Staged::Fenced;
}

void Checker::sync(int agent) {
  AgentState& state = agents_[agent];
  if (state.staged == Staged::Fenced) state.staged = Staged::Visible;
  state.stores_known_done = state.stores_waited;
  state.straggling.clear();
}

void Checker::store(int agent, StagingId staging) {
  AgentState& state = agents_[agent];
  if (state.staged != Staged::Visible) {
    throw CheckFailed(fmt::format("race: {} stores from {} without a fence and then a sync after writing it",
                                  name(agent), pipeline_.stagings[staging].name));
  }
  StagingRing& ring = state.stagings[staging];
  ring.free_after[ring.current] = ++state.stores;
}

void Checker::finish() const {
  std::map<int, VectorClock> at_exit;
  for (std::size_t i = 0; i < agents_.size(); ++i) {
    join(at_exit.try_emplace(who_[i].cta, agents_[i].clock).first->second, agents_[i].clock);
  }
  for (int agent = 0; agent < std::ssize(agents_); ++agent) {
    const AgentState& state = agents_[agent];
    if (state.copying) throw CheckFailed(fmt::format("race: {} exits with copies in flight", name(agent)));
    if (state.stores_waited < state.stores) {
      throw CheckFailed(
          fmt::format("race: {} exits while a store may still read its shared memory", name(agent)));
    }
    for (const auto& [cta, epoch] : state.signalled) {
      if (at_exit.at(cta)[agent] >= epoch) continue;
      throw CheckFailed(fmt::format("race: CTA {} may exit while {} can still signal it", cta, name(agent)));
    }
  }
}

}  // namespace wsmodel::sim
