#include "sim/sampling/reuse.h"

#include <algorithm>

#include "model/cost/physics.h"
#include "model/pipeline/resources.h"

namespace wsmodel::sim {

Reuse::Reuse(const Pipeline& pipeline, const Values& values, const Rates& rates)
    : rates_(rates), steps_(static_cast<double>(pipeline.schedule.steps.evaluate(values))) {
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
    if (Side& side = sides_[static_cast<int>(tensor.follows)];
        is_loaded(pipeline, id) && !is_private(pipeline, id)) {
      side.row_bytes += bytes / static_cast<double>(side.extent);
    } else {
      output_bytes_ += bytes / static_cast<double>(sides_[0].extent) / static_cast<double>(sides_[1].extent);
    }
  }
}

Reuse::Use& Reuse::use_of(const WorkItem& item, std::size_t axis) {
  return sides_[axis].last_uses[Int{item.batch} << 32 | (axis == 0 ? item.m : item.n)];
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
    for (std::size_t axis = 0; axis < sides_.size(); ++axis) {
      if (const Use& use = use_of(item.work, axis); use.wave >= 0)
        item.ages[axis] = {since[use.wave].bytes, since[use.wave].shared_bytes, use.first_step, use.end_step};
    }
  }
}

Age Reuse::footprint() const {
  Age all = {0, 0};
  for (const Age& wave : left_) all.bytes += wave.bytes, all.shared_bytes += wave.shared_bytes;
  return all;
}

/// Returns the bytes that it misses.
double Reuse::use_panel(const PlannedItem& planned, std::size_t axis) {
  const WorkItem& item = planned.work;
  if (item.steps == 0) return 0;
  const int now = static_cast<int>(left_.size()) - 1;
  const double bytes = real_rows(item, axis) * sides_[axis].row_bytes;
  const int reader = axis == 0 ? item.n : item.m;
  Use& use = use_of(item, axis);
  const Use before = use;
  const int end = item.first_step + item.steps;
  if (before.wave >= 0) {
    left_[before.wave].bytes -= bytes;
    left_[before.wave].shared_bytes -= before.shared ? bytes : 0;
    use = {now, reader, before.shared || before.reader != reader,
           std::min(before.first_step, item.first_step), std::max(before.end_step, end)};
  } else {
    use = {now, reader, false, item.first_step, end};
  }
  left_[now].bytes += bytes;
  left_[now].shared_bytes += use.shared ? bytes : 0;

  // Of a panel that follows the loop, only the steps' part is read. One that does not is too small to matter.
  double missed_steps = use.end_step - use.first_step - (before.end_step - before.first_step);
  const int fresh_before = before.wave == now ? before.fresh_steps : 0;
  use.fresh_steps = std::max(fresh_before, item.steps);
  if (const Age& age = planned.ages[axis]; age.bytes < Age::never_used) {
    missed_steps += std::max(0.0, use.fresh_steps - fresh_before - missed_steps) *
                    evicted_share(rates_, age.bytes + rates_.l2_shared_cost * age.shared_bytes);
  }
  return bytes * missed_steps / steps_;
}

double Reuse::pass(std::span<PlannedItem> wave) {
  date(wave);
  ++waves_;
  left_.push_back({0, 0});
  double moved = 0;
  for (const PlannedItem& planned : wave) {
    const WorkItem& item = planned.work;
    constexpr double sum_bytes = 4;
    const double output = real_rows(item, 0) * real_rows(item, 1) * output_bytes_;
    left_.back().bytes += output * item.steps / steps_;
    if (item.parts > 1)
      left_.back().bytes += static_cast<double>(sides_[0].tile * sides_[1].tile) * sum_bytes;
    moved += output / item.parts + use_panel(planned, 0) + use_panel(planned, 1);
  }
  return moved;
}

void Reuse::pass_unseen(int waves) {
  const Age all = footprint();
  left_.push_back({all.bytes / waves_ * waves, all.shared_bytes / waves_ * waves});
  waves_ += waves;
}

}  // namespace wsmodel::sim
