#pragma once

#include <array>
#include <random>
#include <vector>

#include "sim/memory.h"
#include "sim/program.h"
#include "sim/shared_lanes.h"

// What the engine keeps of each CTA and each running role.

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

/// An mbarrier. A load's landing time is known when it is issued, so a phase can complete ahead of time.
struct Barrier {
  Int expected = 0;
  Int pending = 0;
  double bytes = 0;
  Int phase = 0;
  Completion latest;
  Completion completed;
  std::vector<int> waiters;
};

struct Ring {
  Divisor depth;
  int peers;
  int peer_stride;
  std::vector<std::array<Barrier, 2>> slots;

  [[nodiscard]] Peers peers_of(int cta) const { return Peers::around(cta, peers, peer_stride); }
  [[nodiscard]] int lap_of(Int sequence) const { return depth.divide(static_cast<int>(sequence)); }
  [[nodiscard]] int slot_of(Int sequence) const {
    return static_cast<int>(sequence) - lap_of(sequence) * depth.value;
  }
};

struct Cta {
  std::vector<Ring> rings;
  /// Which of the assignment's items this launch runs: all of its own, if it is persistent.
  int source = 0;
  int first_item = 0;
  int item_count = 0;
  /// Of the whole cluster, in its first CTA: the agents that have ended, and when the last did.
  int ended = 0;
  Real end_ns = 0;
};

struct Sm {
  Server tensor;
  SharedLanes lanes;
  /// The tensor cores' reads, and what else takes its time.
  Server smem;
  Server thread_smem;
  Completion last_mma;
};

struct InFlight {
  /// Oldest first, and never more than a few.
  std::vector<Completion> operations;
};

/// One instance of a role in one CTA.
struct Agent {  // NOLINT(bugprone-exception-escape): as `SharedLanes`.
  Who who;
  const Program* program;
  double warps;
  bool awaits_loads;
  /// Its place among the instances that share an item, and their number.
  int member;
  int team;
  /// By instruction: whether the SM has fetched its code.
  std::vector<bool> fetched;
  /// By instruction, as `load_groups` gives them.
  const std::vector<int>* load_groups;
  int next = 0;
  const PlannedItem* item = nullptr;
  /// Of an instruction that runs in pieces, between which others take their turns.
  Int piece = 0;
  Real now = 0;
  /// When it first worked in this main loop.
  std::optional<double> working_since{};
  /// The loops that it is in, beside that over the items.
  boost::container::small_vector<const NextStep*, 2> loops{};
  bool past_main_loop = false;
  bool has_copied = false;  // In this step.
  /// Whether its main loop waits for all its MMAs, during which its team falls out of step.
  bool drains = false;
  /// Whether it has got a slot since its last MMA.
  bool has_new_slot = false;
  /// While it is on the lanes: for how long it will wait afterwards, and when shared memory has served it.
  std::optional<Real> lane_wait_ns{};
  Real smem_done = 0;
  /// Scales the time of its lane work in this step.
  Real luck = 1;
  /// When all the copies that it has issued will have landed.
  Completion copies{};
  std::array<double, state_count> ns_in{};
  std::vector<Cursor> cursors{};
  std::array<InFlight, unit_count> in_flight{};
  Values values{};
  /// Its own, so that its luck does not change with the order of events.
  std::minstd_rand random{};

  [[nodiscard]] bool in_main_loop() const { return !loops.empty(); }
};

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
