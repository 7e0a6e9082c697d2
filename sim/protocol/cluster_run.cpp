#include "sim/protocol/cluster_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "wsmodel/error.h"

namespace wsmodel::sim {

ClusterRun::ClusterRun(const Outline& outline, const Wave& start, Lastness lastness)
    : outline_(outline),
      pipeline_(outline.pipeline),
      rings_(outline.rings),
      lastness_(lastness),
      barriers_(start.turns.size()),
      agents_(make_agents(outline, start)),
      checker_(outline, members()) {
  for (auto& channels : barriers_) {
    for (const RingShape& ring : rings_)
      channels.emplace_back(ring.depth, std::array{Barrier{ring.puts}, Barrier{ring.releases}});
  }
}

std::vector<ClusterRun::Agent> ClusterRun::make_agents(const Outline& outline, const Wave& start) {
  std::vector<Agent> agents;
  const std::size_t channels = outline.rings.size();
  for (int rank = 0; rank < std::ssize(start.turns); ++rank) {
    Values own = outline.values;
    own[builtin::ArrivedLast] = 0;
    enter_cta(own, rank_of(rank, outline.cluster), start.turns[rank].count);
    for (const RoleOutline& role : outline.roles)
      agents.push_back({{rank, role.role, role.instance},
                        &role,
                        own,
                        std::vector<Cursor>(channels),
                        std::vector<Int>(channels),
                        start.kind});
  }
  return agents;
}

std::vector<Who> ClusterRun::members() const {
  std::vector<Who> all(agents_.size());
  std::transform(agents_.begin(), agents_.end(), all.begin(), [](const Agent& agent) { return agent.who; });
  return all;
}

bool ClusterRun::run_round(Effort& effort) {
  ++round_;
  Int work = 0;
  for (Agent& agent : agents_) {
    while (!agent.has_ended()) {
      const Instruction& instruction = agent.program()[agent.next++];
      if (!instruction.visit([&](const auto& kind) { return this->perform(agent, kind); })) {
        --agent.next;
        break;
      }
      ++work;
      if (std::holds_alternative<NextStep>(instruction)) break;
    }
  }
  const Int agents = std::ssize(agents_);
  effort.spend(20 * agents + work * (30 + agents * outline_.cluster_size() / 4));
  // A race that follows from an ambiguity names its cause better, and shows within a few laps.
  constexpr Int patience = 1000;
  if (checker_.ambiguity() && ++ambiguous_rounds_ > patience) throw CheckFailed(*checker_.ambiguity());
  return work > 0;
}

std::optional<Cycle> ClusterRun::run(const Wave& wave, Effort& effort) {
  const auto are_all_idle = [&] {
    return std::all_of(agents_.begin(), agents_.end(), [](const Agent& agent) { return agent.is_idle(); });
  };
  const bool began_idle = are_all_idle();
  const auto shared = std::make_shared<const Wave>(wave);
  for (Agent& agent : agents_) {
    if (agent.takes_waves && !wave.turns.empty()) agent.waves.push_back(shared);
  }
  other_loops_ = 0;
  cycle_.reset();
  RepeatFinder<Mark> finder(outline_.lap);
  while (run_round(effort)) {
    const auto has_far_to_go = [&](const Agent& agent) {
      return std::ranges::any_of(agent.frames, [&](const Frame& frame) {
        const Int worthwhile = &frame == &agent.frames.back() ? outline_.lap : 1;
        return frame.step + worthwhile < frame.loop->trips.evaluate(agent.values);
      });
    };
    if (std::any_of(agents_.begin(), agents_.end(), has_far_to_go))
      finder.visit([&] { return take_mark(effort); },
                   [&](const Mark& mark) { return skip_periods(mark, effort); });
  }
  if (const Agent* stuck = find_stuck()) throw CheckFailed(describe_deadlock(*stuck));
  return began_idle && are_all_idle() && other_loops_ == 0 ? cycle_ : std::nullopt;
}

void ClusterRun::finish() const {
  checker_.finish();
  if (checker_.ambiguity()) throw CheckFailed(*checker_.ambiguity());
}

/// Of the instruction that it has begun.
Actor ClusterRun::actor(const Agent& agent) const {
  return {static_cast<int>(&agent - agents_.data()), agent.program()[agent.next - 1].line};
}

SlotUse ClusterRun::use_of(const Agent& agent, ChannelId channel, Int sequence) const {
  if (sequence < 0 || rings_[channel].depth == 0) {
    throw CheckFailed(fmt::format("race: {}{} uses a slot of {} {}", describe(pipeline_, agent.who),
                                  pipeline_.place(actor(agent).line), pipeline_.channels[channel].name,
                                  sequence < 0 ? "before it has acquired or got one" : "whose depth is 0"));
  }
  return {agent.who.cta, channel, static_cast<int>(sequence % rings_[channel].depth), sequence};
}

Cursor& ClusterRun::cursor_of(Agent& agent, ChannelId channel) const {
  agent.last_uses[channel] = round_;
  return agent.cursors[channel];
}

SlotUse ClusterRun::written_use(Agent& agent, ChannelId channel) const {
  return use_of(agent, channel, cursor_of(agent, channel).written());
}

SlotUse ClusterRun::read_use(Agent& agent, ChannelId channel) const {
  return use_of(agent, channel, cursor_of(agent, channel).read());
}

Peers ClusterRun::peers_of(const Agent& agent, ChannelId channel) const {
  return Peers::around(agent.who.cta, rings_[channel].peers, rings_[channel].peer_stride);
}

ClusterRun::Barrier& ClusterRun::barrier_of(const SlotUse& use, Side side) {
  return barriers_[rank_in_cluster(use.cta)][use.channel][use.slot][static_cast<int>(side)];
}

/// Here a load lands as it is issued.
void ClusterRun::count(const Agent& agent, const SlotUse& use, Side side, Int arrivals, Int bytes) {
  Barrier& barrier = barrier_of(use, side);
  if (arrivals > barrier.pending) {
    throw CheckFailed(
        fmt::format("race: {}{} signals slot {} of {} once more than the {} times that a phase counts",
                    describe(pipeline_, agent.who), pipeline_.place(actor(agent).line), use.slot,
                    pipeline_.channels[use.channel].name, barrier.expected));
  }
  if (arrivals > 0) barrier.arrived.push_back(actor(agent));
  barrier.pending -= arrivals;
  barrier.bytes += bytes;
  if (barrier.pending != 0 || barrier.bytes != 0) return;
  ++barrier.phase;
  barrier.pending = barrier.expected;
  barrier.arrived.clear();
  checker_.complete_phase(actor(agent), use, side);
}

bool ClusterRun::enter(Agent& agent, ChannelId channel, Side side, bool again) {
  Cursor& cursor = cursor_of(agent, channel);
  const SlotUse use = use_of(agent, channel, cursor.awaited(side, again));
  if (blocks(barrier_of(use, side).phase, side, use.sequence / rings_[channel].depth)) return false;
  checker_.pass(actor(agent), use, side);
  // Every warp takes part in a meeting.
  if (pipeline_.channels[channel].use == Channel::Use::Meeting) checker_.sync(actor(agent).agent);
  cursor.pass(side, again);
  return true;
}

bool ClusterRun::perform(Agent& agent, const NextItem& loop) {
  if (agent.waves.empty()) return false;
  const Turn turn = agent.waves.front()->turns[rank_in_cluster(agent.who.cta)];
  agent.kind = agent.waves.front()->kind;
  agent.waves.erase(agent.waves.begin());
  ++agent.items;
  agent.values[builtin::ItemIndex] = turn.index;
  agent.values[builtin::ItemCount] = turn.count;
  agent.takes_waves = turn.index < turn.count;
  if (agent.takes_waves) {
    loop.enter(turn.item, agent.values);
  } else {
    agent.waves.clear();
    agent.next = loop.exit;
  }
  return true;
}

bool ClusterRun::perform(Agent& agent, const NextStep& loop) {
  std::size_t open = agent.frames.size();
  if (open == loop.depth) {
    agent.frames.push_back({&loop, ++agent.loops});
    other_loops_ += loop.is_main ? 1 : 0;
  }
  if (loop.begins_another(agent.values, open)) {
    agent.frames.back().step = agent.values[loop.counter];
  } else {
    agent.frames.pop_back();
    agent.next = loop.exit;
  }
  return true;
}

bool ClusterRun::perform(Agent& agent, const Jump& jump) {
  agent.next = jump.target;
  return true;
}

bool ClusterRun::perform(Agent& agent, const JumpUnless& jump) {
  if (jump.condition.evaluate(agent.values) == 0) agent.next = jump.target;
  return true;
}

bool ClusterRun::perform(Agent& agent, const Skip& skip) const {
  cursor_of(agent, skip.channel).skip(skip.count.evaluate(agent.values));
  return true;
}

bool ClusterRun::perform(Agent& agent, const Put& put) {
  const SlotUse use = written_use(agent, put.channel);
  checker_.arrive(actor(agent), use, Side::Full);
  count(agent, use, Side::Full, 1, put.bytes.evaluate(agent.values));
  checker_.signalled(actor(agent).agent);
  return true;
}

bool ClusterRun::perform(Agent& agent, const PutLanes& put) {
  const SlotUse use = written_use(agent, put.channel);
  checker_.arrive_lanes(actor(agent), use, put.on_landing);
  count(agent, use, Side::Full, 1, 0);
  checker_.signalled(actor(agent).agent);
  return true;
}

bool ClusterRun::perform(Agent& agent, const Consumed& step) {
  if (pipeline_.channels[step.channel].use == Channel::Use::Meeting) checker_.sync(actor(agent).agent);
  SlotUse use = use_of(agent, step.channel, cursor_of(agent, step.channel).released++);
  const Peers peers = peers_of(agent, step.channel);
  for (int peer = 0; peer < peers.count; ++peer) {
    use.cta = peers[peer];
    checker_.arrive(actor(agent), use, Side::Empty);
    count(agent, use, Side::Empty, 1, 0);
  }
  checker_.signalled(actor(agent).agent);
  return true;
}

bool ClusterRun::perform(Agent& agent, const Load& load) {
  const TensorShape& tensor = outline_.tensors[load.box.tensor];
  const Int bytes = tensor.overlap(load.box, agent.values).landed_bytes(load);
  if (bytes == 0) return true;
  SlotUse use = written_use(agent, load.channel);
  const Peers receivers =
      Peers::receiving(agent.who.cta, static_cast<int>(load.multicast.evaluate(agent.values)), tensor.follows,
                       outline_.cluster.m);
  for (int receiver = 0; receiver < receivers.count; ++receiver) {
    use.cta = receivers[receiver];
    checker_.send(actor(agent), use);
    count(agent, use, Side::Full, 0, -bytes);
  }
  checker_.signalled(actor(agent).agent);
  return true;
}

bool ClusterRun::perform(Agent& agent, const Copy& copy) {
  checker_.write(actor(agent), written_use(agent, copy.channel), true, copy.for_threads);
  return true;
}

bool ClusterRun::perform(Agent& agent, const Scatter& scatter) {
  SlotUse use = written_use(agent, scatter.channel);
  const Peers peers = peers_of(agent, scatter.channel);
  for (int peer = 0; peer < peers.count; ++peer) {
    const Int bytes = dealt_bytes(scatter, agent.values, peer, peers.count);
    if (bytes <= 0) break;
    use.cta = peers[peer];
    checker_.send(actor(agent), use);
    count(agent, use, Side::Full, 0, -bytes);
  }
  checker_.signalled(actor(agent).agent);
  return true;
}

bool ClusterRun::perform(Agent& agent, const Store& store) {
  checker_.issue(actor(agent).agent, Unit::Store);
  if (store.channel) {
    checker_.read(actor(agent), read_use(agent, *store.channel), Unit::Store);
  } else {
    checker_.store(actor(agent), store.staging);
  }
  return true;
}

bool ClusterRun::perform(Agent& agent, const Work& work) {
  checker_.issue(actor(agent).agent, work.unit, work.joins);
  for (const ChannelId channel : work.reads) checker_.read(actor(agent), read_use(agent, channel), work.unit);
  if (work.writes) checker_.write(actor(agent), written_use(agent, *work.writes), false);
  if (work.stages) checker_.stage(actor(agent), *work.stages);
  return true;
}

bool ClusterRun::perform(Agent& agent, const TileAccess& access) {
  const std::optional<Expr>& index = access.ref.index;
  checker_.use_tile(actor(agent), access,
                    index ? std::optional(index->evaluate(agent.values)) : std::nullopt);
  return true;
}

bool ClusterRun::perform(Agent& agent, const Wait& wait) {
  checker_.retire(actor(agent).agent, wait.unit, wait.in_flight.evaluate(agent.values));
  return true;
}

bool ClusterRun::perform(Agent& agent, const Sync& /*step*/) {
  checker_.sync(actor(agent).agent);
  return true;
}

bool ClusterRun::perform(Agent& agent, const Fence& fence) {
  if (!fence.releases) checker_.fence(actor(agent).agent);
  return true;
}

bool ClusterRun::perform(Agent& agent, const AtomicArrive& tally) const {
  const bool last =
      lastness_ == Lastness::AtFirstLook || (lastness_ == Lastness::OnArriving && !tally.only_if_last);
  agent.values[builtin::ArrivedLast] = last || agent.values[builtin::ItemParts] == 1 ? 1 : 0;
  return true;
}

}  // namespace wsmodel::sim
