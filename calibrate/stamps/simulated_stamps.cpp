#include "calibrate/stamps/simulated_stamps.h"

#include <array>
#include <map>

#include "sim/simulate.h"

namespace wsmodel {
namespace {

/// The simulator runs a non-persistent kernel's CTAs one after another in a slot, so each prologue in a slot
/// starts another CTA's track.
class StampLog final : public sim::Listener {
 public:
  void on_stamp(const sim::Who& who, int label, bool /*everywhere*/, double ns, double cycles) override {
    const bool starts = label == Instrumented::prologue;
    int& launches = launches_[{who.cta, who.role, who.instance}];
    if (starts) ++launches;
    const bool in_first_cta = who.cta == 0 && launches == 1;
    if (in_first_cta || starts || label == Instrumented::exit)
      ctas_[{launches, who.cta}][{who.role, who.instance}].push_back({label, cycles, ns});
  }

  std::vector<Track> take_tracks() {
    std::vector<Track> tracks;
    int cta = 0;
    for (auto& launched : ctas_) {
      for (auto& [copy, moments] : launched.second)
        tracks.push_back({cta, copy.first, copy.second, 0, 0, std::move(moments), false});
      ++cta;
    }
    return tracks;
  }

 private:
  /// By slot, role and instance.
  std::map<std::array<int, 3>, int> launches_;
  /// By launch and slot, and then by role and instance.
  std::map<std::pair<int, int>, std::map<std::pair<int, int>, std::vector<Moment>>> ctas_;
};

}  // namespace

SimulatedStamps simulate_stamps(const Instrumented& instrumented, const Values& values,
                                const Machine& machine, Int step_budget) {
  StampLog log;
  const sim::Result result =
      sim::simulate(instrumented.pipeline, values, machine, {.step_budget = step_budget, .listener = &log});
  return {log.take_tracks(), result.simulated_share};
}

}  // namespace wsmodel
