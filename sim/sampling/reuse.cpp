#include "sim/sampling/reuse.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "model/cost/physics.h"
#include "model/pipeline/resources.h"
#include "sim/program.h"

namespace wsmodel::sim {

Reuse::Reuse(const Pipeline& pipeline, const Values& values, const Rates& rates)
    : rates_(rates),
      values_(values),
      sides_(2),
      steps_(static_cast<double>(pipeline.schedule.steps.evaluate(values))) {
  const Schedule& schedule = pipeline.schedule;
  sides_[0].extent = schedule.extent_m.evaluate(values);
  sides_[0].tile = schedule.tile_m.evaluate(values);
  sides_[1].extent = schedule.extent_n.evaluate(values);
  sides_[1].tile = schedule.tile_n.evaluate(values);
  for (TensorId id = 0; id < std::ssize(pipeline.tensors); ++id) {
    const Tensor& tensor = pipeline.tensors[id];
    double bytes = 1;
    for (const Expr& factor : {tensor.layers, tensor.rows, tensor.columns, tensor.element_bytes})
      bytes *= static_cast<double>(factor.evaluate(values));
    const Sharing sharing = sharing_of(pipeline, id);
    const std::size_t place = place_of_age(sharing, id);
    if (!is_loaded(pipeline, id) || sharing.is_private) {
      output_bytes_ += bytes / static_cast<double>(sides_[0].extent) / static_cast<double>(sides_[1].extent);
    } else if (sharing.is_even) {
      sides_[place].row_bytes += bytes / static_cast<double>(sides_[place].extent);
    } else {
      sides_.resize(place + 1);
      sides_[place].panel = panel_of(pipeline, id);
      sides_[place].tensor_bytes = bytes;
    }
  }
}

Reuse::Need Reuse::need_of(const WorkItem& item, std::size_t side) {
  const std::optional<Panel>& panel = sides_[side].panel;
  if (!panel) {
    return {static_cast<std::uint64_t>(Int{item.batch} << 32 | (side == 0 ? item.m : item.n)),
            side == 0 ? item.n : item.m, item.first_step, item.first_step + item.steps,
            real_rows(item, side) * sides_[side].row_bytes / steps_};
  }
  NextItem{}.enter(item, values_);
  const auto at = [&](const Expr& e) { return e.evaluate(values_); };
  const Box& box = panel->origin;
  Need need = {boost::hash_value(std::array{at(box.row), at(box.column), at(box.batch), at(box.layer)}) / 2,
               static_cast<int>(boost::hash_value(std::array{item.m, item.n, item.batch})), 0, 0, 0};
  for (const auto& [loop, bytes] : panel->sweeps) {
    const auto step = [&](const Expr& e) { return static_cast<int>(std::clamp<Int>(at(e), 0, most_trips)); };
    if (step(loop.end) <= step(loop.begin) || at(bytes) == 0) continue;
    need.first_step = need.end_step == 0 ? step(loop.begin) : std::min(need.first_step, step(loop.begin));
    need.end_step = std::max(need.end_step, step(loop.end));
    need.step_bytes = std::max(need.step_bytes, static_cast<double>(at(bytes)));
  }
  need.step_bytes =
      std::min(need.step_bytes, sides_[side].tensor_bytes / std::max(1, need.end_step - need.first_step));
  return need;
}

double Reuse::real_rows(const WorkItem& item, std::size_t axis) const {
  const Side& side = sides_[axis];
  if (axis == 0 && item.end_row > 0)
    return static_cast<double>(std::clamp<Int>(item.end_row - item.first_row, 0, side.tile));
  return static_cast<double>(
      std::clamp<Int>(side.extent - (axis == 0 ? item.m : item.n) * side.tile, 0, side.tile));
}

void Reuse::date(std::span<PlannedItem> wave) {
  std::vector<Age> since = left_;
  for (std::size_t i = since.size(); i-- > 1;) {
    since[i - 1].bytes += since[i].bytes;
    since[i - 1].shared_bytes += since[i].shared_bytes;
  }
  for (PlannedItem& item : wave) {
    item.ages.resize(sides_.size());
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      if (!is_used(side)) continue;
      const Need need = need_of(item.work, side);
      const Use& use = sides_[side].last_uses[need.panel];
      if (use.wave < 0) continue;
      const double known = std::min(need.end_step, use.end_step) - std::max(need.first_step, use.first_step);
      item.ages[side] = {
          since[use.wave].bytes, since[use.wave].shared_bytes, use.first_step, use.end_step,
          side < 2 ? 0 : 1 - std::max(0.0, known) / std::max(1, need.end_step - need.first_step)};
    }
  }
}

Age Reuse::footprint() const {
  Age all = {0, 0};
  for (const Age& wave : left_) all.bytes += wave.bytes, all.shared_bytes += wave.shared_bytes;
  return all;
}

/// Returns the bytes that it misses.
double Reuse::use_panel(const PlannedItem& planned, std::size_t side) {
  const Need need = need_of(planned.work, side);
  const int steps = need.end_step - need.first_step;
  if (steps == 0) return 0;
  const int now = static_cast<int>(left_.size()) - 1;
  Use& use = sides_[side].last_uses[need.panel];
  const Use before = use;
  if (before.wave >= 0) {
    left_[before.wave].bytes -= before.bytes;
    left_[before.wave].shared_bytes -= before.shared ? before.bytes : 0;
    use = {now, need.reader, before.shared || before.reader != need.reader,
           std::min(before.first_step, need.first_step), std::max(before.end_step, need.end_step)};
  } else {
    use = {now, need.reader, false, need.first_step, need.end_step};
  }
  use.bytes = need.step_bytes * (side < 2 ? steps_ : use.end_step - use.first_step);
  left_[now].bytes += use.bytes;
  left_[now].shared_bytes += use.shared ? use.bytes : 0;

  // Of a panel that follows the loop, only the steps' part is read. One that does not is too small to matter.
  double missed_steps = use.end_step - use.first_step - (before.end_step - before.first_step);
  const int fresh_before = before.wave == now ? before.fresh_steps : 0;
  use.fresh_steps = std::max(fresh_before, steps);
  if (const Age& age = planned.ages[side]; age.bytes < Age::never_used) {
    missed_steps += std::max(0.0, use.fresh_steps - fresh_before - missed_steps) *
                    evicted_share(rates_, age.bytes + rates_.l2_shared_cost * age.shared_bytes);
  }
  return need.step_bytes * missed_steps;
}

double Reuse::pass(std::span<PlannedItem> wave) {
  date(wave);
  ++waves_;
  left_.push_back({0, 0});
  double moved = 0;
  for (const PlannedItem& planned : wave) {
    const WorkItem& item = planned.work;
    constexpr double sum_bytes = 4;
    const double output = real_rows(item, 0) * real_rows(item, 1) * output_bytes_ / item.parts;
    left_.back().bytes += output;
    if (item.parts > 1)
      left_.back().bytes += static_cast<double>(sides_[0].tile * sides_[1].tile) * sum_bytes;
    moved += output;
    for (std::size_t side = 0; side < sides_.size(); ++side)
      moved += is_used(side) ? use_panel(planned, side) : 0;
  }
  return moved;
}

void Reuse::pass_unseen(int waves) {
  const Age all = footprint();
  left_.push_back({all.bytes / waves_ * waves, all.shared_bytes / waves_ * waves});
  waves_ += waves;
}

}  // namespace wsmodel::sim
