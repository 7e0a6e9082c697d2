#pragma once

#include <array>
#include <stdexcept>
#include <vector>

#include "model/cost/real.h"
#include "sim/clock.h"
#include "sim/events.h"
#include "sim/sampling/plan.h"

namespace wsmodel::sim {

/// When one SM was at work.
struct SmActivity {
  /// When its first roles started.
  std::optional<double> start;
  double end = 0;
  /// Of each main loop: from its first work to the end of its last.
  std::vector<std::pair<double, double>> loops;

  void enter(double now) { start = std::min(now, start.value_or(now)); }
};

/// A sound pipeline can stall only if its loops are thinned.
struct Stalled : std::logic_error {
  using logic_error::logic_error;
};

inline namespace WSMODEL_NUMBERS {

struct Run {
  Real end_ns = 0;
  double cycles = 0;
  Activity work;
  /// By role and state, summed over the role's instances in all CTAs.
  std::vector<std::array<double, state_count>> role_ns;
  /// Of each cluster's place on the GPU: when the last cluster in it ended.
  std::vector<double> cluster_ends;
  std::vector<int> cluster_gpcs;
  std::vector<SmActivity> sms;
};

/// Executes every step of every role of every CTA in time order. Throws `CheckFailed` or `Stalled` if they
/// get stuck.
Run execute(const Pipeline& pipeline, const Values& values, const RealMachine& machine,
            const RolePrograms& programs, const Plan& plan, const Pacing& pacing, Listener* listener);

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel::sim
