#pragma once

#include "compiler/lower/slot_uses.h"

// The knobs that the compiler adds to a program's own, and the sizes and buffers that follow from them.

namespace wsmodel::compiler {

/// A tile's extents along the threads' two axes. An axis that it lacks has 0.
struct Axes {
  Expr rows = 0;
  Expr columns = 0;

  Axes(const Shape& shape, Layout across);
  /// As `Rows<..>, Columns<..>`.
  [[nodiscard]] std::string text() const;
};

/// A shared tile as it lies in its slot.
struct TileTerms {
  Expr outer = 1;
  Expr inner;
  Expr padded_outer;
  Expr padded_inner;
  /// The swizzle's width, or 0.
  Expr slab_bytes = 0;
  Expr offset;
  /// Bytes after each row, which keep a column out of a single bank.
  Int gap = 0;
  /// Of one that TMA loads: the boxes that its rows are cut into, and the CTAs that each multicast some.
  Expr pieces = 1;
  Expr sharers = 1;
  /// Whether those are two programs, which must first find that they want the same box.
  Expr is_shared = 0;
};

/// The statements of a loop's last dot, which can run a trip late, beside the next trip's lane work.
struct Overlap {
  /// The dots that start a trip end here.
  std::size_t head_end = 0;
  std::set<const Statement*> tail;
};
std::optional<Overlap> find_overlap(const Kernel& kernel, const Statement& loop);

/// Whether nothing in a loop waits for its dots, so that they may run on into the next trip.
bool lets_dots_lag(const Kernel& kernel, const Statement& loop);

/// A loop's only staged store can be sent a trip late, after the fence and the barrier that an operand needs.
struct LateStore {
  int loop;
  const Statement* share;
  const Statement* store;
};
std::optional<LateStore> find_late_store(const Kernel& kernel, const Statement& loop);

/// A branch that a vote decides, and that only corrects registers.
bool is_correction(const Kernel& kernel, const Statement& branch);

/// An operand that follows a vote and its correction can be written ahead of the vote, whose barrier then
/// serves both. The correction writes it again.
struct EarlyShare {
  const Statement* vote;
  const Statement* correction;
  const Statement* share;
};
std::optional<EarlyShare> find_early_share(const Kernel& kernel, std::span<const Statement* const> from_vote);

class Estimates;

constexpr std::size_t most_dma_warps = 4;

struct Terms {
  /// With `trips`, every loop makes so many.
  Terms(Kernel& kernel, Pipeline& pipeline, std::optional<Int> trips);
  ~Terms();
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;

  Kernel& k;
  Pipeline& p;
  std::unique_ptr<Estimates> model;
  /// Of roles that are written by hand. Other kernels have nothing in them.
  Roles given;
  std::unique_ptr<Controls> controls;
  SlotUses slot_uses;
  /// The DMA warps that issue TMA's loads.
  std::size_t issuers = most_dma_warps;

  /// The axes of the grid that are the schedule's M and N, and the rest, which make its batch.
  int m_axis = 0;
  std::optional<int> n_axis;
  std::vector<int> batch_axes;

  Expr math_warps, math_warpgroups, column_warpgroups = 1, pingpong = 0, overlap = 0;
  Expr stages = 0, outer_stages = 0, store_buffers = 0;
  Expr cluster_m = 1, cluster_n = 1, ctas_per_sm, persistent, order = Int{InRows};

  /// Warpgroups that share an item, this one's number among them, and those side by side down the rows.
  Expr team, member, row_warpgroups;
  /// The threads of those, and of one of them. A small program has only part of a warpgroup.
  Expr team_threads, member_threads = 128;
  Expr run_length = 2, column_threads = 4;
  Expr dma_warps = 0, at_launch, dma_registers, math_registers;

  std::vector<TileTerms> tiles;
  /// By ring.
  std::vector<ChannelId> channels;
  /// Where a reduction's parts meet, and whose item it is.
  ChannelId parts = 0, baton = 0;
  StagingId staging = 0;
  bool stores_in_loop = false;
  /// By variable.
  std::vector<TileId> register_tiles;
  /// Counters of short loops.
  Expr slab, piece, band, chunk, lap;

  /// A thread's rows and columns of a tile.
  [[nodiscard]] Expr row_count(const Expr& rows) const;
  [[nodiscard]] Expr column_count(const Expr& columns) const;
  [[nodiscard]] Expr elements_of_thread(const Axes& axes) const {
    return row_count(axes.rows) * column_count(axes.columns);
  }
  /// A warpgroup's columns, in the layout of wgmma's sums.
  [[nodiscard]] Expr width(const Expr& columns) const { return ceil_div(columns, 8 * column_parts()) * 8; }
  /// The warpgroups side by side, in all the CTAs that share a program.
  [[nodiscard]] Expr column_parts() const { return column_warpgroups * cluster_n; }
  /// This CTA's number among those.
  [[nodiscard]] Expr rank_n() const { return cluster_n.is(1) ? 0 : builtin::symbol(builtin::ItemN); }
  /// Of the part of a tile that a CTA holds.
  [[nodiscard]] Shape slice_of(const SharedTile& tile) const;
  /// The warps that hold different parts of what a reduction combines.
  [[nodiscard]] Expr parts_of(const Statement& reduce) const;
  [[nodiscard]] Expr bytes_of_parts(const Statement& reduce) const;
  /// The bytes in a row of a staged store's slab, and of its chunk.
  [[nodiscard]] Expr slab_bytes(const Statement& store) const;
  [[nodiscard]] Expr chunk_bytes(const Statement& store) const;

  [[nodiscard]] const SharedTile& first_tile(int ring) const { return k.tiles[k.rings[ring].tiles.front()]; }
  [[nodiscard]] const std::string& name_of_ring(int ring) const { return p.channels[channels[ring]].name; }
  /// Among the tiles of its ring.
  [[nodiscard]] std::size_t place_of(int tile) const;
  /// The DMA warp that loads a ring's tile by TMA. The warps take the tiles in turn, as one alone would be
  /// too slow for a short trip.
  [[nodiscard]] Int owner_of(int ring, std::size_t place) const;
  [[nodiscard]] std::size_t issuers_of(int ring) const {
    return std::min(k.rings[ring].tiles.size(), issuers);
  }

 private:
  void choose_axes();
  void add_dot_knobs();
  void add_lane_knobs();
  void add_tiles();
  void add_rings();
  void add_stores();
  void add_registers();
  void add_schedule();
  Expr knob(const char* name, const char* help, std::vector<Int> domain, bool is_detail = false);
  /// Where the program gives it a value, it is not searched.
  Expr settled(Expr own, const std::optional<Expr>& value);
  [[nodiscard]] std::optional<Expr> given_depth(const Ring& ring) const;
  Expr choice(const char* name, const char* help, std::vector<std::string> labels);
  [[nodiscard]] Expr is_loaded_by_both(const Statement& fetch);
};

}  // namespace wsmodel::compiler
