#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "sim/protocol/checker.h"
#include "sim/protocol/ranges.h"
#include "sim/protocol/repeats.h"

namespace wsmodel::sim {

/// A CTA's next item, or the end of its list if `index` has reached `count`.
struct Turn {
  WorkItem item;
  Int index;
  Int count;
};

/// What a cluster's CTAs do next, by rank. Waves of one kind take the same course.
struct Wave {
  Int kind;
  std::vector<Turn> turns;
};

/// Where a wave's main loops fell into a cycle: from `steps` on, `period` steps more change nothing.
struct Cycle {
  Int steps;
  Int period;
};

/// When a CTA that shares a tile finds that it is the last to arrive.
enum class Lastness : std::uint8_t { Never, AtFirstLook, OnArriving };

/// Runs one cluster without a clock, under a `Checker`, wave by wave. Loops have their real length, but
/// where the state comes back, and the conditions ahead repeat those since, it skips whole periods.
/// A copy goes on from the same place.
class ClusterRun {
 public:
  /// `start` has the CTAs' counts of items.
  ClusterRun(const Outline& outline, const Wave& start, Lastness lastness);

  /// Runs every agent until it needs a later wave. Throws `CheckFailed` on a deadlock or a race in any
  /// interleaving.
  std::optional<Cycle> run(const Wave& wave, Effort& effort);
  /// Once every list has ended.
  void finish() const;

  /// The same for two runs only if they go the same way from here, but for the numbers of slots and CTAs.
  [[nodiscard]] std::vector<Int> fingerprint(Effort& effort) const;
  /// By ring: the slots that have gone by, in the first of the CTAs that its signals link.
  [[nodiscard]] std::vector<Int> origins() const;
  /// Gives slots and CTAs the numbers that they have in a run with the same fingerprint.
  void renumber(const std::vector<Int>& new_origins, int first_cta);

 private:
  struct Barrier {
    Int expected;
    Int pending = expected;
    Int bytes = 0;
    Int phase = 0;
    /// In this phase.
    std::vector<Actor> arrived{};
  };
  /// One run of a loop.
  struct Frame {
    const NextStep* loop;
    /// Tells it from the agent's other runs.
    Int number;
    Int step = 0;
  };
  struct Agent {
    Who who;
    const RoleOutline* outline;
    Values values;
    std::vector<Cursor> cursors;
    /// By channel: the last round in which it used its cursor.
    std::vector<Int> last_uses;
    /// The kind of the wave that it is in, and the waves that it has yet to begin.
    Int kind;
    std::vector<std::shared_ptr<const Wave>> waves{};
    bool takes_waves = outline->has_items;
    int next = 0;
    /// The loops that it is in, the outermost first.
    std::vector<Frame> frames{};
    /// Those that it has begun.
    Int items = 0;
    Int loops = 0;

    [[nodiscard]] const Program& program() const { return outline->program; }
    [[nodiscard]] bool has_ended() const { return next == std::ssize(program()); }
    /// Whether it has ended, or waits for another wave.
    [[nodiscard]] bool is_idle() const {
      return has_ended() || (waves.empty() && std::holds_alternative<NextItem>(program()[next]));
    }
    [[nodiscard]] const LoopOutline& outline_of(const Frame& frame) const {
      return outline->loops.at(frame.loop->exit);
    }
    /// The values that it may see in a loop, from the step `first` on.
    [[nodiscard]] Region region_of(const Frame& frame, Int first) const;
  };
  struct Awaited {
    SlotUse use;
    Side side;
  };
  /// The run between two rounds.
  struct Mark {
    struct Place {
      int next;
      Int items;
      std::vector<Frame> frames;
      std::vector<Cursor> cursors;
    };
    Int round;
    std::vector<Place> places;
    std::vector<Int> origins;
    std::vector<Int> shared_state;
  };

