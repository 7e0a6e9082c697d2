#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/protocol/fingerprint.h"

// What is known to happen before what, whatever the timing. An agent is one instance of a role in one CTA.

namespace wsmodel::sim {

/// By agent: the latest of its epochs that is known to have begun. An agent's signals end its epochs.
using VectorClock = std::vector<Int>;
using ClockView = std::span<const Int>;

void join(std::span<Int> into, ClockView other);

/// The phases of one mbarrier, and who knows of them.
class PhaseHistory {
 public:
  explicit PhaseHistory(std::size_t agents) : agents_(agents), rows_(RowCount * agents) {}

  [[nodiscard]] Int completed() const { return completed_; }
  /// Of all the signals so far.
  [[nodiscard]] ClockView signalled() const { return row(Signalled); }

  /// An asynchronous signal takes effect at any time after it is given.
  void signal(int agent, ClockView clock, bool asynchronous);
  void complete();
  /// The agent learns of all that came before the latest phase's signals.
  void pass(int agent, VectorClock& clock);

  /// Whether an agent with this clock may rely on the phase being over.
  [[nodiscard]] bool is_known_over(Int phase, ClockView clock) const;

  /// `waiters_know` is what all know that ever wait on it.
  void add_to(Fingerprint& print, ClockView waiters_know) const;

 private:
  /// Each has an epoch for every agent, or 0. The last two phases have a row of each kind, by parity.
  enum Row : int {
    Signalled,
    /// As the latest phase ended.
    Released,
    /// When each signalled the open phase,
    OpenSignals,
    /// or one that has ended,
    Signals,
    /// and when it first saw that one end.
    Sights = Signals + 2,
    RowCount = Sights + 2,
  };

  [[nodiscard]] ClockView row(Int index) const { return ClockView(rows_).subspan(index * agents_, agents_); }
  std::span<Int> row(Int index) { return std::span(rows_).subspan(index * agents_, agents_); }

  std::size_t agents_;
  std::vector<Int> rows_;
  Int completed_ = 0;
  bool is_open_asynchronous_ = false;
  std::array<bool, 2> was_asynchronous_{};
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

  /// Whether the same step takes both, so that the later of them also ends later.
  [[nodiscard]] bool is_like(const Action& other) const {
    return agent == other.agent && line == other.line && until == other.until;
  }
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

  /// The epoch in which its own agent saw it end, if it has.
  [[nodiscard]] std::optional<Int> ending(const Action& action) const;
  [[nodiscard]] bool is_over(const Action& action, ClockView by) const;

  /// Of what it remembers, in numbers.
  [[nodiscard]] Int size() const;

 private:
  struct Agent {
    VectorClock clock;
    /// By kind and ticket: the epoch in which it ended.
    std::array<std::vector<Int>, static_cast<int>(Until::Landing) + 1> endings;
  };
  std::vector<Agent> agents_;
};

}  // namespace wsmodel::sim
