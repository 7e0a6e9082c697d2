#pragma once

#include <array>
#include <map>
#include <vector>

#include "sim/program.h"
#include "sim/shapes.h"

namespace wsmodel::sim {

/// What a program does with one channel.
struct ChannelRole {
  /// By side.
  std::array<bool, 2> waits{};
  std::array<bool, 2> signals{};
  bool reads = false;
  /// Which of a `Cursor`'s counts it relies on.
  std::array<bool, 3> counts{};
};

/// What the course of one loop's trips depends on.
struct LoopOutline {
  /// The conditions, counts and bytes inside it that read its counter.
  std::vector<Expr> probes{};
  /// The loops inside it, each after those around it.
  std::vector<NextStep> inner{};
};

/// The part of a role's program that the protocol depends on.
struct RoleOutline {
  int role;
  int instance;
  /// It jumps over the loops and branches that touch no barrier, no shared memory and no MMA's registers.
  Program program;
  std::vector<ChannelRole> channels{};
  bool has_items = false;
  /// Whether it has a main loop.
  bool has_steps = false;
  /// All that its course depends on, as conditions, counts and bytes: outside the loop over items, and
  /// inside.
  std::vector<Expr> cta_probes{};
  std::vector<Expr> item_probes{};
  /// By their `exit`. One comes after those inside it.
  std::map<int, LoopOutline> loops{};
};

/// A pipeline under one config, as the protocol check sees it.
struct Outline {
  Outline(const Pipeline& of, const Values& config);

  [[nodiscard]] int cluster_size() const { return cluster.m * cluster.n * cluster.k; }
  /// Numbers the cluster's rings, of which each CTA has one for each channel.
  [[nodiscard]] std::size_t ring_index(int rank, std::size_t channel) const {
    return rank * rings.size() + channel;
  }
  [[nodiscard]] std::size_t ring_count() const { return ring_index(cluster_size(), 0); }
  [[nodiscard]] bool is_awaited(ChannelId channel, Side side) const;

  const Pipeline& pipeline;
  Values values;
  ClusterShape cluster;
  std::vector<TensorShape> tensors;
  std::vector<RingShape> rings;
  /// By channel: its signals and loads stay within runs of so many CTAs.
  std::vector<int> reaches;
  /// By channel: whether it shares its memory with another ring.
  std::vector<bool> is_reused;
  /// Steps within which the deepest ring comes round and settles. No shorter stretch is worth a skip.
  Int lap = 4;
  /// A CTA's agents.
  std::vector<RoleOutline> roles;
};

}  // namespace wsmodel::sim
