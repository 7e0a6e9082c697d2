#pragma once

#include <array>
#include <vector>

#include "model/pipeline.h"
#include "model/tape.h"

namespace wsmodel {

/// What a pipeline asks of one SM, summed over its steps. `T` is `Expr` before a config is chosen, and
/// `double` after. The `paper`, `analytic` and `ode` engines read nothing else.
template <class T>
struct DemandOf {
  /// The work of all copies of a role.
  struct Effort {
    T flop{}, mmas{}, smem_bytes{}, alu_ops{}, sfu_ops{}, boxes{}, syncs{};
  };
  struct RoleDemand {
    Effort step;
    Effort item;  // Outside the main loop.
    T signals{};  // Channel operations of one copy in a step.
    T warps{};
    T copies{};
  };
  /// One tensor's loads in a step, or its stores in an item.
  struct Stream {
    Axis follows = Axis::M;
    T boxes{}, bytes{};  // Issued by one CTA.
    T landed_bytes{};    // With those that its peers multicast.
    T tensor_bytes{}, pitch_bytes{}, element_bytes{};
  };
  static constexpr int capacity = 4;

  T extent_m{}, extent_n{}, tile_m{}, tile_n{}, cluster_m{}, cluster_n{};
  T rows{}, columns{}, clusters{}, group{}, steps{};
  int role_count = 0;
  std::array<RoleDemand, capacity> roles{};
  int load_count = 0;
  std::array<Stream, capacity> loads{};
  Stream store{};
  /// Slots of the shallowest loaded channel, and how many a reader keeps while it waits for the next.
  T depth{}, held{};
  T staging_depth{}, staging_slot_bytes{};

  /// Resources: an engine's time never grows with any of these, which is what bounds the solver's search.
  template <class Self, class Visit>
  static void each_resource(Self& self, Visit visit) {
    visit(self.depth);
    visit(self.staging_depth);
    for (int i = 0; i < self.role_count; ++i) visit(self.roles[i].copies);
  }

  /// Geometry: every other field.
  template <class Self, class Visit>
  static void each_geometry(Self& self, Visit visit) {
    const auto all = [&](auto&... fields) { (visit(fields), ...); };
    const auto effort = [&](auto& e) {
      all(e.flop, e.mmas, e.smem_bytes, e.alu_ops, e.sfu_ops, e.boxes, e.syncs);
    };
    const auto stream = [&](auto& s) {
      all(s.boxes, s.bytes, s.landed_bytes, s.tensor_bytes, s.pitch_bytes, s.element_bytes);
    };
    all(self.extent_m, self.extent_n, self.tile_m, self.tile_n, self.cluster_m, self.cluster_n, self.rows,
        self.columns, self.clusters, self.group, self.steps, self.held, self.staging_slot_bytes);
    for (int i = 0; i < self.role_count; ++i) {
      effort(self.roles[i].step);
      effort(self.roles[i].item);
      all(self.roles[i].signals, self.roles[i].warps);
    }
    for (int i = 0; i < self.load_count; ++i) stream(self.loads[i]);
    stream(self.store);
  }
};

using Demand = DemandOf<double>;

/// Sums a pipeline's steps once, and then evaluates the sums for any problem and config.
class DemandModel {
 public:
  explicit DemandModel(const Pipeline& pipeline);

  [[nodiscard]] const DemandOf<Expr>& expressions() const { return expressions_; }
  [[nodiscard]] Demand evaluate(const Values& values) const;

 private:
  DemandOf<Expr> expressions_;
  Tape tape_;
  std::vector<Tape::Register> fields_;
};

}  // namespace wsmodel
