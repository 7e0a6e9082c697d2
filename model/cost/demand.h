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
  /// A count of one instance's. It is split so that the number of instances stays out of the geometry.
  struct PerInstance {
    T of_each{}, of_all{};

    [[nodiscard]] T among(const T& instances) const { return of_each + of_all / instances; }
  };
  /// The work of all the instances of a role that share an item.
  struct Effort {
    T flop{}, mmas{}, smem_bytes{};  // FLOP are divided by the operands' density.
    PerInstance mma_groups{};
    PerInstance mma_drains{};  // Waits for all of its MMAs.
    T mma_slots{};             // Of one instance: groups that are the first to read a slot.
    T interleaved_mmas{};      // Whose issue is spread through the work after them.
    Instructions<T> instructions{};
    T idle{};  // Of those, the ones of lanes that a branch has switched off.
    T boxes{}, syncs{}, fences{};
    T read_rounds{}, vector_rounds{}, read_pieces{};
    T plain_rounds{}, plain_bytes{};                   // Of plain reads.
    T write_bands{}, written_pieces{}, lane_stores{};  // By threads.
    T gapped_pieces{};                                 // Of the written ones, as in `Access::leaves_gaps`.
    T store_operations{};  // That go with those stores, and are skipped beyond the edge as they are.
  };
  struct RoleDemand {
    Effort step;
    Effort item;  // Outside the main loop.
    /// Of its step's instructions, the ones that it issues while its own MMAs are in flight.
    Instructions<T> covered{};
    T signals{};  // Channel operations of one instance in a step.
    T warps{};
    T instances{};  // That share an item.
    /// What its main loop does: load, work, and fill a slot by that work.
    bool feeds = false, works = false;
    T relays{};
  };
  /// One loop of a pipeline whose loops have bounds of their own, without the loops inside it.
  struct LoopDemand {
    std::size_t role_index = 0;
    /// Its `step` is one trip.
    RoleDemand trip;
    /// In an item, in the survey's unit: its trips, and how often it is entered.
    T trips{}, entries{};
    /// Of the loaded slots that one trip gets.
    T got_bytes{};
  };
  /// One tensor's loads in a step, or its stores in an item.
  struct Stream {
    Axis follows = Axis::M;
    bool fills_rows = false;
    /// As in `Sharing`.
    bool is_private = false, is_even = true;
    /// If it is not shared evenly, in the survey's unit: the share of its boxes that lies inside it, and how
    /// often an item loads each.
    T inside_share{}, passes{};
    T boxes{}, bytes{};  // Issued by one CTA.
    T landed_bytes{};    // With those that its peers multicast.
    T tensor_bytes{};    // Of one problem in the batch.
    T distinct_bytes{};  // The most that its boxes can cover, in the whole batch.
    T pitch_bytes{}, element_bytes{}, transposed{}, has_short_rows{};
    T row_bytes{}, box_row_bytes{};  // What is contiguous in the tensor, and in one of TMA's boxes.
    T steps_per_miss{};              // More than 1 if a miss also brings later steps' boxes.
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
  /// The standard deviation of a row's steps from problem to problem, in the same unit.
  T spread_steps{};
  /// Whether a role must work out each tile's length.
  bool finds_lengths = false;
  /// It only shows which knobs the survey depends on.
  T surveyed{};
  /// Whether some of these figures come from a sample.
  bool is_sampled = false;
  /// The groups that have rows, or 0. Once a config is chosen they are `batches` of the mean size.
  T groups{};

  Few<RoleDemand> roles;
  /// With these, a role's `step` is the mean over its loops.
  std::vector<LoopDemand> loops;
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
  T addend_bytes{}, scattered_bytes{}, partial_bytes{};
  /// Rounds of loads that add so many parts' sums.
  T partial_rounds{}, parts_at_once{};
  /// Of one item: what plain reads bring from DRAM, and the part of its stores that its main loop makes.
  T plain_bytes{}, looped_store_bytes{};
  /// Of those plain reads, what a later pass over the item reads again.
  T reread_bytes{};
  /// Of the tiles, those that skip their store, in the survey's unit. `store` is the mean over all.
  T unstored_share{};
  /// What the stores of one item add to the output, and what the whole kernel reads for that.
  T added_bytes{}, added_input_bytes{};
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
      all(e.flop, e.mmas, e.smem_bytes, e.mma_groups.of_each, e.mma_groups.of_all, e.mma_drains.of_each,
          e.mma_drains.of_all, e.mma_slots, e.interleaved_mmas, e.idle, e.boxes, e.syncs, e.fences,
          e.read_rounds, e.vector_rounds, e.read_pieces, e.write_bands, e.written_pieces, e.lane_stores,
          e.gapped_pieces, e.store_operations, e.plain_rounds, e.plain_bytes);
      Instructions<T>::each(e.instructions, visit);
    };
    const auto stream = [&](auto& s) {
      all(s.boxes, s.bytes, s.landed_bytes, s.tensor_bytes, s.pitch_bytes, s.element_bytes, s.transposed,
          s.has_short_rows, s.row_bytes, s.box_row_bytes, s.steps_per_miss, s.blocks, s.run, s.lane_bytes,
          s.gathered, s.diverges, s.distinct_bytes, s.inside_share, s.passes);
    };
    all(self.extent_m, self.extent_n, self.tile_m, self.tile_n, self.cluster_m, self.cluster_n,
        self.cluster_k, self.rows, self.columns, self.batches, self.group, self.transposed, self.steps);
    all(self.reduction, self.split, self.hand_off_steps, self.usable_sms, self.resident_clusters,
        self.persistent, self.as_clusters, self.reach_steps, self.longest_steps, self.order, self.mean_steps,
        self.spread_steps, self.surveyed, self.groups);
    all(self.held, self.staging_slot_bytes, self.takes_turns, self.awaits_loads, self.density,
        self.stores_swapped, self.copying_warps, self.other_warps, self.addend_bytes, self.scattered_bytes,
        self.partial_bytes, self.partial_rounds, self.parts_at_once, self.plain_bytes,
        self.looped_store_bytes, self.reread_bytes, self.unstored_share, self.other_input_bytes,
        self.output_bytes, self.added_bytes, self.added_input_bytes);
    const auto role = [&](auto& r) {
      effort(r.step);
      effort(r.item);
      all(r.signals, r.warps, r.relays);
      Instructions<T>::each(r.covered, visit);
    };
    for (auto& each : self.roles) role(each);
    for (auto& loop : self.loops) role(loop.trip), all(loop.trips, loop.entries, loop.got_bytes);
    for (auto& load : self.loads) stream(load);
    stream(self.store);
  }
};

using Demand = DemandOf<double>;

/// How the items are dealt to the clusters that run at once.
SplitKPlan split_plan_of(const Demand& demand);
inline double cluster_size_of(const Demand& d) { return d.cluster_m * d.cluster_n * d.cluster_k; }
inline bool streams_k(const Demand& d) { return static_cast<int>(d.reduction) == StreamK; }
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
