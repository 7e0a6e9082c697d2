#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "model/cost/lanes.h"

// The cost of single operations, shared by the engines and the simulator so that one fit serves all.

namespace wsmodel {
inline namespace WSMODEL_NUMBERS {

constexpr std::int64_t line_bytes = 128;
constexpr std::int64_t sector_bytes = 32;
/// The least that DRAM reads.
constexpr std::int64_t dram_access_bytes = 64;

/// How many aligned units of `unit` bytes, a power of two, a row touches on average. Rows start `offset`
/// bytes past multiples of `strides`, the bitwise or of every stride that moves them.
inline double units_touched(std::int64_t strides, std::int64_t offset, std::int64_t bytes,
                            std::int64_t unit) {
  const std::int64_t bits = strides | unit;
  const std::int64_t grain = bits & -bits;
  const std::int64_t beyond_first = ((offset & (grain - 1)) + bytes - 1) & -grain;
  return 1 + static_cast<double>(beyond_first) / static_cast<double>(unit);
}

/// Rows of global memory, as the caches see them.
struct Footprint {
  double bytes = 0;
  double lines = 0;
  double sectors = 0;
  /// The lines that it would touch if each row started on one.
  double aligned_lines = 0;

  static Footprint of(double rows, std::int64_t row_bytes, std::int64_t strides, std::int64_t offset = 0) {
    if (row_bytes <= 0) return {};
    return {rows * static_cast<double>(row_bytes),
            rows * units_touched(strides, offset, row_bytes, line_bytes),
            rows * units_touched(strides, offset, row_bytes, sector_bytes),
            rows * units_touched(0, 0, row_bytes, line_bytes)};
  }
  Footprint operator+(const Footprint& more) const {
    return {bytes + more.bytes, lines + more.lines, sectors + more.sectors,
            aligned_lines + more.aligned_lines};
  }
  [[nodiscard]] Footprint times(double share) const {
    return {bytes * share, lines * share, sectors * share, aligned_lines * share};
  }
  [[nodiscard]] double straddled_bytes() const { return (lines - aligned_lines) * line_bytes; }
  [[nodiscard]] double straddled_share() const { return bytes > 0 ? lines / aligned_lines - 1 : 0; }
  /// In its sectors, but not its own.
  [[nodiscard]] double spare_bytes() const { return sectors * sector_bytes - bytes; }
  [[nodiscard]] double half_sectors() const { return 2 * spare_bytes() / sector_bytes; }
  /// TMA asks for the whole sectors of a line at once, and for half a sector by itself.
  [[nodiscard]] double requests() const { return std::min(lines + half_sectors(), sectors); }
  /// Beyond those of aligned rows.
  [[nodiscard]] double extra_requests() const { return requests() - aligned_lines; }
};

// Loads.

/// What a load costs L2 and its GPC's port, in bytes of aligned rows.
inline Real fabric_bytes(const RealRates& r, const Footprint& load, bool by_copy) {
  return load.bytes + (by_copy ? r.split_line_copy_cost : r.split_line_load_cost) * load.straddled_bytes() +
         r.split_sector_load_cost * load.spare_bytes();
}

/// Neighbours along a transposed tensor's rows each fetch the line at their common edge, unless they are of
/// one cluster, which runs in step. `cluster_bytes` are a cluster's part of such a row, and otherwise 0.
inline Real dram_cost(const RealRates& r, const Footprint& load, double cluster_bytes) {
  const double edges = cluster_bytes > 0 ? 2 * line_bytes / std::max<double>(line_bytes, cluster_bytes) : 1;
  return 1 + r.dram_split_line_cost * load.straddled_share() * edges;
}

/// The first wave's CTAs start together. Over many `steps` they stay so only as far as they wait for the
/// same misses, of which those that share a panel have the share `common_misses`.
inline double togetherness(double steps, double common_misses) {
  constexpr double steps_together = 64;
  constexpr double steps_apart = 224;
  return std::lerp(1.0, common_misses,
                   std::clamp((steps - steps_together) / (steps_apart - steps_together), 0.0, 1.0));
}

/// What is saved on a request that its GPC has just made. Requests for parts of lines merge less, whether
/// rows straddle lines or a TMA box's rows are shorter than one. `together` is 0 after the first wave.
inline Real merge_saving(const RealRates& r, const Footprint& load, bool has_short_rows, bool by_copy,
                         double together, Real missing) {
  const double first = by_copy ? 0 : together;
  const Real on_hit = first * r.l2_first_merge_saving + (1 - first) * r.l2_merge_saving;
  return std::clamp<Real>((on_hit + (1 - on_hit) * missing * r.miss_merge_saving) *
                              (1 - r.split_line_merge_loss * (has_short_rows ? 1 : load.straddled_share())),
                          0.0, 1.0);
}

/// The requests for the zeros that end the last of the boxes that cover a row.
inline double zero_requests(std::int64_t row_bytes, std::int64_t box_row_bytes) {
  const std::int64_t zeros =
      box_row_bytes > 0 ? (box_row_bytes - row_bytes % box_row_bytes) % box_row_bytes : 0;
  return (zeros >= sector_bytes ? 1 : 0) + (zeros % sector_bytes != 0 ? 1 : 0);
}

/// TMA's requests for half a sector are not merged, nor any for rows that the edge cuts short.
inline double lone_requests(const Footprint& load, bool is_cut) {
  return is_cut ? load.requests() : load.half_sectors();
}

/// Where many CTAs want the same few `hot_bytes`, such requests queue at the slices of L2 that hold those.
/// More bytes reach more slices, but unevenly, so the rate grows with their root.
inline Real crowded_cycles(const RealRates& r, double requests, Real hot_bytes) {
  using std::sqrt;
  constexpr double rated_bytes = 4096;
  return requests * r.crowded_line_cycles / sqrt(std::max<Real>(line_bytes, hot_bytes) / rated_bytes);
}

/// `box_bytes` include those beyond the rows' ends. Each request beyond those of whole and aligned rows takes
/// as long as a line.
inline Real tma_port_cycles(const RealRates& r, Real box_bytes, double extra_requests) {
  return (box_bytes + extra_requests * line_bytes) / r.sm_load_bytes_per_cycle;
}

inline Real empty_box_cycles(const RealRates& r, Real box_bytes) {
  return box_bytes / line_bytes * r.empty_row_cycles;
}

/// Rows beyond the edge take the way of real ones as far as L2, and no miss overtakes them. DRAM idles
/// meanwhile, unless a box has so few that the misses ahead of them are still in flight.
inline Real idle_dram_cycles(const RealRates& r, Real filled_bytes) {
  const Real miss_cycles = r.dram_latency_ns * r.clock_mhz / 1e3;
  const Real filling = empty_box_cycles(r, filled_bytes);
  return filled_bytes / r.l2_bytes_per_cycle * (filling < miss_cycles ? filling / miss_cycles : 1);
}

/// A loss that reaches a half at `half_mb`. The widest `spread` is that of random replacement.
inline Real lost_share(Real bytes, Real half_mb, Real spread) {
  return std::clamp<Real>(
      0.5 + (1 - half_mb * 1e6 / std::max<Real>(bytes, 1.0)) / std::min<Real>(spread, 2.0), 0.0, 1.0);
}

/// The share of some data that L2 has lost once `age` bytes of other data have been used. CTAs drift apart
/// and replacement is not exact LRU, so the loss sets in gradually.
inline Real evicted_share(const RealRates& r, Real age) {
  return lost_share(age, r.l2_usable_mb, r.l2_eviction_spread);
}

/// The share of its data that a call does not find in L2, if it takes `room` bytes there.
inline Real first_touch_share(const RealMachine& machine, Real room) {
  return machine.conditions.warm_l2 ? lost_share(room, machine.rates.l2_warm_mb, machine.rates.l2_warm_spread)
                                    : 1;
}

/// The dirty bytes that each new byte pushes out of L2.
inline Real write_back_share(const RealRates& r, Real dirty_bytes) {
  const Real fullness = std::min<Real>(1.0, dirty_bytes / (r.l2_dirty_mb * 1e6 + 1));
  return fullness * fullness * fullness;
}

/// The output that earlier calls have left in L2, of a call that uses `all_bytes` and does not overwrite it.
inline Real left_dirty_bytes(const RealMachine& machine, double output_bytes, double all_bytes) {
  if (!machine.conditions.warm_l2 && !machine.conditions.sustained) return 0;
  // As much is written back as is written.
  return machine.rates.l2_dirty_mb * 1e6 * std::cbrt(output_bytes / std::max(1.0, all_bytes));
}

// Stores.

/// What a store asks of each unit on its way.
struct StoreCost {
  Real bytes = 0;
  Real sm_cycles = 0;
  Real gpc_cycles = 0;
  Real l2_cycles = 0;
  /// When it is written back.
  Real dram_bytes = 0;
  /// Read from DRAM at once, to complete the sectors that it writes in part.
  Real fill_bytes = 0;

  [[nodiscard]] StoreCost times(Real share) const {
    return {bytes * share,     sm_cycles * share,  gpc_cycles * share,
            l2_cycles * share, dram_bytes * share, fill_bytes * share};
  }
};

/// L2 fills each sector that a box leaves open. A tile's next box soon completes it, so only those at the
/// edges of the tile's rows, of `row_bytes` each, are written back in part. A box whose rows adjoin leaves
/// none open.
inline StoreCost tma_store_cost(const RealRates& r, const Footprint& rows, double boxes,
                                std::int64_t row_bytes, std::int64_t box_row_bytes,
                                std::int64_t pitch_bytes) {
  const bool adjoins = box_row_bytes == pitch_bytes;
  const double boxes_in_row =
      std::ceil(static_cast<double>(row_bytes) / static_cast<double>(std::max(line_bytes, box_row_bytes)));
  const double outer_share = adjoins ? 0 : 1 / std::max(1.0, boxes_in_row);
  const double sent = rows.sectors * sector_bytes;
  const double partial_lines = rows.lines * line_bytes - rows.bytes;
  const double open_sectors = adjoins ? 0 : rows.half_sectors();
  return {rows.bytes,
          boxes * r.tma_box_cycles +
              std::max(sent / r.sm_store_bytes_per_cycle, rows.lines * r.store_line_cycles),
          (sent + r.split_line_store_cost * partial_lines) / r.gpc_store_bytes_per_cycle,
          (sent + 2 * rows.spare_bytes()) / r.l2_store_bytes_per_cycle,
          rows.bytes * (1 + r.dram_write_cost) + outer_share * (r.dram_split_sector_bytes * open_sectors +
                                                                r.dram_partial_line_cost * partial_lines),
          r.dram_fill_bytes * open_sectors};
}

/// Threads write `rows` in `pieces`, each of which travels in sectors of its own. The share `gaps` of those
/// is still incomplete when it is written back.
inline StoreCost direct_store_cost(const RealRates& r, const Footprint& rows, double pieces,
                                   double piece_sectors, double gaps) {
  const double sent = pieces * piece_sectors * sector_bytes;
  // A tile's rows scatter over DRAM's pages. Pieces of several lines lie in whole rows, which stream.
  const double scattered = std::min(1.0, line_bytes / (piece_sectors * sector_bytes));
  return {rows.bytes,
          std::max(sent / r.sm_store_bytes_per_cycle, pieces * r.write_piece_cycles),
          sent * r.direct_store_cost / r.gpc_store_bytes_per_cycle,
          rows.bytes / r.l2_store_bytes_per_cycle + pieces * r.l2_piece_cycles,
          rows.bytes * (1 + scattered * r.dram_write_cost) +
              pieces * ((1 - gaps) * r.dram_piece_bytes + gaps * r.dram_split_sector_bytes),
          (sent > rows.bytes * (1 + 1e-9) ? pieces : 0) * r.dram_fill_bytes};
}

/// Of L2's time, relative to a store's, as benchmarks/l2_adds.cu measures it.
constexpr double l2_cost_of_add = 1.25;

/// Of the box that it adds to, the share `missing` comes from DRAM, and is then new to be written back.
inline StoreCost adding_cost(const StoreCost& store, Real missing) {
  StoreCost cost = store.times(missing);
  cost.sm_cycles = store.sm_cycles, cost.gpc_cycles = store.gpc_cycles;
  cost.l2_cycles = l2_cost_of_add * store.l2_cycles;
  cost.fill_bytes = cost.bytes;
  return cost;
}

inline StoreCost partial_store_cost(const RealRates& r, Real bytes) {
  return {bytes, bytes / r.partial_write_bytes_per_cycle, bytes / r.gpc_store_bytes_per_cycle,
          bytes / r.l2_store_bytes_per_cycle, bytes * (1 + r.dram_write_cost)};
}

// Inside an SM.

/// In the code of one guarded store.
constexpr double store_instructions = 6;

inline Real tensor_cycles(const RealRates& r, Real flop, Real mmas, Real smem_bytes) {
  return std::max(
      {flop / r.tensor_flop_per_cycle, mmas * r.mma_least_cycles, smem_bytes / r.smem_bytes_per_cycle});
}

/// Of the costs of running code for the first time, what a call in these conditions pays.
inline Real cold_share(const RealMachine& machine) {
  return machine.conditions.warm_l2 || machine.conditions.sustained ? machine.rates.warm_fetch_share : 1;
}

inline Real launch_us(const RealRates& r, bool clustered) {
  return r.launch_us + (clustered ? r.cluster_launch_us : 0);
}
inline Real prologue_cycles(const RealRates& r, double cluster_size) {
  return r.prologue_cycles + r.cluster_prologue_cycles * std::log2(cluster_size);
}
/// What a role works out beside a tile's place.
struct TileSearch {
  bool finds_length = false;
  bool finds_group = false;
  /// Its part of a tile whose sums meet in the workspace, which takes as long again.
  bool finds_part = false;
};
inline Real search_cycles(const RealRates& r, const TileSearch& search) {
  return r.item_cycles * (search.finds_part ? 2 : 1) + (search.finds_length ? r.unequal_item_cycles : 0) +
         (search.finds_group ? r.grouped_item_cycles : 0);
}
/// Added to that in a new CTA, which sets up the scheduler, and reads the lengths or the groups' ends.
inline Real first_search_cycles(const RealRates& r, const TileSearch& search) {
  return r.item_cycles + (search.finds_length ? r.unequal_first_item_cycles : 0) +
         (search.finds_group ? r.unequal_first_item_cycles : 0);
}

/// What an SM's first loads wait for page tables. A kernel whose data fills few pages of 2 MiB needs few.
inline Real first_load_ns(const RealRates& r, double all_bytes) {
  constexpr double page_bytes = 2 << 20;
  return r.first_load_ns * -std::expm1(-all_bytes / page_bytes);
}

/// One warp's part in a `Copy`, in rows of 128 B.
struct WarpCopy {
  double blocks;
  double rows;
  double real_rows;
  /// Whether any of it lies beyond an edge.
  bool diverges;
  double lane_bytes;
  bool gathered;

  /// Of plain loads, each of which the warp waits for.
  [[nodiscard]] double rounds() const { return lane_bytes < 4 ? std::ceil(real_rows / 8) : 0; }
};

/// A warp issues the same instructions however many of their lanes are predicated off, and the predicates
/// come on top. So divergence saves only the transfer.
inline Real copy_cycles(const RealRates& r, const WarpCopy& copy) {
  const Real instructions = copy.rows * 4 / copy.lane_bytes;
  const Real addresses = std::min<Real>(instructions, copy.rows);
  const Real branches = copy.diverges && copy.lane_bytes < 4 ? copy.real_rows * 4 / copy.lane_bytes : 0;
  const Real each =
      r.copy_issue_cycles + (copy.lane_bytes >= 4 && copy.lane_bytes < 16 ? r.narrow_copy_cycles : 0);
  const Real gathering = !copy.gathered ? 0 : copy.lane_bytes < 16 ? r.narrow_gather_cycles : r.gather_cycles;
  return copy.blocks * (r.copy_block_cycles + (copy.diverges ? r.copy_step_cycles : 0)) +
         branches * r.real_edge_copy_cycles + instructions * each +
         addresses * (gathering + (copy.diverges ? r.edge_copy_cycles : 0)) +
         (copy.diverges
              ? addresses * copy.real_rows / std::max<Real>(1.0, copy.rows) * r.real_edge_copy_cycles
              : 0);
}

/// How much slower a copying warp runs on an SM with so many that copy, and so many `others`.
inline Real crowding(const RealRates& r, Real copying, Real others) {
  return 1 + r.copy_crowding * std::max<Real>(0.0, copying / warp_schedulers - 1) +
         r.spin_crowding * std::max<Real>(0.0, others / warp_schedulers - 1);
}

inline Real copy_port_cycles(const RealRates& r, const Footprint& load, Real box_bytes, Real lane_bytes) {
  return std::max(box_bytes / (32 * lane_bytes) * r.copy_port_cycles,
                  (load.bytes + r.split_line_copy_cost * load.straddled_bytes()) / r.sm_copy_bytes_per_cycle);
}

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel
