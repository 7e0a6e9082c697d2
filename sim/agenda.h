#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace wsmodel::sim {

/// When each agent is next due. A tournament tree over packed keys has no unpredictable branch, and so is
/// several times as fast here as std::priority_queue. Times closer than a part in 2^32 count as equal.
class Agenda {
 public:
  explicit Agenda(std::size_t agents) : leaves_(std::bit_ceil(agents)), tree_(2 * leaves_, never) {}

  [[nodiscard]] bool empty() const { return tree_[1] == never; }
  [[nodiscard]] bool has_one_before(double time) const { return tree_[1] < key_of(time); }

  void add(int agent, double time) { set(agent, key_of(time) | static_cast<std::uint64_t>(agent)); }
  /// Removes the earliest agent; among equals, the lowest.
  int pop() {
    const auto agent = static_cast<int>(tree_[1] & agent_mask);
    set(agent, never);
    return agent;
  }

 private:
  static constexpr std::uint64_t never = ~std::uint64_t{0};
  static constexpr std::uint64_t agent_mask = (1U << 20) - 1;

  /// Doubles that are not negative order as their bits do.
  static std::uint64_t key_of(double time) { return std::bit_cast<std::uint64_t>(time) & ~agent_mask; }

  void set(int agent, std::uint64_t key) {
    std::size_t node = leaves_ + agent;
    for (; node > 1; node /= 2) {
      tree_[node] = key;
      key = std::min(key, tree_[node ^ 1]);
    }
    tree_[1] = key;
  }

  std::size_t leaves_;
  std::vector<std::uint64_t> tree_;
};

}  // namespace wsmodel::sim
