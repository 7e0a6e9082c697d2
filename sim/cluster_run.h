#pragma once

#include <deque>
#include <vector>

#include "sim/checker.h"
#include "sim/program.h"
#include "sim/shapes.h"

namespace wsmodel::sim {

/// The items of one cluster's CTAs, by rank.
struct ClusterWork {
  int first_cta = 0;
  std::vector<std::vector<WorkItem>> items;
};

/// When a CTA that shares a tile finds that it is the last to arrive.
enum class Lastness : std::uint8_t { Never, AtFirstLook, OnArriving };

/// Runs one cluster without a clock, under a `Checker`.
class ClusterRun {
 public:
  ClusterRun(const Pipeline& pipeline, const Values& values, const std::deque<RoleProgram>& programs,
             const ClusterWork& work, Lastness lastness);

  /// Throws `CheckFailed` on a deadlock or a race in any interleaving.
  void run();

 private:
  struct Barrier {
    Int expected;
    Int pending = expected;
    Int bytes = 0;
    Int phase = 0;
    /// In this phase.
    std::vector<Actor> arrived{};
  };
  struct Agent {
    Who who;
    const Program* program;
    Values values;
    std::vector<Cursor> cursors;
    int next = 0;
    bool in_main_loop = false;
    /// Its MMA groups and its stores.
    std::array<Int, unit_count> issued{};

    [[nodiscard]] bool has_ended() const { return next == std::ssize(*program); }
  };
  struct Awaited {
    SlotUse use;
    Side side;
  };

  static std::vector<Agent> make_agents(const Pipeline& pipeline, const Values& values,
                                        const std::deque<RoleProgram>& programs, const ClusterWork& work);
  [[nodiscard]] std::vector<Who> members() const;
  [[nodiscard]] Actor actor(const Agent& agent) const;
  [[nodiscard]] SlotUse use_of(const Agent& agent, ChannelId channel, Int sequence) const;
  [[nodiscard]] SlotUse current_use(const Agent& agent, ChannelId channel) const;
  [[nodiscard]] Peers peers_of(const Agent& agent, ChannelId channel) const;
  Barrier& barrier_of(const SlotUse& use, Side side);
  void count(const Agent& agent, const SlotUse& use, Side side, Int arrivals, Int bytes);
  bool enter(Agent& agent, ChannelId channel, Side side, bool again);

  // Each returns whether its instruction ran.
  bool perform(Agent& agent, const NextItem& loop);
  static bool perform(Agent& agent, const NextStep& loop);
  static bool perform(Agent& agent, const Jump& jump);
  static bool perform(Agent& agent, const JumpUnless& jump);
  static bool perform(Agent& agent, const Skip& skip);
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
  bool perform(Agent& agent, const Wait& wait);
  bool perform(Agent& agent, const Sync& step);
  bool perform(Agent& agent, const Fence& fence);
  bool perform(Agent& agent, const Tally& tally) const;
  /// The rest touch neither a barrier nor shared memory.
  template <class Other>
  static bool perform(Agent& /*agent*/, const Other& /*step*/) {
    return true;
  }

  // In deadlock.cpp.
  [[nodiscard]] Awaited awaited_by(const Agent& agent) const;
  [[nodiscard]] bool may_signal(const Agent& agent, const Awaited& awaited) const;
  [[nodiscard]] std::vector<const Agent*> owing(const Agent& waiter);
  [[nodiscard]] std::string wait_of(const Agent& agent) const;
  [[nodiscard]] std::string dead_end(const Agent& agent, const std::vector<const Agent*>& debtors);
  [[nodiscard]] std::string describe_deadlock(const Agent& stuck);

  const Pipeline& pipeline_;
  const ClusterWork& work_;
  Lastness lastness_;
  int cluster_m_;
  std::vector<TensorShape> tensors_;
  std::vector<RingShape> rings_;
  /// By rank, channel and slot.
  std::vector<std::vector<std::vector<std::array<Barrier, 2>>>> barriers_;
  std::vector<Agent> agents_;
  Checker checker_;
};

}  // namespace wsmodel::sim