  static std::vector<Agent> make_agents(const Outline& outline, const Wave& start);
  [[nodiscard]] std::vector<Who> members() const;
  [[nodiscard]] int rank_in_cluster(int cta) const { return cta - agents_.front().who.cta; }
  /// Each agent runs until it blocks or begins a step. Returns whether any moved.
  bool run_round(Effort& effort);
  Cursor& cursor_of(Agent& agent, ChannelId channel) const;
  [[nodiscard]] Actor actor(const Agent& agent) const;
  [[nodiscard]] SlotUse use_of(const Agent& agent, ChannelId channel, Int sequence) const;
  SlotUse written_use(Agent& agent, ChannelId channel) const;
  SlotUse read_use(Agent& agent, ChannelId channel) const;
  [[nodiscard]] Peers peers_of(const Agent& agent, ChannelId channel) const;
  Barrier& barrier_of(const SlotUse& use, Side side);
  void count(const Agent& agent, const SlotUse& use, Side side, Int arrivals, Int bytes);
  bool enter(Agent& agent, ChannelId channel, Side side, bool again);

  // Each returns whether its instruction ran.
  bool perform(Agent& agent, const NextItem& loop);
  bool perform(Agent& agent, const NextStep& loop);
  static bool perform(Agent& agent, const Jump& jump);
  static bool perform(Agent& agent, const JumpUnless& jump);
  bool perform(Agent& agent, const Skip& skip) const;
  bool perform(Agent& agent, const Acquire& step) { return enter(agent, step.channel, Side::Empty, false); }
  bool perform(Agent& agent, const Get& step) {
    return enter(agent, step.channel, Side::Full, step.acquired);
  }
  bool perform(Agent& agent, const Put& put);
  bool perform(Agent& agent, const PutLanes& put);
  bool perform(Agent& agent, const Consumed& step);
  bool perform(Agent& agent, const Load& load);
  bool perform(Agent& agent, const Copy& copy);
  bool perform(Agent& agent, const Scatter& scatter);
  bool perform(Agent& agent, const Store& store);
  bool perform(Agent& agent, const Work& work);
  bool perform(Agent& agent, const TileAccess& access);
  bool perform(Agent& agent, const Wait& wait);
  bool perform(Agent& agent, const Sync& step);
  bool perform(Agent& agent, const Fence& fence);
  bool perform(Agent& agent, const AtomicArrive& tally) const;
  /// The rest touch neither a barrier nor shared memory.
  template <class Other>
  static bool perform(Agent& /*agent*/, const Other& /*step*/) {
    return true;
  }

  // In cluster_state.cpp.
  /// The outermost loop in which the agent has moved on, or the number of its loops.
  static std::size_t depth_of_move(const Agent& agent, const Mark::Place& was);
  [[nodiscard]] std::vector<Int> shared_state(const std::vector<Int>& from, Effort& effort) const;
  [[nodiscard]] Mark take_mark(Effort& effort) const;
  [[nodiscard]] bool is_back_at(const Mark& mark, const std::vector<Int>& now) const;
  [[nodiscard]] Int periods_ahead(const Mark& mark, Effort& effort) const;
  bool skip_periods(const Mark& mark, Effort& effort);
  void note_cycle(const Mark& mark, const std::vector<Int>& now);
  void shift(const std::vector<Int>& slots, Int used_after);
  [[nodiscard]] std::size_t ring_of(const Agent& agent, std::size_t channel) const {
    return outline_.ring_index(rank_in_cluster(agent.who.cta), channel);
  }

  // In deadlock.cpp.
  [[nodiscard]] const Agent* find_stuck() const;
  [[nodiscard]] Awaited awaited_by(const Agent& agent) const;
  [[nodiscard]] bool may_signal(const Agent& agent, const Awaited& awaited) const;
  [[nodiscard]] std::vector<const Agent*> owing(const Agent& waiter);
  [[nodiscard]] std::string wait_of(const Agent& agent) const;
  [[nodiscard]] std::string dead_end(const Agent& agent, const std::vector<const Agent*>& debtors);
  [[nodiscard]] std::string describe_deadlock(const Agent& stuck);

  const Outline& outline_;
  const Pipeline& pipeline_;
  const std::vector<RingShape>& rings_;
  Lastness lastness_;
  /// By rank, channel and slot.
  std::vector<std::vector<std::vector<std::array<Barrier, 2>>>> barriers_;
  std::vector<Agent> agents_;
  Checker checker_;
  Int round_ = 0;
  Int ambiguous_rounds_ = 0;
  /// Of this wave: the main loops that have begun and that its cycle does not cover.
  Int other_loops_ = 0;
  std::optional<Cycle> cycle_;
};

}  // namespace wsmodel::sim
