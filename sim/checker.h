#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/pipeline.h"
#include "sim/events.h"

namespace wsmodel::sim {

/// One use of a channel's slot in one CTA.
struct SlotUse {
  int cta;
  ChannelId channel;
  int slot;
  /// Counts the channel's slots from the start of the kernel.
  Int sequence;
};

enum class Side : std::uint8_t { Full, Empty };

/// "math 1 of CTA 4".
std::string describe(const Pipeline& pipeline, const Who& who);

/// Finds races within one cluster by happens-before, so a fault is found whether or not the simulated
/// timing exposes it. Every method may throw `CheckFailed`. Agents are numbered within the cluster.
class Checker {
 public:
  Checker(const Pipeline& pipeline, const Values& values, std::vector<Who> agents);

  void arrive(int agent, const SlotUse& use, Side side);
  void complete_phase(const SlotUse& use, Side side);
  void pass(int agent, const SlotUse& use, Side side);

  /// An asynchronous write is done only when the barrier phase that counts its bytes is.
  void write(int agent, const SlotUse& use, bool asynchronous);
  /// A write by cp.async, which goes through the generic proxy.
  void copy(int agent, const SlotUse& use);
  /// Comes before the arrival of lanes that have copied.
  void put_lanes(int agent, const SlotUse& use, bool on_landing);
  /// An asynchronous read lasts until `retire` covers `ticket`, its number among the agent's MMA groups.
  void read(int agent, const SlotUse& use, std::optional<Int> ticket);
  void retire(int agent, Unit unit, Int count);

  void stage(int agent, StagingId staging);
  void fence(int agent);
  void sync(int agent);
  void store(int agent, StagingId staging);

  void finish() const;

 private:
  using VectorClock = std::vector<Int>;
  struct Barrier {
    VectorClock arriving;
    VectorClock completed;
    Int phases = 0;
  };
  struct Access {
    int agent;
    Int epoch;
    /// A write's barrier phase, or a read's ticket.
    std::optional<Int> pending;
  };
  struct Slot {
    std::array<Barrier, 2> barriers;
    /// By agent: the full phases that it has waited for.
    std::vector<Int> phases_seen;
    Int sequence = -1;
    bool copied = false;
    std::vector<Access> writes;
    std::vector<Access> reads;
    /// Of the content before; every part of the new content must come after them.
    std::vector<Access> earlier_reads;

    void begin_content(Int new_sequence);
  };
  enum class Staged : std::uint8_t { Written, Fenced, Visible };
  struct StagingRing {
    /// By slot: how many stores must be done before it is free.
    std::vector<Int> free_after;
    std::size_t current = 0;
  };
  struct AgentState {
    VectorClock clock;
    /// By ticket: the epoch in which the MMA group was waited for.
    std::vector<Int> mma_epochs;
    std::vector<StagingRing> stagings;
    Staged staged = Staged::Visible;
    /// Channels whose barrier some of its warps may not have passed yet.
    std::set<ChannelId> straggling;
    bool copying = false;
    /// Since it last got a slot.
    bool fenced = false;
    Int stores = 0;
    Int stores_waited = 0;
    /// Only the issuing thread waits for stores; the others learn of it at a `Sync`.
    Int stores_known_done = 0;
    /// By CTA: the epoch of the last arrival there.
    std::map<int, Int> signalled;
  };

  Slot& slot_of(const SlotUse& use);
  [[nodiscard]] std::string name(int agent) const;
  [[noreturn]] void race(int agent, const char* verb, const SlotUse& use, const std::string& why) const;

  const Pipeline& pipeline_;
  std::vector<Who> who_;
  std::vector<AgentState> agents_;
  /// By CTA of the cluster, channel and slot.
  std::vector<std::vector<std::vector<Slot>>> slots_;
};

}  // namespace wsmodel::sim
