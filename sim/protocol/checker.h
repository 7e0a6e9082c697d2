#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/protocol/busy_tiles.h"
#include "sim/protocol/order.h"
#include "sim/protocol/outline.h"

namespace wsmodel::sim {

/// "math 1 of CTA 4".
std::string describe(const Pipeline& pipeline, const Who& who);

/// Moves each slot's entry on by so many slots, or back.
template <class Entry>
void rotate_ring(std::vector<Entry>& ring, Int slots) {
  const Int depth = std::ssize(ring);
  if (depth > 0) std::rotate(ring.begin(), ring.begin() + (depth - slots % depth) % depth, ring.end());
}

/// An agent, numbered within its cluster, and the line of the step that it takes.
struct Actor {
  int agent;
  int line;
};

/// Follows one interleaving of a cluster, and finds by happens-before what any other would do wrong.
///
/// An mbarrier shows only its phase's parity. So the other interleavings pair signals and waits as this one
/// does only if each signal comes after the phase before its own, and each wait after the phase before the
/// one that it awaits and ahead of the one after. Where that holds, they all have the same happens-before,
/// and none deadlocks unless this one does. Every method may throw `CheckFailed`.
class Checker {
 public:
  Checker(const Outline& outline, std::vector<Who> agents);

  // A step may signal several barriers, and then calls `signalled`.
  void arrive(Actor actor, const SlotUse& use, Side side);
  /// An arrival by lanes that have copied, which may be left until their copies land.
  void arrive_lanes(Actor actor, const SlotUse& use, bool on_landing);
  /// A write that counts its bytes on the slot's barrier when they land.
  void send(Actor actor, const SlotUse& use);
  void signalled(int agent) { order_.next_epoch(agent); }

  void complete_phase(Actor actor, const SlotUse& use, Side side);
  void pass(Actor actor, const SlotUse& use, Side side);

  /// A write by threads, or by their cp.async.
  void write(Actor actor, const SlotUse& use, bool by_copy, bool for_threads = false);
  /// Begins a store or a group of MMAs, unless it joins the group before.
  void issue(int agent, Unit unit, bool joins = false);
  /// A read by threads, or else by the agent's latest MMA group or store.
  void read(Actor actor, const SlotUse& use, Unit unit);
  /// If it is an MMA's, that is of the agent's latest group.
  void use_tile(Actor actor, const TileAccess& access, std::optional<Int> index);
  /// The agent has waited until so many of its operations on the unit are unfinished.
  void retire(int agent, Unit unit, Int in_flight);
  void fence(int agent);
  void sync(int agent);

  void stage(Actor actor, StagingId staging);
  void store(Actor actor, StagingId staging);

  /// Once every agent has ended.
  void finish() const;

  /// The first signal or wait that another interleaving pairs with another phase, as a sentence.
  [[nodiscard]] const std::optional<std::string>& ambiguity() const { return ambiguity_; }

  // In checker_state.cpp.
  /// Begins a fingerprint. Each ring's slots are counted from its place in `origins`.
  [[nodiscard]] Fingerprint fingerprint(const std::vector<Int>& origins) const;
  /// As if so many more of a ring's slots had gone by.
  void shift(int rank, ChannelId channel, Int slots);
  void renumber_ctas(int by);
  [[nodiscard]] Int history_size() const { return order_.size(); }

 private:
  struct Barrier {
    PhaseHistory phases;
    /// Since its latest phase ended.
    std::vector<Action> passes{};
    /// The steps that ended its last two phases, by parity.
    std::array<Actor, 2> enders{};
  };
  struct Write {
    Action action;
    /// Of a write through the generic proxy: until its own agent fences it.
    std::optional<Action> unfenced;
    /// A phase of the slot's `full` barrier, whose end shows that it is over.
    std::optional<Int> landing_phase{};
  };
  struct Slot {
    std::array<Barrier, 2> barriers;
    /// Of its content, if it has had any.
    std::optional<Int> sequence{};
    Actor filler{};
    /// What has written over that content, in another ring.
    std::optional<Actor> evicter{};
    std::vector<Write> writes{};
    std::vector<Action> reads{};
    /// Of the content before; every part of the new content must come after them.
    std::vector<Action> earlier_reads{};

    void begin_content(Int new_sequence, Actor actor);
    void add(const Write& write);
    [[nodiscard]] const PhaseHistory& fills() const { return barriers[static_cast<int>(Side::Full)].phases; }
  };
  enum class Staged : std::uint8_t { Written, Fenced, Visible };
  struct StagingRing {
    /// By slot: the store that read it last.
    std::vector<std::optional<Action>> stores;
    std::size_t current = 0;
    Staged state = Staged::Visible;
    int line = 0;
    bool awaits_store = false;
  };
  struct AgentState {
    bool is_one_warp;
    /// Whether one thread signals for several warps, which may be behind it or ahead.
    bool straggles;
    std::vector<StagingRing> stagings{};
    /// By channel: whether it has fenced since it got or wrote a slot.
    std::vector<bool> fenced{};
    bool copying = false;
    /// Its MMA groups and its stores.
    std::array<Int, unit_count> issued{};
    BusyTiles tiles{};
    Int stores_waited = 0;
    /// Only the issuing thread waits for stores; the others learn of it at a sync.
    Int stores_known_done = 0;
    std::optional<Action> last_store{};
    /// By rank: its last signal to that CTA.
    std::map<int, Action> signals{};
  };

  Slot& slot_of(const SlotUse& use) { return slots_[use.cta - who_.front().cta][use.channel][use.slot]; }
  Barrier& barrier_of(const SlotUse& use, Side side) { return slot_of(use).barriers[static_cast<int>(side)]; }
  [[nodiscard]] Action by_threads(Actor actor, const SlotUse& use) const;
  void signal(Actor actor, const SlotUse& use, Side side, bool asynchronous);
  void overwrite(Actor actor, const SlotUse& use);
  [[nodiscard]] bool is_ordered(const Action& earlier, Actor actor, bool by_threads) const;
  [[nodiscard]] bool is_over(const Write& write, const Slot& slot, ClockView by) const;

  // In checker_reuse.cpp.
  void evict_others(Actor actor, const SlotUse& use);
  void evict_channel(Actor actor, int cta, ChannelId channel, const std::string& written);
  void evict_staging(Actor actor, const SlotUse& use, StagingId staging);

  // In checker_state.cpp.
  [[nodiscard]] VectorClock known_to(const std::vector<int>& agents) const;
  void add_action(Fingerprint& print, const Action& action) const;
  void add_agent(Fingerprint& print, int agent) const;
  void add_barrier(Fingerprint& print, const Barrier& barrier, ClockView waiters_know) const;
  void add_content(Fingerprint& print, const Slot& slot, const std::vector<int>& readers) const;

  /// "math 1 of CTA 4 (file:12)".
  template <class Done>
  [[nodiscard]] std::string name(const Done& done) const {
    return describe(pipeline_, who_[done.agent]) + pipeline_.place(done.line);
  }
  [[nodiscard]] std::string name(const SlotUse& use) const;
  static std::string unsynced(const Action& action);
  [[noreturn]] void race(Actor actor, std::string_view verb, const SlotUse& use,
                         const std::string& why) const;

  const Outline& outline_;
  const Pipeline& pipeline_;
  std::vector<Who> who_;
  Order order_;
  std::vector<AgentState> agents_;
  /// By CTA of the cluster, channel and slot.
  std::vector<std::vector<std::vector<Slot>>> slots_;
  std::optional<std::string> ambiguity_;
};

}  // namespace wsmodel::sim
