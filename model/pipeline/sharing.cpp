#include "model/pipeline/sharing.h"

#include <algorithm>

namespace wsmodel {
namespace {

/// A box that is loaded, and where its step stands.
struct Loaded {
  Box box;
  Nest nest{};
  /// The boxes side by side that it stands for, or 0 if the config has none.
  Expr count = 1;
};

class LoadFinder {
 public:
  LoadFinder(const Pipeline& pipeline, TensorId tensor)
      : running_(pipeline.runtime_symbols()), tensor_(tensor) {
    for (const Role& role : pipeline.roles) {
      counters_ = {{builtin::symbol(builtin::Instance), 0, role.instances}};
      walk(role.body, 0 < role.instances);
    }
  }

  std::vector<Loaded> found;

 private:
  void walk(const Steps& steps, const Expr& guard) {
    for (const Step& step : steps) step.visit([&](const auto& kind) { this->add(kind, guard); });
  }
  void add(const ForItems& loop, const Expr& guard) { walk(loop.body, guard); }
  void add(const ForSteps& loop, const Expr& guard) {
    nest_.push_back(bounds_of(loop));
    walk(loop.body, guard);
    nest_.pop_back();
  }
  void add(const Repeat& loop, const Expr& guard) {
    counters_.push_back({loop.counter, 0, loop.count});
    walk(loop.body, guard);
    counters_.pop_back();
  }
  void add(const If& branch, const Expr& guard) {
    walk(branch.body, (branch.condition.symbols() & running_).none() ? guard && branch.condition : guard);
  }
  void add(const Load& load, const Expr& guard) {
    note(load.box, select(guard, select(load.in_turns, 1, load.multicast), 0));
  }
  void add(const Copy& copy, const Expr& guard) { note(copy.box, guard); }
  template <class Other>
  void add(const Other& /*step*/, const Expr& /*guard*/) {}

  void note(const Box& box, Expr count) {
    if (box.tensor != tensor_) return;
    for (const LoopBounds& counter : counters_) {
      if (box.place()[counter.slot()]) count = count * counter.end;
    }
    found.push_back({box, nest_, count});
  }

  SymbolSet running_;
  TensorId tensor_;
  Nest nest_;
  Nest counters_;
};

bool moves_evenly(const Box& box, const Schedule& schedule) {
  const auto is_even = [](const Expr& place) {
    return is_linear(place, builtin::ItemM) && is_linear(place, builtin::ItemN);
  };
  return is_even(box.row) && is_even(box.column) && is_even(box.batch) &&
         is_linear(box.batch, builtin::ItemBatch) &&
         (box.place()[builtin::ItemBatch] || box.place()[builtin::ItemFirstRow] || schedule.batches.is(1));
}

}  // namespace

bool is_linear(const Expr& expr, int slot) {
  if (!expr.symbols()[slot] || expr.op() == Op::Symbol) return true;
  const bool chooses = expr.op() == Op::Select && !expr.operands()[0].symbols()[slot];
  return (chooses || expr.op() == Op::Named || expr.op() == Op::Add || expr.op() == Op::Subtract ||
          expr.op() == Op::Multiply) &&
         std::all_of(expr.operands().begin(), expr.operands().end(),
                     [&](const Expr& operand) { return is_linear(operand, slot); });
}

Sharing sharing_of(const Pipeline& pipeline, TensorId tensor) {
  Sharing sharing = {.axis = pipeline.tensors[tensor].follows};
  const std::vector<Loaded> loads = LoadFinder(pipeline, tensor).found;
  if (loads.empty()) return sharing;
  sharing.is_even = !has_own_loops(pipeline);
  SymbolSet start;
  for (const auto& [box, nest, count] : loads) {
    sharing.is_private |= box.place()[builtin::ItemM] && box.place()[builtin::ItemN];
    sharing.is_even &= moves_evenly(box, pipeline.schedule);
    for (const Expr& place : {box.row, box.column, box.batch, box.layer})
      start |= counted_from_zero(place, nest).symbols();
  }
  const bool along_m = start[builtin::ItemM] || start[builtin::ItemFirstRow];
  if (!along_m || !start[builtin::ItemN]) sharing.axis = along_m ? Axis::M : Axis::N;
  return sharing;
}

Panel panel_of(const Pipeline& pipeline, TensorId tensor) {
  SymbolSet counters = pipeline.runtime_symbols();
  for (const int slot : {builtin::ItemM, builtin::ItemN, builtin::ItemBatch, builtin::ItemFirstRow,
                         builtin::ItemEndRow, builtin::ItemSteps})
    counters.reset(slot);
  const auto at_start = [&](const Expr& e) { return e.bind(Values{}, counters); };
  const std::vector<Loaded> loads = LoadFinder(pipeline, tensor).found;
  Panel panel = {loads.front().box, {}};
  for (Expr* place : {&panel.origin.row, &panel.origin.column, &panel.origin.batch, &panel.origin.layer})
    *place = at_start(*place);
  for (const auto& [box, nest, count] : loads) {
    Expr bytes = count * box.rows * box.columns * pipeline.tensors[tensor].element_bytes;
    std::optional<LoopBounds> sweep;
    for (LoopBounds loop : nest) {
      if (!box.place()[loop.slot()]) continue;
      loop.begin = at_start(counted_from_zero(loop.begin, nest));
      loop.end = at_start(counted_from_zero(loop.end, nest));
      if (sweep) bytes = bytes * loop.trips();
      sweep = sweep.value_or(loop);
    }
    const LoopBounds own = sweep.value_or(LoopBounds{0, 0, 1});
    const auto same = std::ranges::find_if(panel.sweeps, [&](const Panel::Sweep& other) {
      return other.loop.begin.text() == own.begin.text() && other.loop.end.text() == own.end.text();
    });
    if (same == panel.sweeps.end()) {
      panel.sweeps.push_back({own, bytes});
    } else {
      same->bytes = same->bytes + bytes;
    }
  }
  return panel;
}

}  // namespace wsmodel
