#pragma once

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <vector>

#include "model/cost/survey.h"
#include "model/expr/tape.h"
#include "model/pipeline/pipeline.h"

namespace wsmodel {

/// A list that is seldom long enough to allocate.
template <class T>
using Few = boost::container::small_vector<T, 3>;

/// What a pipeline asks of one SM, summed over its steps. `T` is `Expr` before a config is chosen, and
/// `double` after. The `paper`, `analytic` and `ode` engines read nothing else.
template <class T>
struct DemandOf {  // NOLINT(bugprone-exception-escape): moving a `Few` may allocate.
  /// The work of all the instances of a role that share an item.
  struct Effort {
    T flop{}, mmas{}, smem_bytes{};  // FLOP are divided by the operands' density.
    T mma_groups{};                  // If an instance has several in a step.
    T idle_ops{}, stall_cycles{}, half_rate_ops{}, votes{}, unpack_ops{};
    T unpacking_lanes{};  // Of all instances, which makes their number a part of the geometry.
    // Of a role that works on the SFU: the MMAs that are in flight meanwhile, all its groups of them, the
    // MMAs whose issue is spread through that work, and the conversions within it.
    T covered_flop{}, commits{}, interleaved_mmas{}, sfu_conversions{};
    T alu_ops{}, streamed_ops{}, sfu_ops{}, boxes{}, syncs{}, fences{};
    T read_rounds{}, vector_rounds{}, read_pieces{};
    T plain_rounds{}, plain_bytes{};                   // Of plain reads.
    T write_bands{}, written_pieces{}, lane_stores{};  // By threads.
  };
  struct RoleDemand {
    Effort step;
    Effort item;  // Outside the main loop.
    T signals{};  // Channel operations of one instance in a step.
    T warps{};
    T instances{};  // That share an item.
    /// What its main loop does: load, work, and fill a slot by that work.
    bool feeds = false, works = false, relays = false;
  };
  /// One tensor's loads in a step, or its stores in an item.
  struct Stream {
    Axis follows = Axis::M;
    bool fills_rows = false;
    /// As `is_private` says.
    bool is_private = false;
    T boxes{}, bytes{};  // Issued by one CTA.
    T landed_bytes{};    // With those that its peers multicast.
    T tensor_bytes{};    // Of one problem in the batch.
    T distinct_bytes{};  // The most that its boxes can cover, in the whole batch.
    T pitch_bytes{}, element_bytes{}, transposed{};
    T steps_per_miss{};                           // More than 1 if a miss also brings later steps' boxes.
    T blocks{}, run{}, lane_bytes{}, gathered{};  // As in `Copy`, with the blocks of a whole step.
    T diverges{};                                 // Whether only some of a warp's lanes copy.
  };

  // As in `Schedule`.
  T extent_m{}, extent_n{}, tile_m{}, tile_n{}, cluster_m{}, cluster_n{}, cluster_k{};
  T rows{}, columns{}, batches{}, group{}, transposed{}, steps{};
  T reduction{}, split{}, hand_off_steps{}, usable_sms{}, resident_clusters{}, persistent{}, as_clusters{};
  /// Where tiles differ, `steps` is the mean of those in which a tile works, once a config is chosen. These
  /// are the loop's full length, the longest tile's steps, and the mean of each problem's longest.
  T most_steps{}, longest_steps{}, reach_steps{}, order{};
  /// That mean, or 0 if all tiles are alike. Like the last two, it counts in the survey's unit until then.
  T mean_steps{};
  /// Whether a role must work out each tile's length.
  bool finds_lengths = false;
  /// It only shows which knobs the survey depends on.
  T surveyed{};
  /// Whether some of these figures come from a sample.
  bool is_sampled = false;
  /// The groups that have rows, or 0. Once a config is chosen they are `batches` of the mean size.
  T groups{};

  Few<RoleDemand> roles;
  Few<Stream> loads;
  Stream store{};
  /// Slots of the shallowest loaded channel, and how many a reader keeps while it waits for the next.
  T depth{}, held{};
  /// Slots of the shallowest channel that a role fills by its own work, or 0.
  T relay_depth{};
  T staging_depth{}, staging_slot_bytes{};
  T takes_turns{}, lead_steps{}, awaits_loads{}, density{}, stores_swapped{};
  /// If warps copy: how many, and the CTA's other warps, which share their schedulers.
  T copying_warps{}, other_warps{};
  /// Of one item: what its epilogue reads, sends to its peers, and holds in sums that it may have to share.
  T addend_bytes{}, scattered_bytes{}, partial_bytes{}, partial_rounds{};
  /// Of one item: what plain reads bring from DRAM, and the part of its stores that its main loop makes.
  T plain_bytes{}, looped_store_bytes{};
  /// Of those plain reads, what a later pass over the item reads again.
  T reread_bytes{};
  /// Of the tiles, those that skip their store, in the survey's unit. `store` is the mean over all.
  T unstored_share{};
  /// Of the whole kernel, with each byte counted once: what it reads beside its `loads`, and what it writes.
  T other_input_bytes{}, output_bytes{};

