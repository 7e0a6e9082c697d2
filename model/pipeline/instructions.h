#pragma once

namespace wsmodel {

/// Work on registers, as counts of instructions. `T` is `Expr` in a pipeline, and `double` once evaluated.
template <class T>
struct Instructions {
  /// By pipe, and summed over the lanes that issue them. The half-rate pipes run comparisons, conversions,
  /// logic and arithmetic on 16-bit pairs, and the SFU runs exponentials and reciprocals.
  T full_rate{}, half_rate{}, sfu{};
  /// Of those, the ones that wait for the result of the one before.
  T dependent{};
  /// Of each warp: branches on a vote, which wait for all the work before them, and loads from DRAM that it
  /// waits for one after another.
  T votes{}, misses{};
  /// A further wait, which a pipeline's author has measured.
  T stall_cycles{};

  [[nodiscard]] T issued() const { return full_rate + half_rate + sfu; }

  /// The counts that `by_lane` makes of the sums over lanes, and `by_warp` of the others.
  template <class ByLane, class ByWarp>
  [[nodiscard]] auto map(const ByLane& by_lane, const ByWarp& by_warp) const {
    return Instructions<decltype(by_lane(sfu))>{by_lane(full_rate),   by_lane(half_rate), by_lane(sfu),
                                                by_lane(dependent),   by_warp(votes),     by_warp(misses),
                                                by_warp(stall_cycles)};
  }

  template <class Self, class Visit>
  static void each(Self& self, const Visit& visit) {
    for (auto* count : {&self.full_rate, &self.half_rate, &self.sfu, &self.dependent, &self.votes,
                        &self.misses, &self.stall_cycles})
      visit(*count);
  }

  friend Instructions operator-(const Instructions& a, const Instructions& b) {
    const auto negated = [](const T& count) { return 0 - count; };
    return a + b.map(negated, negated);
  }
  friend Instructions operator+(const Instructions& a, const Instructions& b) {
    return {a.full_rate + b.full_rate,      a.half_rate + b.half_rate, a.sfu + b.sfu,
            a.dependent + b.dependent,      a.votes + b.votes,         a.misses + b.misses,
            a.stall_cycles + b.stall_cycles};
  }
};

}  // namespace wsmodel
