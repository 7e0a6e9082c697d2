#pragma once

#include <algorithm>
#include <cmath>

#include "model/cost/real.h"

namespace wsmodel::sim {
inline namespace WSMODEL_NUMBERS {

/// A unit that serves requests in order of arrival.
class Server {
 public:
  /// Returns when the request is done.
  Real serve(Real now, Real duration) { return free_at_ = std::max(free_at_, now) + duration; }
  [[nodiscard]] Real backlog(Real now) const { return std::max<Real>(0.0, free_at_ - now); }

 private:
  Real free_at_ = 0;
};

/// A server made of many channels. Requests collide on some before all are busy, so the time in it is the
/// 2-norm of its `knee` and of the work in flight, and not the larger of them.
class ChannelledServer {
 public:
  /// Returns when the request is done, less the knee.
  Real serve(Real now, Real duration, Real knee) {
    using std::sqrt;
    if (now > updated_) in_flight_ *= std::max<Real>(0.0, 1 - (now - updated_) / stay_), updated_ = now;
    in_flight_ += duration;
    stay_ = sqrt(knee * knee + in_flight_ * in_flight_ + 1e-30);
    return std::max(in_order_.serve(now, duration), now + stay_ - knee);
  }
  [[nodiscard]] Real backlog(Real now) const { return in_order_.backlog(now); }

 private:
  Server in_order_;
  Real in_flight_ = 0;
  Real stay_ = 1;
  Real updated_ = 0;
};

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
