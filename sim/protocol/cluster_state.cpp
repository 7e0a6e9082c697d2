// Finds that a cluster's run has come back to a state, and skips the periods that would repeat it.
//
// Rings have no first slot: a state that is moved along a ring, with every cursor that is in use, goes the
// same way. So states are compared from each ring's origin on.

#include <algorithm>

#include "sim/protocol/cluster_run.h"
#include "sim/protocol/ranges.h"

namespace wsmodel::sim {
namespace {

constexpr std::array cursor_counts = {&Cursor::acquired, &Cursor::got, &Cursor::released};

}  // namespace

Region ClusterRun::Agent::region_of(const Frame& frame, Int first) const {
  Region region(values);
  region.set(frame.loop->counter, first, frame.loop->trips.evaluate(values) - 1);
  region.set(builtin::ArrivedLast, 0, 1);
  // Loops side by side may have one counter.
  for (const NextStep& inner : outline_of(frame).inner) region.set(inner.counter, 0, 0);
  for (const NextStep& inner : outline_of(frame).inner)
    region.high[inner.counter] = std::max(region.high[inner.counter], range_of(inner.trips, region).high - 1);
  return region;
}

std::size_t ClusterRun::depth_of_move(const Agent& agent, const Mark::Place& was) {
  return std::ranges::mismatch(agent.frames, was.frames, {}, &Frame::step, &Frame::step).in1 -
         agent.frames.begin();
}

std::vector<Int> ClusterRun::origins() const {
  std::vector<Int> all(outline_.ring_count());
  for (ChannelId channel = 0; channel < std::ssize(rings_); ++channel) {
    const auto side = static_cast<int>(outline_.is_awaited(channel, Side::Full) ? Side::Full : Side::Empty);
    for (int rank = 0; rank < std::ssize(barriers_); ++rank) {
      for (const auto& slot : barriers_[rank - rank % outline_.reaches[channel]][channel])
        all[outline_.ring_index(rank, channel)] += slot[side].phase;
    }
  }
  return all;
}

/// All but the agents' places and cursors.
std::vector<Int> ClusterRun::shared_state(const std::vector<Int>& from, Effort& effort) const {
  Fingerprint print = checker_.fingerprint(from);
  Int barriers = 0;
  for (ChannelId channel = 0; channel < std::ssize(rings_); ++channel) {
    const Int depth = rings_[channel].depth;
    for (const Side side : {Side::Full, Side::Empty}) {
      const bool is_awaited = outline_.is_awaited(channel, side);
      for (int rank = 0; rank < std::ssize(barriers_); ++rank) {
        const Int origin = from[outline_.ring_index(rank, channel)];
        for (Int sequence = origin; sequence < origin + depth; ++sequence, ++barriers) {
          const Barrier& barrier = barriers_[rank][channel][sequence % depth][static_cast<int>(side)];
          print.add_flag(is_awaited && blocks(barrier.phase, side, sequence / depth));
          print.add(barrier.pending);
          print.add(barrier.bytes);
        }
      }
    }
  }
  for (const Agent& agent : agents_) {
    print.add(agent.values[builtin::ArrivedLast]);
    for (const Cursor& cursor : agent.cursors) {
      print.add_flag(cursor.has_acquired);
      print.add_flag(cursor.has_got);
    }
  }
  effort.spend(2000 + (barriers + std::ssize(agents_)) * (150 + 20 * std::ssize(agents_)));
  return std::move(print).take();
}

std::vector<Int> ClusterRun::fingerprint(Effort& effort) const {
  const std::vector<Int> from = origins();
  std::vector<Int> words = shared_state(from, effort);
  for (const Agent& agent : agents_) {
    words.insert(words.end(), {agent.next, agent.is_idle() ? -1 : agent.kind, std::ssize(agent.frames),
                               std::ssize(agent.waves)});
    for (const Frame& frame : agent.frames) words.push_back(frame.step);
    for (const auto& wave : agent.waves) words.push_back(wave->kind);
    for (std::size_t channel = 0; channel < rings_.size(); ++channel) {
      for (std::size_t which = 0; which < cursor_counts.size(); ++which) {
        const Int count = agent.cursors[channel].*cursor_counts[which];
        if (agent.outline->channels[channel].counts[which])
          words.insert(words.end(), {count - from[ring_of(agent, channel)], std::min<Int>(count, 1)});
      }
    }
  }
  // For the copy of the run that is kept with it.
  effort.spend(40 * std::ssize(words) + 8 * checker_.history_size());
  return words;
}

ClusterRun::Mark ClusterRun::take_mark(Effort& effort) const {
  Mark mark = {round_, {}, origins(), {}};
  for (const Agent& agent : agents_)
    mark.places.push_back({agent.next, agent.items, agent.frames, agent.cursors});
  mark.shared_state = shared_state(mark.origins, effort);
  return mark;
}

/// Whether each agent is where it was, but for some trips of one loop, and each cursor that it used has kept
/// pace.
bool ClusterRun::is_back_at(const Mark& mark, const std::vector<Int>& now) const {
  return std::ranges::equal(agents_, mark.places, [&](const Agent& agent, const Mark::Place& was) {
    if (agent.next != was.next || agent.items != was.items || agent.frames.size() != was.frames.size())
      return false;
    const std::size_t moved = depth_of_move(agent, was);
    for (std::size_t depth = 0; depth < was.frames.size(); ++depth) {
      const Frame& frame = agent.frames[depth];
      if (depth <= moved ? frame.number != was.frames[depth].number : frame.step != was.frames[depth].step)
        return false;
    }
    for (std::size_t channel = 0; channel < rings_.size(); ++channel) {
      const std::size_t ring = ring_of(agent, channel);
      for (std::size_t which = 0; which < cursor_counts.size(); ++which) {
        const auto count = cursor_counts[which];
        if (agent.last_uses[channel] > mark.round && agent.outline->channels[channel].counts[which] &&
            agent.cursors[channel].*count - was.cursors[channel].*count != now[ring] - mark.origins[ring])
          return false;
      }
    }
    return true;
  });
}

/// How often every agent's steps since the mark will repeat, if that is worth a skip.
Int ClusterRun::periods_ahead(const Mark& mark, Effort& effort) const {
  const Int least = apply(Op::CeilDivide, outline_.lap, round_ - mark.round);
  std::optional<Int> periods;
  for (std::size_t i = 0; i < agents_.size() && periods != 0; ++i) {
    const Agent& agent = agents_[i];
    const std::size_t depth = depth_of_move(agent, mark.places[i]);
    if (depth == agent.frames.size()) continue;
    const Frame& frame = agent.frames[depth];
    const Stride stride = {frame.loop->counter, frame.step - mark.places[i].frames[depth].step};
    const std::vector<Expr>& probes = agent.outline_of(frame).probes;
    const Int own = repeats_ahead(probes, agent.region_of(frame, 0), stride, frame.step, least);
    effort.spend(100 + std::ssize(probes) * (own > 0 ? 1000 : 100));
    periods = std::min(own, periods.value_or(own));
  }
  return periods.value_or(0);
}

bool ClusterRun::skip_periods(const Mark& mark, Effort& effort) {
  const std::vector<Int> now = origins();
  const Int periods = is_back_at(mark, now) ? periods_ahead(mark, effort) : 0;
  if (periods == 0 || shared_state(now, effort) != mark.shared_state) return false;
  if (!cycle_) note_cycle(mark, now);
  for (std::size_t i = 0; i < agents_.size(); ++i) {
    const std::size_t depth = depth_of_move(agents_[i], mark.places[i]);
    if (depth == agents_[i].frames.size()) continue;
    Frame& frame = agents_[i].frames[depth];
    frame.step += periods * (frame.step - mark.places[i].frames[depth].step);
    agents_[i].values[frame.loop->counter] = frame.step;
  }
  std::vector<Int> slots(now.size());
  for (std::size_t ring = 0; ring < now.size(); ++ring)
    slots[ring] = periods * (now[ring] - mark.origins[ring]);
  shift(slots, mark.round);
  return true;
}

/// A repeat is a cycle if it lasts to the main loops' ends, all go at one pace, and no cursor is left behind.
void ClusterRun::note_cycle(const Mark& mark, const std::vector<Int>& now) {
  Cycle cycle = {0, 0};
  Int loops = 0;
  for (std::size_t i = 0; i < agents_.size(); ++i) {
    const Agent& agent = agents_[i];
    for (std::size_t channel = 0; channel < rings_.size(); ++channel) {
      const std::size_t ring = ring_of(agent, channel);
      const auto& counts = agent.outline->channels[channel].counts;
      if (now[ring] != mark.origins[ring] && agent.last_uses[channel] <= mark.round &&
          std::ranges::find(counts, true) != counts.end())
        return;
    }
    const std::size_t depth = depth_of_move(agent, mark.places[i]);
    if (depth == agent.frames.size()) continue;
    const Frame& frame = agent.frames[depth];
    const Int first = mark.places[i].frames[depth].step;
    const Int period = frame.step - first;
    if (!frame.loop->is_main || (loops++ > 0 && period != cycle.period) ||
        !are_periodic(agent.outline_of(frame).probes, agent.region_of(frame, first),
                      {builtin::StepIndex, period}))
      return;
    cycle = {std::max(cycle.steps, first + 1), period};
  }
  other_loops_ -= loops;
  cycle_ = cycle;
}

/// Moves each ring on by its `slots`, with the cursors that were used after a round.
void ClusterRun::shift(const std::vector<Int>& slots, Int used_after) {
  for (ChannelId channel = 0; channel < std::ssize(rings_); ++channel) {
    for (int rank = 0; rank < std::ssize(barriers_); ++rank) {
      const Int by = slots[outline_.ring_index(rank, channel)];
      if (by == 0) continue;
      const Int depth = rings_[channel].depth;
      const Int rest = (by % depth + depth) % depth;
      for (Int slot = 0; slot < depth; ++slot) {
        for (Barrier& barrier : barriers_[rank][channel][slot])
          barrier.phase += (by - rest) / depth + (slot + rest) / depth;
      }
      rotate_ring(barriers_[rank][channel], by);
      checker_.shift(rank, channel, by);
    }
    for (Agent& agent : agents_) {
      if (agent.last_uses[channel] > used_after) agent.cursors[channel].skip(slots[ring_of(agent, channel)]);
    }
  }
}

void ClusterRun::renumber(const std::vector<Int>& new_origins, int first_cta) {
  std::vector<Int> slots = origins();
  std::ranges::transform(new_origins, slots, slots.begin(), std::minus());
  shift(slots, -1);
  const int by = first_cta - agents_.front().who.cta;
  for (Agent& agent : agents_) agent.who.cta += by;
  checker_.renumber_ctas(by);
}

}  // namespace wsmodel::sim
