#include <algorithm>

#include "model/machine/conditions.h"
#include "workflows/sweep/plan.h"

namespace wsmodel {

SweepPoint PointFinder::at(std::size_t point) {
  const SweepBlock& block =
      *std::prev(std::partition_point(plan_.blocks.begin(), plan_.blocks.end(),
                                      [&](const SweepBlock& each) { return each.first_point <= point; }));
  std::size_t rest = point - block.first_point;
  const auto take = [&](std::size_t count) { return std::exchange(rest, rest / count) % count; };
  std::size_t pins = take(block.pin_count);
  const Conditions conditions = block.conditions[take(block.conditions.size())];
  const std::size_t problem = take(block.problems.size());

  if (block.machines.get() != grid_ || block.family != family_ || rest != machine_) machines_.clear();
  grid_ = block.machines.get(), family_ = block.family, machine_ = rest;
  std::shared_ptr<const SweptMachine>& on = machines_[conditions];
  if (!on) {
    const Machine machine = under(conditions, grid_->at(machine_));
    on = std::make_shared<SweptMachine>(SweptMachine{machine, grid_->values_at(machine_), machine_,
                                                     bind_presets(family_->pipeline, machine.limits)});
  }

  const ConfigChoice* choice = block.choices.data();
  while (pins >= choice->pins.size()) pins -= (choice++)->pins.size();
  SweepPoint found = {block.family, on, on->presets, choice, block.baseline};
  block.problems.apply(problem, found.binding);
  complete_sizes(block.family->pipeline, found.binding);
  choice->pins.apply(pins, found.binding);
  return found;
}

}  // namespace wsmodel
