#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/expr/expr.h"

namespace wsmodel::sim {

/// Writes a checker's state so that two states read the same only if all that follows goes the same way.
///
/// The checker asks only whether a clock has reached the epoch of an event. So an epoch is written as its
/// rank among its agent's events, and those that every agent knows of are left out.
class Fingerprint {
 public:
  /// By agent: the latest epoch that all know of.
  explicit Fingerprint(std::vector<Int> common) : common_(std::move(common)), epochs_(common_.size()) {}

  [[nodiscard]] const std::vector<Int>& common() const { return common_; }

  void add(Int word) { words_.push_back(word); }
  void add_flag(bool flag) { add(flag ? 1 : 0); }
  void add_event(int agent, Int epoch) {
    add(agent);
    events_.push_back(words_.size());
    add(epoch);
    if (epoch > common_[agent]) epochs_[agent].push_back(epoch);
  }
  /// A clock that is only ever joined to others that have reached `least`.
  void add_clock(std::span<const Int> clock, std::span<const Int> least) {
    const bool adds_nothing = std::equal(clock.begin(), clock.end(), least.begin(), std::less_equal());
    add_flag(adds_nothing);
    if (adds_nothing) return;
    clocks_.push_back(words_.size());
    for (std::size_t agent = 0; agent < clock.size(); ++agent) add(std::max(clock[agent], least[agent]));
  }

  std::vector<Int> take() && {
    for (std::vector<Int>& epochs : epochs_) {
      std::sort(epochs.begin(), epochs.end());
      epochs.erase(std::unique(epochs.begin(), epochs.end()), epochs.end());
    }
    for (const std::size_t place : events_) rank(words_[place], epochs_[words_[place - 1]]);
    for (std::size_t place : clocks_) {
      for (const std::vector<Int>& epochs : epochs_) rank(words_[place++], epochs);
    }
    return std::move(words_);
  }

 private:
  static void rank(Int& epoch, const std::vector<Int>& epochs) {
    epoch = std::upper_bound(epochs.begin(), epochs.end(), epoch) - epochs.begin();
  }

  std::vector<Int> common_;
  std::vector<std::vector<Int>> epochs_;
  std::vector<Int> words_;
  /// Places in `words_`.
  std::vector<std::size_t> events_;
  std::vector<std::size_t> clocks_;
};

}  // namespace wsmodel::sim