  /// Resources: an engine's time never grows with any of these, which is what bounds the solver's search.
  template <class Self, class Visit>
  static void each_resource(Self& self, Visit visit) {
    visit(self.depth);
    visit(self.relay_depth);
    visit(self.staging_depth);
    visit(self.lead_steps);
    for (auto& role : self.roles) visit(role.instances);
  }

  /// Geometry: every other field.
  template <class Self, class Visit>
  static void each_geometry(Self& self, Visit visit) {
    const auto all = [&](auto&... fields) { (visit(fields), ...); };
    const auto effort = [&](auto& e) {
      all(e.flop, e.mmas, e.mma_groups, e.smem_bytes, e.alu_ops, e.streamed_ops, e.sfu_ops, e.boxes, e.syncs,
          e.fences, e.read_rounds, e.vector_rounds, e.read_pieces, e.write_bands, e.written_pieces,
          e.lane_stores, e.idle_ops, e.stall_cycles, e.half_rate_ops, e.votes, e.covered_flop, e.commits,
          e.interleaved_mmas, e.sfu_conversions, e.unpack_ops, e.unpacking_lanes, e.plain_rounds,
          e.plain_bytes);
    };
    const auto stream = [&](auto& s) {
      all(s.boxes, s.bytes, s.landed_bytes, s.tensor_bytes, s.pitch_bytes, s.element_bytes, s.transposed,
          s.steps_per_miss, s.blocks, s.run, s.lane_bytes, s.gathered, s.diverges, s.distinct_bytes);
    };
    all(self.extent_m, self.extent_n, self.tile_m, self.tile_n, self.cluster_m, self.cluster_n,
        self.cluster_k, self.rows, self.columns, self.batches, self.group, self.transposed, self.steps);
    all(self.reduction, self.split, self.hand_off_steps, self.usable_sms, self.resident_clusters,
        self.persistent, self.as_clusters, self.reach_steps, self.longest_steps, self.order, self.mean_steps,
        self.surveyed, self.groups);
    all(self.held, self.staging_slot_bytes, self.takes_turns, self.awaits_loads, self.density,
        self.stores_swapped, self.copying_warps, self.other_warps, self.addend_bytes, self.scattered_bytes,
        self.partial_bytes, self.partial_rounds, self.plain_bytes, self.looped_store_bytes, self.reread_bytes,
        self.unstored_share, self.other_input_bytes, self.output_bytes);
    for (auto& role : self.roles) {
      effort(role.step);
      effort(role.item);
      all(role.signals, role.warps);
    }
    for (auto& load : self.loads) stream(load);
    stream(self.store);
  }
};

using Demand = DemandOf<double>;

/// How the items are dealt to the clusters that run at once.
SplitKPlan split_plan_of(const Demand& demand);
inline double cluster_size_of(const Demand& d) { return d.cluster_m * d.cluster_n * d.cluster_k; }
inline bool streams_k(const Demand& d) { return static_cast<int>(d.reduction) == StreamK; }
inline bool unpacks(const Demand& d) {
  return std::any_of(d.roles.begin(), d.roles.end(),
                     [](const auto& role) { return role.step.unpack_ops > 0; });
}
inline double tiles_along(const Demand& d, Axis axis) {
  return axis == Axis::M ? d.rows * d.cluster_m : d.columns * d.cluster_n;
}
/// What the boxes of a load cover in one problem of the batch, with all that lies beyond its edges.
inline double boxed_bytes(const Demand& d, const Demand::Stream& load) {
  const double sharers = tiles_along(d, load.follows == Axis::M ? Axis::N : Axis::M);
  const double steps = load.is_private ? d.steps * sharers : std::min(d.reach_steps, d.steps * sharers);
  return tiles_along(d, load.follows) * steps * load.landed_bytes;
}
/// Main-loop steps over all CTAs.
inline double total_steps(const Demand& d) {
  return d.rows * d.columns * d.batches * d.cluster_m * d.cluster_n * d.steps;
}

/// Sums a pipeline's steps once, and then evaluates the sums for any problem and config.
class DemandModel {  // NOLINT(bugprone-exception-escape): as `DemandOf`.
 public:
  explicit DemandModel(const Pipeline& pipeline);

  /// A model of the same sums after a substitution, which is quicker if that has folded some.
  [[nodiscard]] DemandModel after(Substitution& substitution) const;

  [[nodiscard]] const DemandOf<Expr>& expressions() const { return expressions_; }
  [[nodiscard]] const Survey& survey() const { return survey_; }
  /// With `at_least`, what comes from a sample is at the low end of its error.
  [[nodiscard]] Demand evaluate(const Values& values, bool at_least = false) const;

 private:
  DemandModel(DemandOf<Expr> sums, Survey survey);
  void record();

  Survey survey_;
  DemandOf<Expr> expressions_;
  Tape tape_;
  std::vector<Tape::Register> fields_;
};

}  // namespace wsmodel
