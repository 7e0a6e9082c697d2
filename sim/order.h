#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/expr.h"

// What is known to happen before what, whatever the timing. An agent is one copy of a role in one CTA.

namespace wsmodel::sim {

/// By agent: the latest of its epochs that is known to have begun. An agent's signals end its epochs.
using VectorClock = std::vector<Int>;

void join(VectorClock& into, const VectorClock& other);

/// The phases of one mbarrier, and who knows of them.
class PhaseHistory {
 public:
  explicit PhaseHistory(std::size_t agents) : signalled_(agents), seen_(agents) {}

  [[nodiscard]] Int completed() const { return completed_; }
  /// Of all the signals so far.
  [[nodiscard]] const VectorClock& signalled() const { return signalled_; }

  /// An asynchronous signal takes effect at any time after it is given.
  void signal(const VectorClock& clock, bool asynchronous);
  void complete();
  /// The agent learns of all that came before the latest phase's signals.
  void pass(int agent, VectorClock& clock);

  /// Whether an agent with this clock may rely on the phase being over.
  [[nodiscard]] bool is_known_over(Int phase, const VectorClock& clock) const;

 private:
  struct Ending {
    VectorClock signalled;
    bool asynchronous = false;
  };
  struct Sight {
    Int completed;
    Int epoch;
  };

  Int completed_ = 0;
  VectorClock signalled_;
  bool asynchronous_ = false;
  /// Of the last two phases, by parity.
  std::array<Ending, 2> endings_;
  /// By agent.
  std::vector<std::vector<Sight>> seen_;
};

/// What shows an agent that an action of its own is over.
enum class Until : std::uint8_t { Now, Sync, Mmas, Stores, Copies, Fence, Landing };

/// One step of one agent.
struct Action {
  int agent = 0;
  int line = 0;
  Until until = Until::Now;
  /// The epoch if it is over at once, and otherwise its number among those that end the same way.
  Int ticket = 0;
  /// A barrier phase whose end shows that too.
  const PhaseHistory* lands_on = nullptr;
  Int phase = 0;
};

/// The agents' clocks, and when their unfinished actions ended.
class Order {
 public:
  explicit Order(std::size_t agents);

  VectorClock& clock(int agent) { return agents_[agent].clock; }
  [[nodiscard]] const VectorClock& clock(int agent) const { return agents_[agent].clock; }

  /// An action that lasts until the next `end` of its kind, or the one that covers `ticket`.
  [[nodiscard]] Action begin(int agent, int line, Until until, std::optional<Int> ticket = {}) const;
  /// Ends the agent's first `count` actions of a kind, or all so far.
  void end(int agent, Until until, std::optional<Int> count = {});
  void next_epoch(int agent) { ++agents_[agent].clock[agent]; }

  [[nodiscard]] bool is_over(const Action& action, const VectorClock& by) const;
  /// Whether its own agent has seen it end.
  [[nodiscard]] bool has_ended(const Action& action) const { return is_over(action, clock(action.agent)); }

 private:
  struct Agent {
    VectorClock clock;
    /// By kind and ticket: the epoch in which it ended.
    std::array<std::vector<Int>, static_cast<int>(Until::Landing) + 1> endings;
  };
  std::vector<Agent> agents_;
};

}  // namespace wsmodel::sim
