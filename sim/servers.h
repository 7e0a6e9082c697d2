#pragma once

#include <algorithm>
#include <cmath>

namespace wsmodel::sim {

/// A unit that serves requests in order of arrival.
class Server {
 public:
  /// Returns when the request is done.
  double serve(double now, double duration) { return free_at_ = std::max(free_at_, now) + duration; }
  [[nodiscard]] double backlog(double now) const { return std::max(0.0, free_at_ - now); }

 private:
  double free_at_ = 0;
};

/// A server made of many channels. Requests collide on some before all are busy, so the time in it is the
/// 2-norm of its `knee` and of the work in flight, and not the larger of them.
class ChannelledServer {
 public:
  /// Returns when the request is done, less the knee.
  double serve(double now, double duration, double knee) {
    if (now > updated_) in_flight_ *= std::max(0.0, 1 - (now - updated_) / stay_), updated_ = now;
    in_flight_ += duration;
    stay_ = std::sqrt(knee * knee + in_flight_ * in_flight_ + 1e-30);
    return std::max(in_order_.serve(now, duration), now + stay_ - knee);
  }
  [[nodiscard]] double backlog(double now) const { return in_order_.backlog(now); }

 private:
  Server in_order_;
  double in_flight_ = 0;
  double stay_ = 1;
  double updated_ = 0;
};

}  // namespace wsmodel::sim
