#include "model/demand.h"

#include <fmt/format.h>

#include <map>

#include "wsmodel/error.h"

namespace wsmodel {
namespace {

using Sums = DemandOf<Expr>;

/// Walks a role's steps, and adds each to the sums as many times as it runs.
class Summer {
 public:
  Summer(const Pipeline& pipeline, Sums& sums) : pipeline_(pipeline), sums_(sums) {}

  void add(const Role& role) {
    if (sums_.role_count == Sums::capacity) refuse("roles");
    role_ = &sums_.roles[sums_.role_count++];
    role_->warps = role.warps;
    role_->copies = role.copies;
    walk(role.body, {1, role.copies, false, false});
  }

 private:
  struct Scope {
    Expr by_one;  // Runs by one copy of the role.
    Expr by_all;
    bool in_item;
    bool in_step;
  };

  [[noreturn]] void refuse(const char* what) const {
    throw InputError(fmt::format("{} has more than {} {}, so only the simulator can run it", pipeline_.name,
                                 Sums::capacity, what));
  }

  void walk(const Steps& steps, const Scope& scope) {
    for (const Step& step : steps) step.visit([&](const auto& s) { this->add(s, scope); });
  }
  void walk_times(const Steps& steps, const Expr& times, const Scope& s) {
    walk(steps, {s.by_one * times, s.by_all * times, s.in_item, s.in_step});
  }
  Sums::Effort& effort(const Scope& scope) { return scope.in_step ? role_->step : role_->item; }
  static void grow(Expr& sum, const Expr& more) { sum = sum + more; }

  void add(const ForItems& loop, const Scope& s) { walk(loop.body, {s.by_one, s.by_all, true, false}); }
  void add(const ForSteps& loop, const Scope& s) { walk(loop.body, {s.by_one, s.by_all, true, true}); }
  void add(const Repeat& loop, const Scope& scope) { walk_times(loop.body, loop.count, scope); }
  void add(const If& branch, const Scope& scope) {
    // A branch that only the running kernel decides counts as taken.
    const bool known = (branch.condition.symbols() & pipeline_.runtime_symbols()).none();
    walk_times(branch.body, known ? branch.condition : Expr(1), scope);
  }

  void signal(const Scope& scope) {
    if (scope.in_step) grow(role_->signals, scope.by_one);
  }
  void add(const Acquire& /*step*/, const Scope& scope) { signal(scope); }
  void add(const Put& /*step*/, const Scope& scope) { signal(scope); }
  void add(const Get& /*step*/, const Scope& scope) { signal(scope); }
  void add(const Consumed& /*step*/, const Scope& scope) { signal(scope); }
  void add(const Skip& /*step*/, const Scope& /*scope*/) {}
  void add(const Tally& /*step*/, const Scope& /*scope*/) {}
  void add(const Sync& /*step*/, const Scope& scope) { grow(effort(scope).syncs, scope.by_all); }
  void add(const Fence& /*step*/, const Scope& scope) { grow(effort(scope).syncs, scope.by_all); }
  void add(const Wait& wait, const Scope& scope) {
    if (scope.in_step && wait.unit == Unit::Tensor) sums_.held = max(sums_.held, wait.in_flight);
  }

  void add(const Work& work, const Scope& scope) {
    Sums::Effort& e = effort(scope);
    Expr& sum = work.unit == Unit::Tensor ? e.flop : work.unit == Unit::Sfu ? e.sfu_ops : e.alu_ops;
    grow(sum, scope.by_all * work.amount);
    grow(e.mmas, scope.by_all * work.mmas);
    grow(e.smem_bytes, scope.by_all * work.smem_bytes);
  }

  void add_boxes(Sums::Stream& stream, const Box& box, const Expr& count, const Expr& receivers) {
    const Tensor& tensor = pipeline_.tensors[box.tensor];
    const Expr bytes = count * box.rows * box.columns * tensor.element_bytes;
    stream.follows = tensor.follows;
    stream.element_bytes = tensor.element_bytes;
    stream.pitch_bytes = tensor.columns * tensor.element_bytes;
    stream.tensor_bytes = tensor.rows * stream.pitch_bytes;
    grow(stream.boxes, count);
    grow(stream.bytes, bytes);
    grow(stream.landed_bytes, bytes * receivers);
  }

  void add(const Load& load, const Scope& scope) {
    if (!scope.in_step) return;
    const auto [entry, is_new] = streams_.try_emplace(load.box.tensor, sums_.load_count);
    if (is_new && sums_.load_count++ == Sums::capacity) refuse("loaded tensors");
    add_boxes(sums_.loads[entry->second], load.box, scope.by_one, load.multicast);
    grow(role_->step.boxes, scope.by_one);
    const Expr& depth = pipeline_.channels[load.channel].depth;
    if (sums_.depth.is(0)) {
      sums_.depth = depth;
    } else if (sums_.depth.text() != depth.text()) {
      sums_.depth = min(sums_.depth, depth);
    }
  }

  void add(const Store& store, const Scope& scope) {
    add_boxes(sums_.store, store.box, scope.by_all, 1);
    grow(effort(scope).boxes, scope.by_all);
    sums_.staging_depth = pipeline_.stagings[store.staging].depth;
    sums_.staging_slot_bytes = pipeline_.stagings[store.staging].slot_bytes;
  }

  const Pipeline& pipeline_;
  Sums& sums_;
  Sums::RoleDemand* role_ = nullptr;
  std::map<TensorId, int> streams_;
};

}  // namespace

DemandModel::DemandModel(const Pipeline& pipeline) {
  Sums& sums = expressions_;
  const Schedule& schedule = pipeline.schedule;
  sums.extent_m = schedule.extent_m;
  sums.extent_n = schedule.extent_n;
  sums.tile_m = schedule.tile_m;
  sums.tile_n = schedule.tile_n;
  sums.cluster_m = schedule.cluster_m;
  sums.cluster_n = schedule.cluster_n;
  sums.rows = schedule.rows();
  sums.columns = schedule.columns();
  sums.clusters = schedule.resident_clusters();
  sums.group = schedule.group;
  sums.steps = schedule.steps;

  Summer summer(pipeline, sums);
  for (const Role& role : pipeline.roles) summer.add(role);

  const auto record = [&](const Expr& field) { fields_.push_back(tape_.add(field)); };
  Sums::each_geometry(sums, record);
  Sums::each_resource(sums, record);
}

Demand DemandModel::evaluate(const Values& values) const {
  Tape::Registers registers;
  tape_.run(values, registers);

  Demand demand;
  demand.role_count = expressions_.role_count;
  demand.load_count = expressions_.load_count;
  for (int i = 0; i < demand.load_count; ++i) demand.loads[i].follows = expressions_.loads[i].follows;
  const Tape::Register* next = fields_.data();
  const auto fill = [&](double& field) { field = static_cast<double>(registers[*next++]); };
  Demand::each_geometry(demand, fill);
  Demand::each_resource(demand, fill);
  return demand;
}

}  // namespace wsmodel
