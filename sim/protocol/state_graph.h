#pragma once

#include <boost/container_hash/hash.hpp>
#include <deque>
#include <unordered_map>

#include "sim/protocol/cluster_run.h"

namespace wsmodel::sim {

/// The states that a cluster can be in between two waves. It runs each kind of wave once from each state.
class StateGraph {
 public:
  static constexpr int outside = -1;

  /// A cluster's state. With `origins`, a fault names its slots and CTAs.
  struct Place {
    int state = outside;
    std::optional<std::vector<Int>> origins{};
    int first_cta = 0;
  };

  StateGraph(const Outline& outline, Lastness lastness, Effort& effort)
      : outline_(outline), lastness_(lastness), effort_(effort) {}

  /// Moves on by a wave, which starts the cluster if it is `outside`, and ends it if its kind is negative.
  /// Throws `CheckFailed`.
  template <class MakeTurns>
  std::optional<Cycle> advance(Place& place, Int kind, const MakeTurns& make_turns) {
    effort_.spend(20);
    Edges& edges = place.state == outside ? starts_ : states_[place.state].edges;
    auto known = edges.find(kind);
    if (known == edges.end()) known = edges.emplace(kind, run(place, {kind, make_turns()})).first;
    const Edge& edge = known->second;
    place.state = edge.to;
    for (std::size_t i = 0; place.origins && i < edge.slots.size(); ++i) (*place.origins)[i] += edge.slots[i];
    return edge.cycle;
  }

 private:
  struct Edge {
    int to;
    /// By ring: those that go by.
    std::vector<Int> slots{};
    std::optional<Cycle> cycle{};
  };
  using Edges = std::unordered_map<Int, Edge>;
  struct State {
    ClusterRun run;
    Edges edges{};
  };

  Edge run(const Place& place, const Wave& wave) {
    const bool starts = place.state == outside;
    ClusterRun run = starts ? ClusterRun(outline_, wave, lastness_) : states_[place.state].run;
    if (place.origins) run.renumber(*place.origins, place.first_cta);
    const std::vector<Int> before = run.origins();
    const std::optional<Cycle> cycle = run.run(starts ? Wave{} : wave, effort_);
    if (!starts && wave.kind < 0) return run.finish(), Edge{outside};

    std::vector<Int> slots = run.origins();
    std::ranges::transform(slots, before, slots.begin(), std::minus());
    const auto [entry, is_new] = numbers_.try_emplace(run.fingerprint(effort_), std::ssize(states_));
    if (is_new) states_.push_back({std::move(run)});
    return {entry->second, std::move(slots), cycle};
  }

  const Outline& outline_;
  Lastness lastness_;
  Effort& effort_;
  Edges starts_;
  std::deque<State> states_;
  std::unordered_map<std::vector<Int>, int, boost::hash<std::vector<Int>>> numbers_;
};

}  // namespace wsmodel::sim
