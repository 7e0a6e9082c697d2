#include "sim/protocol/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "wsmodel/error.h"

namespace wsmodel::sim {
namespace {

/// Keeps the last action of each step, which is the last to end.
void add_latest(std::vector<Action>& actions, const Action& action) {
  const auto like = std::find_if(actions.begin(), actions.end(),
                                 [&](const Action& other) { return other.is_like(action); });
  like == actions.end() ? actions.emplace_back(action) : * like = action;
}

}  // namespace

std::string describe(const Pipeline& pipeline, const Who& who) {
  return fmt::format("{} {} of CTA {}", pipeline.roles[who.role].name, who.instance, who.cta);
}

Checker::Checker(const Outline& outline, std::vector<Who> agents)
    : outline_(outline), pipeline_(outline.pipeline), who_(std::move(agents)), order_(who_.size()) {
  const Values& values = outline.values;
  for (const Who& who : who_) {
    const Role& role = pipeline_.roles[who.role];
    const bool is_one_warp = role.warps.evaluate(values) == 1;
    AgentState& state =
        agents_.emplace_back(AgentState{is_one_warp, !is_one_warp && !role.each_warp_signals});
    state.fenced.resize(pipeline_.channels.size());
    for (const Staging& staging : pipeline_.stagings)
      state.stagings.push_back({std::vector<std::optional<Action>>(staging.depth.evaluate(values))});
  }
  const Barrier barrier = {PhaseHistory(who_.size())};
  slots_.resize(who_.back().cta - who_.front().cta + 1);
  for (auto& channels : slots_) {
    for (const RingShape& ring : outline.rings) channels.emplace_back(ring.depth, Slot{{barrier, barrier}});
  }
}

std::string Checker::name(const SlotUse& use) const {
  return fmt::format("slot {} of {} in CTA {}", use.slot, pipeline_.channels[use.channel].name, use.cta);
}

std::string Checker::unsynced(const Action& action) {
  return action.until == Until::Sync
             ? ", as one thread signals for its warps before a sync shows that all are through"
             : "";
}

void Checker::race(Actor actor, std::string_view verb, const SlotUse& use, const std::string& why) const {
  throw CheckFailed(fmt::format("race: {} {} {} {}", name(actor), verb, name(use), why));
}

Action Checker::by_threads(Actor actor, const SlotUse& use) const {
  const bool straggles = agents_[actor.agent].straggles && !pipeline_.channels[use.channel].releasing_threads;
  return order_.begin(actor.agent, actor.line, straggles ? Until::Sync : Until::Now);
}

/// A copy's threads are taken to touch the same part of a slot each time.
bool Checker::is_ordered(const Action& earlier, Actor actor, bool by_threads) const {
  return (by_threads && earlier.agent == actor.agent && earlier.until == Until::Sync) ||
         order_.is_over(earlier, order_.clock(actor.agent));
}

bool Checker::is_over(const Write& write, const Slot& slot, ClockView by) const {
  return order_.is_over(write.action, by) ||
         (write.landing_phase && slot.fills().is_known_over(*write.landing_phase, by));
}

// ---- Barriers ----

void Checker::signal(Actor actor, const SlotUse& use, Side side, bool asynchronous) {
  Barrier& barrier = barrier_of(use, side);
  const VectorClock& clock = order_.clock(actor.agent);
  const Int before = barrier.phases.completed() - 1;
  if (!ambiguity_ && !barrier.phases.is_known_over(before, clock)) {
    ambiguity_ = fmt::format("race: {} signals {} while the phase before may still be open, which {} ends",
                             name(actor), name(use), name(barrier.enders[before & 1]));
  }
  barrier.phases.signal(actor.agent, clock, asynchronous);
  if (use.cta != who_[actor.agent].cta)
    agents_[actor.agent].signals[use.cta - who_.front().cta] =
        order_.begin(actor.agent, actor.line, Until::Now);
}

void Checker::arrive(Actor actor, const SlotUse& use, Side side) {
  // A tile wholly beyond the edge is put with nothing loaded.
  if (side == Side::Full) slot_of(use).begin_content(use.sequence, actor);
  signal(actor, use, side, false);
}

void Checker::arrive_lanes(Actor actor, const SlotUse& use, bool on_landing) {
  Slot& slot = slot_of(use);
  slot.begin_content(use.sequence, actor);
  bool awaits_landing = false;
  for (Write& write : slot.writes) {
    const Action& copy = write.action;
    if (copy.agent != actor.agent || copy.until != Until::Copies ||
        is_over(write, slot, order_.clock(actor.agent)))
      continue;
    if (!on_landing)
      race(actor, "publishes", use, "before its copies have landed" + pipeline_.place(copy.line));
    awaits_landing = true;
    if (!write.landing_phase) write.landing_phase = slot.fills().completed();
  }
  signal(actor, use, Side::Full, awaits_landing);
}

void Checker::complete_phase(Actor actor, const SlotUse& use, Side side) {
  Barrier& barrier = barrier_of(use, side);
  for (const Action& pass : barrier.passes) {
    if (ambiguity_ || order_.is_over(pass, barrier.phases.signalled())) continue;
    ambiguity_ = fmt::format(
        "race: {} may miss the phase of {} that it waits for, because {} can end the next first{}",
        name(pass), name(use), name(actor), unsynced(pass));
  }
  barrier.passes.clear();
  barrier.enders[barrier.phases.completed() & 1] = actor;
  barrier.phases.complete();
}

void Checker::pass(Actor actor, const SlotUse& use, Side side) {
  Barrier& barrier = barrier_of(use, side);
  AgentState& state = agents_[actor.agent];
  VectorClock& clock = order_.clock(actor.agent);
  const Int stale = barrier.phases.completed() - 2;
  if (!ambiguity_ && !barrier.phases.is_known_over(stale, clock)) {
    ambiguity_ = fmt::format(
        "race: {} may take an earlier phase of {} for the one that it waits for, because {} "
        "can be two behind",
        name(actor), name(use), name(barrier.enders[stale & 1]));
  }
  barrier.phases.pass(actor.agent, clock);
  add_latest(barrier.passes, by_threads(actor, use));
  if (side == Side::Full) state.fenced[use.channel] = false;
}

// ---- Slots ----

void Checker::Slot::begin_content(Int new_sequence, Actor actor) {
  if (sequence == new_sequence) return;
  sequence = new_sequence;
  filler = actor;
  evicter.reset();
  earlier_reads.swap(reads);
  reads.clear();
  writes.clear();
}

void Checker::Slot::add(const Write& write) {
  const auto like = std::find_if(writes.begin(), writes.end(), [&](const Write& other) {
    return other.action.is_like(write.action) && other.landing_phase == write.landing_phase &&
           other.unfenced.has_value() == write.unfenced.has_value();
  });
  like == writes.end() ? writes.emplace_back(write) : * like = write;
}

void Checker::overwrite(Actor actor, const SlotUse& use) {
  Slot& slot = slot_of(use);
  slot.begin_content(use.sequence, actor);
  evict_others(actor, use);
  for (const std::vector<Action>* reads : {&slot.earlier_reads, &slot.reads}) {
    for (const Action& read : *reads) {
      if (!is_ordered(read, actor, reads == &slot.reads))
        race(actor, "overwrites", use, "while " + name(read) + " may still read it" + unsynced(read));
    }
  }
}

void Checker::send(Actor actor, const SlotUse& use) {
  overwrite(actor, use);
  Slot& slot = slot_of(use);
  slot.add({{actor.agent, actor.line, Until::Landing}, {}, slot.fills().completed()});
  signal(actor, use, Side::Full, true);
}

void Checker::write(Actor actor, const SlotUse& use, bool by_copy, bool for_threads) {
  overwrite(actor, use);
  slot_of(use).add(
      {by_copy ? order_.begin(actor.agent, actor.line, Until::Copies) : by_threads(actor, use),
       for_threads ? std::nullopt : std::optional(order_.begin(actor.agent, actor.line, Until::Fence))});
  agents_[actor.agent].copying |= by_copy;
  agents_[actor.agent].fenced[use.channel] = false;
}

void Checker::issue(int agent, Unit unit, bool joins) {
  Int& issued = agents_[agent].issued[static_cast<int>(unit)];
  if (!joins || issued == 0) ++issued;
}

void Checker::read(Actor actor, const SlotUse& use, Unit unit) {
  Slot& slot = slot_of(use);
  if (slot.sequence > use.sequence)
    race(actor, "reads", use, "after it is overwritten by " + name(slot.filler));
  if (slot.sequence < use.sequence) race(actor, "reads", use, "before it is filled");
  if (slot.evicter)
    race(actor, "reads", use, "after " + name(*slot.evicter) + " has written another ring over it");
  const bool by_threads = unit != Unit::Tensor && unit != Unit::Store;
  for (const Write& each : slot.writes) {
    const auto& [write, unfenced, phase] = each;
    if (!is_ordered(write, actor, by_threads) && !is_over(each, slot, order_.clock(actor.agent)))
      race(actor, "reads", use, "while " + name(write) + " may still write it" + unsynced(write));
    if (by_threads || !unfenced || agents_[actor.agent].fenced[use.channel] ||
        is_ordered(*unfenced, actor, false))
      continue;
    race(actor, "reads", use,
         fmt::format("by {}, with no proxy fence after {} of {} wrote it",
                     unit == Unit::Tensor ? "wgmma" : "TMA",
                     write.until == Until::Copies ? "cp.async" : "the threads", name(write)));
  }
  AgentState& state = agents_[actor.agent];
  const Action read =
      by_threads ? this->by_threads(actor, use)
                 : order_.begin(actor.agent, actor.line, unit == Unit::Tensor ? Until::Mmas : Until::Stores,
                                state.issued[static_cast<int>(unit)] - 1);
  add_latest(slot.reads, read);
  if (unit == Unit::Store) state.last_store = read;
}

void Checker::use_tile(Actor actor, const TileAccess& access, std::optional<Int> index) {
  AgentState& state = agents_[actor.agent];
  const TileId id = access.ref.tile;
  const auto described = [&] {
    return fmt::format(
        "{} {} {}{}", name(actor), access.writes ? "writes" : "reads",
        id == TileAccess::implicit_accumulator ? "the accumulator" : pipeline_.register_tiles[id].name,
        index ? fmt::format("[{}]", *index) : "");
  };
  if (index && (*index < 0 || *index >= pipeline_.register_tiles[id].count.evaluate(outline_.values)))
    throw CheckFailed(described() + ", which does not exist");
  const BusyTiles::Use use = {
      id, index, access.writes, access.by_mma, actor.line, state.issued[static_cast<int>(Unit::Tensor)] - 1};
  if (const BusyTiles::Use* busy = state.tiles.hazard_for(use)) {
    throw CheckFailed(fmt::format(
        "race: {} while an MMA{} may still {} it; wait for that MMA first{}", described(),
        pipeline_.place(busy->line), busy->writes ? "write" : "read",
        id == TileAccess::implicit_accumulator ? ", or name the register_tiles that each uses" : ""));
  }
  if (access.by_mma) state.tiles.add(use);
}

void Checker::retire(int agent, Unit unit, Int in_flight) {
  AgentState& state = agents_[agent];
  const Int count = state.issued[static_cast<int>(unit)] - in_flight;
  if (unit == Unit::Tensor) {
    // The wait for wgmma is one that a warpgroup's warps take together.
    order_.end(agent, Until::Mmas, count);
    state.tiles.retire(count);
    order_.end(agent, Until::Sync);
  } else if (unit == Unit::Load) {
    order_.end(agent, Until::Copies);
    state.copying = false;
  } else {
    order_.end(agent, Until::Stores, count);
    state.stores_waited = std::max(state.stores_waited, count);
    if (state.is_one_warp) state.stores_known_done = state.stores_waited;
  }
}

void Checker::fence(int agent) {
  AgentState& state = agents_[agent];
  state.fenced.assign(state.fenced.size(), true);
  if (!state.copying) order_.end(agent, Until::Fence);
  for (StagingRing& ring : state.stagings) {
    if (ring.state == Staged::Written) ring.state = state.is_one_warp ? Staged::Visible : Staged::Fenced;
  }
}

void Checker::sync(int agent) {
  AgentState& state = agents_[agent];
  order_.end(agent, Until::Sync);
  state.stores_known_done = state.stores_waited;
  for (StagingRing& ring : state.stagings) {
    if (ring.state == Staged::Fenced) ring.state = Staged::Visible;
  }
}

// ---- Staging ----

void Checker::stage(Actor actor, StagingId staging) {
  AgentState& state = agents_[actor.agent];
  StagingRing& ring = state.stagings[staging];
  ring.current = (ring.current + 1) % ring.stores.size();
  if (const std::optional<Action>& store = ring.stores[ring.current];
      store && store->ticket >= state.stores_known_done) {
    throw CheckFailed(
        fmt::format("race: {} overwrites a slot of {} while a store{} may still read it; wait for "
                    "stores and then sync",
                    name(actor), pipeline_.stagings[staging].name, pipeline_.place(store->line)));
  }
  if (const Staging& own = pipeline_.stagings[staging]; own.over)
    evict_channel(actor, who_[actor.agent].cta, *own.over, own.name);
  ring.awaits_store = true;
  ring.state = Staged::Written;
  ring.line = actor.line;
}

void Checker::store(Actor actor, StagingId staging) {
  AgentState& state = agents_[actor.agent];
  StagingRing& ring = state.stagings[staging];
  if (ring.state != Staged::Visible) {
    throw CheckFailed(
        fmt::format("race: {} stores from {} without a fence and then a sync after writing it{}", name(actor),
                    pipeline_.stagings[staging].name, pipeline_.place(ring.line)));
  }
  ring.awaits_store = false;
  state.last_store = ring.stores[ring.current] =
      order_.begin(actor.agent, actor.line, Until::Stores, state.issued[static_cast<int>(Unit::Store)] - 1);
}

// ---- Exit ----

void Checker::finish() const {
  std::vector<VectorClock> at_exit(slots_.size(), VectorClock(who_.size()));
  const int first_cta = who_.front().cta;
  for (int agent = 0; agent < std::ssize(who_); ++agent)
    join(at_exit[who_[agent].cta - first_cta], order_.clock(agent));

  for (int agent = 0; agent < std::ssize(who_); ++agent) {
    if (const auto& store = agents_[agent].last_store; store && !order_.ending(*store)) {
      throw CheckFailed(fmt::format("race: {} exits while a store{} may still read its shared memory",
                                    describe(pipeline_, who_[agent]), pipeline_.place(store->line)));
    }
    for (const auto& [rank, signal] : agents_[agent].signals) {
      if (order_.is_over(signal, at_exit[rank])) continue;
      throw CheckFailed(
          fmt::format("race: CTA {} may exit while {} can still signal it", first_cta + rank, name(signal)));
    }
  }
  for (int cta = 0; cta < std::ssize(slots_); ++cta) {
    for (const std::vector<Slot>& slots : slots_[cta]) {
      for (const Slot& slot : slots) {
        for (const Write& write : slot.writes) {
          if (write.action.until == Until::Sync || is_over(write, slot, at_exit[cta])) continue;
          throw CheckFailed(fmt::format("race: CTA {} may exit while a load of {} is on its way to it",
                                        first_cta + cta, name(write.action)));
        }
      }
    }
  }
}

}  // namespace wsmodel::sim
