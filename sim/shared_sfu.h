#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "model/machine/rates.h"

namespace wsmodel::sim {

/// One SM's SFUs. The agents that are at work share them evenly, and get less of them while the tensor core
/// runs. Calls must come in time order.
class SharedSfu {  // NOLINT(bugprone-exception-escape): moving a small vector may allocate.
 public:
  /// `busy` is the unit's time for the work, and `alone` the agent's own with the SM to itself.
  void begin(const Rates& rates, int agent, double now, double busy, double alone) {
    advance(rates, now);
    jobs_.push_back({agent, busy, busy / std::max(busy, alone)});
  }

  void keep_tensor_busy(const Rates& rates, double now, double until) {
    advance(rates, now);
    tensor_until_ = until;
  }

  /// When the agent's work ends, unless more comes meanwhile. So it is to ask again then.
  double end_of(const Rates& rates, int agent, double now) {
    advance(rates, now);
    SharedSfu ahead = *this;
    const auto is_own = [&](const Job& job) { return job.agent == agent; };
    while (std::any_of(ahead.jobs_.begin(), ahead.jobs_.end(), is_own)) ahead.run_to_next_change(rates, 1e30);
    return std::max(now, ahead.time_);
  }

 private:
  struct Job {
    int agent;
    double left;
    double most_speed;
  };

  void advance(const Rates& rates, double now) {
    while (!jobs_.empty() && time_ < now) run_to_next_change(rates, now);
    time_ = std::max(time_, now);
  }

  void run_to_next_change(const Rates& rates, double limit) {
    const double conflict = time_ < tensor_until_ ? 1 : 0;
    const double share = 1 / (static_cast<double>(jobs_.size()) * (1 + conflict * rates.sfu_conflict));
    const auto speed = [&](const Job& job) {
      return std::min(share, job.most_speed / (1 + conflict * rates.sfu_warp_conflict));
    };
    double end = conflict > 0 ? std::min(limit, tensor_until_) : limit;
    for (const Job& job : jobs_) end = std::min(end, time_ + job.left / speed(job));
    for (Job& job : jobs_) job.left -= (end - time_) * speed(job);
    // Rounding must leave no sliver, which time could not advance by.
    const double nothing = 1e-12 * end;
    jobs_.erase(
        std::remove_if(jobs_.begin(), jobs_.end(), [&](const Job& job) { return job.left <= nothing; }),
        jobs_.end());
    time_ = end;
  }

  boost::container::small_vector<Job, 4> jobs_;
  double time_ = 0;
  double tensor_until_ = 0;
};

}  // namespace wsmodel::sim
