#include "calibrate/score/residuals.h"

#include <algorithm>

#include "calibrate/score/accuracy.h"
#include "model/cost/physics.h"

namespace wsmodel {
namespace {

constexpr std::size_t least_rows = 15;

/// A new ratio is equally likely to take any of n + 1 places among n others, so at most a twentieth fall
/// beyond each of these ends. Below 19 ratios that would need ends beyond the extremes, which stand in for
/// them.
RatioInterval conformal_interval(std::vector<double> ratios) {
  std::sort(ratios.begin(), ratios.end());
  const std::size_t place = std::max<std::size_t>(1, (ratios.size() + 1) / 20);
  return {ratios[place - 1], ratios[ratios.size() - place], std::ssize(ratios)};
}

ResidualGroup group_of(const Measurement& m) {
  return group_of(m.family->demand.evaluate(m.values), m.conditions);
}

}  // namespace

ResidualGroup group_of(const Demand& demand, Conditions conditions) {
  if (conditions.sustained) return ResidualGroup::Sustained;
  const SplitKPlan split_plan = split_plan_of(demand);
  const bool straggles =
      !streams_k(demand) && split_plan.shared_tiles > 0 && split_plan.dealt() > split_plan.clusters;
  const auto has_softmax = [](const Demand::RoleDemand& role) {
    return role.step.flop > 0 && role.step.instructions.sfu > 0;
  };
  if (std::any_of(demand.roles.begin(), demand.roles.end(), has_softmax))
    return straggles ? ResidualGroup::SplitSoftmax : ResidualGroup::Softmax;
  const bool copies = std::any_of(demand.loads.begin(), demand.loads.end(),
                                  [](const Demand::Stream& load) { return load.blocks > 0; });
  if (copies) return ResidualGroup::Copies;
  // In these the CTAs fall out of step, or contend for something that good configs barely use.
  const bool stores_directly = demand.store.boxes == 0 && demand.cluster_k == 1;
  const bool irregular =
      straggles || stores_directly || demand.persistent == 0 || demand.cluster_m * demand.cluster_n > 4;
  if (irregular) return ResidualGroup::Irregular;
  const bool straddles = std::any_of(
      demand.loads.begin(), demand.loads.end(),
      [](const Demand::Stream& load) { return static_cast<Int>(load.pitch_bytes) % line_bytes != 0; });
  return straddles ? ResidualGroup::Straddling : ResidualGroup::Tma;
}

Residuals residuals_of(const Machine& machine, const std::vector<Measurement>& held_out) {
  Residuals residuals;
  for (const Engine engine : all_engines) {
    const std::vector<Estimate> estimates = estimate_all(engine, held_out, machine);
    std::map<ResidualGroup, std::vector<double>> ratios;
    for (std::size_t i = 0; i < held_out.size(); ++i) {
      for (const ResidualGroup group : {group_of(held_out[i]), ResidualGroup::Pooled})
        ratios[group].push_back(held_out[i].time_us / estimates[i].time_us);
    }
    for (const auto& [group, values] : ratios) {
      if (values.size() >= least_rows) residuals[name_of(engine)][group] = conformal_interval(values);
    }
  }
  return residuals;
}

std::optional<TimeInterval> interval_of(const Residuals& residuals, Engine engine, ResidualGroup group,
                                        double predicted_us) {
  const auto groups = residuals.find(name_of(engine));
  if (groups == residuals.end()) return std::nullopt;
  const ResidualGroup akin = group == ResidualGroup::SplitSoftmax ? ResidualGroup::Softmax : group;
  for (const ResidualGroup each : {group, akin, ResidualGroup::Pooled}) {
    if (const auto found = groups->second.find(each); found != groups->second.end())
      return TimeInterval{found->second.low * predicted_us, found->second.high * predicted_us};
  }
  return std::nullopt;
}

std::optional<TimeInterval> interval_of(const Residuals& residuals, Engine engine,
                                        const Measurement& measurement, double predicted_us) {
  return interval_of(residuals, engine, group_of(measurement), predicted_us);
}

}  // namespace wsmodel
