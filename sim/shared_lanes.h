#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "model/cost/lanes.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

/// One SM's ALUs and SFUs. The agents that are at work share each pipe evenly, and all are slower while the
/// tensor core runs. Calls must come in time order.
class SharedLanes {  // NOLINT(bugprone-exception-escape): moving a small vector may allocate.
 public:
  /// The work takes `duration` if it has the SM to itself.
  void begin(int agent, Real now, const LaneCost& cost, Real duration) {
    advance(now);
    jobs_.push_back({agent, duration, cost.alu / cost.issuing, cost.sfu / cost.issuing});
  }

  /// From `now` on, until then, all work takes `slowdown` times as long.
  void keep_tensor_busy(Real now, Real until, Real slowdown) {
    advance(now);
    tensor_until_ = until;
    slowdown_ = slowdown;
  }

  /// When the agent's work ends, unless more comes meanwhile. So it is to ask again then.
  Real end_of(int agent, Real now) {
    advance(now);
    const auto is_own = [&](const Job& job) { return job.agent == agent; };
    if (std::none_of(jobs_.begin(), jobs_.end(), is_own)) return now;
    SharedLanes ahead = *this;
    while (std::any_of(ahead.jobs_.begin(), ahead.jobs_.end(), is_own)) ahead.run_to_next_change(1e30);
    return std::max(now, ahead.time_);
  }

 private:
  struct Job {
    int agent;
    Real left;
    /// Its shares of the two kinds of pipe, if it runs alone.
    Real alu;
    Real sfu;
    Real slowdown = 1;
  };

  void advance(Real now) {
    while (!jobs_.empty() && time_ < now) run_to_next_change(now);
    time_ = std::max(time_, now);
  }

  void run_to_next_change(Real limit) {
    const bool beside_mmas = time_ < tensor_until_;
    Real end = beside_mmas ? std::min(limit, tensor_until_) : limit;
    for (Job& job : jobs_) {
      // Another job takes no more turns at a pipe than this one does.
      Real alu = 0;
      Real sfu = 0;
      for (const Job& other : jobs_) alu += std::min(job.alu, other.alu), sfu += std::min(job.sfu, other.sfu);
      job.slowdown = std::max<Real>({1.0, alu, sfu}) * (beside_mmas ? slowdown_ : 1);
      end = std::min(end, time_ + job.left * job.slowdown);
    }
    for (Job& job : jobs_) job.left -= (end - time_) / job.slowdown;
    // Rounding must leave no sliver, which time could not advance by.
    const Real nothing = 1e-12 * end;
    jobs_.erase(
        std::remove_if(jobs_.begin(), jobs_.end(), [&](const Job& job) { return job.left <= nothing; }),
        jobs_.end());
    time_ = end;
  }

  boost::container::small_vector<Job, 4> jobs_;
  Real time_ = 0;
  Real tensor_until_ = 0;
  Real slowdown_ = 1;
};

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
