#include "model/cost/demand.h"

#include <cmath>

#include "model/cost/step_sums.h"

namespace wsmodel {
namespace {

using Sums = DemandOf<Expr>;

void make_groups_a_batch(Demand& d) {
  d.batches = d.groups;
  d.rows /= d.groups;
  d.extent_m /= d.groups;
  d.store.tensor_bytes /= d.groups;
  for (Demand::Stream& load : d.loads) load.tensor_bytes /= load.follows == Axis::M ? d.groups : 1;
}

/// Drops the tensors that only other problems of the family load.
template <class Streams, class IsUnused>
void drop_streams(Streams& loads, const IsUnused& is_unused) {
  loads.erase(std::remove_if(loads.begin(), loads.end(), is_unused), loads.end());
}

}  // namespace

SplitKPlan split_plan_of(const Demand& d) {
  const auto whole = [](double value) { return static_cast<int>(value); };
  return SplitKPlan::make(whole(std::round(d.rows * d.columns * d.batches)), whole(d.most_steps),
                          whole(d.reduction), whole(d.split), whole(d.hand_off_steps),
                          whole(d.resident_clusters));
}

DemandModel::DemandModel(const Pipeline& pipeline)
    : survey_(static_cast<int>(pipeline.symbols.size())), expressions_(sum_up(pipeline, survey_)) {
  record();
}

DemandModel::DemandModel(Sums sums, Survey survey)
    : survey_(std::move(survey)), expressions_(std::move(sums)) {
  record();
}

void DemandModel::record() {
  const auto add = [&](const Expr& field) { fields_.push_back(tape_.add(field)); };
  Sums::each_geometry(expressions_, add);
  Sums::each_resource(expressions_, add);
}

DemandModel DemandModel::after(Substitution& substitution) const {
  Sums sums = expressions_;
  const auto rewrite = [&](Expr& field) { field = substitution(field); };
  Sums::each_geometry(sums, rewrite);
  Sums::each_resource(sums, rewrite);
  drop_streams(sums.loads, [](const Sums::Stream& load) { return load.tensor_bytes.is(0); });
  return {std::move(sums), survey_.after(substitution)};
}

Demand DemandModel::evaluate(const Values& values, bool at_least) const {
  Demand demand;
  Tape::Registers registers;
  demand.is_sampled = survey_.run(tape_, values, registers, at_least);
  demand.finds_lengths = expressions_.finds_lengths;
  for (const Sums::RoleDemand& role : expressions_.roles) {
    Demand::RoleDemand& own = demand.roles.emplace_back();
    own.feeds = role.feeds, own.works = role.works;
  }
  for (const Sums::LoopDemand& loop : expressions_.loops)
    demand.loops.emplace_back().role_index = loop.role_index;
  for (const Sums::Stream& load : expressions_.loads) {
    Demand::Stream& own = demand.loads.emplace_back();
    own.follows = load.follows, own.fills_rows = load.fills_rows, own.is_private = load.is_private;
    own.is_even = load.is_even;
  }
  const Tape::Register* next = fields_.data();
  const auto fill = [&](double& field) { field = static_cast<double>(registers[*next++]); };
  Demand::each_geometry(demand, fill);
  Demand::each_resource(demand, fill);
  drop_streams(demand.loads, [](const Demand::Stream& load) { return load.tensor_bytes == 0; });
  if (demand.groups > 0) make_groups_a_batch(demand);
  demand.most_steps = demand.steps;
  if (demand.mean_steps > 0) demand.steps = demand.mean_steps / Survey::unit;
  demand.spread_steps /= Survey::unit;
  for (double* steps : {&demand.reach_steps, &demand.longest_steps})
    *steps = std::max(demand.steps, *steps / Survey::unit);
  // A kernel need not touch all of a tensor.
  for (Demand::Stream& load : demand.loads) {
    load.tensor_bytes = std::min(
        load.tensor_bytes, load.is_even ? boxed_bytes(demand, load) : load.distinct_bytes / demand.batches);
  }
  drop_streams(demand.loads, [](const Demand::Stream& load) { return !load.is_even && load.bytes == 0; });
  demand.store.tensor_bytes = std::min(
      demand.store.tensor_bytes, demand.rows * demand.columns * cluster_size_of(demand) * demand.store.bytes);
  return demand;
}

}  // namespace wsmodel
