#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/expr/expr.h"
#include "model/pipeline/instructions.h"

namespace wsmodel {

enum class Unit : std::uint8_t { Tensor, Lanes, Load, Store };
constexpr int unit_count = 4;

// Indices into a pipeline's lists.
using ChannelId = int;
using StagingId = int;
using TensorId = int;
using TileId = int;

/// A rectangle of a tensor in global memory, in elements.
struct Box {
  TensorId tensor = 0;
  Expr row;
  Expr column;
  Expr rows;
  Expr columns;
  /// The kernel parameter that holds the box's tensor maps.
  std::string map{};
  Expr batch = 0;
  /// Which of a batch's matrices, where the tensor holds several.
  Expr layer = 0;
  /// If not 0, the rows from here on are another group's. Only a `Load` still moves them.
  Expr end_row = 0;

  /// The symbols on which it depends where the box lies.
  [[nodiscard]] SymbolSet place() const {
    return row.symbols() | column.symbols() | batch.symbols() | layer.symbols();
  }
};

/// A register tile. Of an array of them, it is all unless it has an index.
struct TileRef {
  TileId tile;
  std::optional<Expr> index{};
};
/// An MMA uses its tiles until a `Wait` sees it end, and any other step uses them at once.
struct TileUses {
  std::vector<TileRef> reads;
  std::vector<TileRef> writes;
};

struct Step;
using Steps = std::vector<Step>;

/// Runs `body` for each work item that the scheduler gives this CTA.
struct ForItems {
  Steps body;
  /// Device code that declares the register tiles of one item, which are then free once it has used them.
  std::vector<std::string> locals{};
};
/// A counter goes from `begin` to just below `end`. They may depend on the item and on outer counters.
struct LoopBounds {
  Expr counter;
  Expr begin;
  Expr end;

  [[nodiscard]] int slot() const { return static_cast<int>(counter.value()); }
  [[nodiscard]] Expr trips() const { return max(0, end - begin); }
};
/// A loop within an item, which generated code does not unroll.
struct ForSteps {
  Steps body;
  /// Without them it is the main loop, over the steps that the scheduler gives the item.
  std::optional<LoopBounds> bounds{};
};
/// A short loop, which generated code unrolls.
struct Repeat {
  Expr counter;
  Expr count;
  Steps body;
};
struct If {
  Expr condition;
  Steps body;
  /// Whether it is taken so seldom that the closed form is to leave it out.
  bool is_rare = false;
  /// The closed form counts the body once in so many times.
  Expr one_in = 1;
  /// Whether the closed form finds out how often the condition holds, where otherwise it counts as true.
  bool is_surveyed = false;
};

/// Waits until the channel's next slot is free.
struct Acquire {
  ChannelId channel;
};
/// Publishes the acquired slot. It is full once every writer has put it and `bytes` from each have landed.
struct Put {
  ChannelId channel;
  Expr bytes = 0;
};
/// Publishes the acquired slot from each lane of a warp that fills it with `Copy`.
struct PutLanes {
  ChannelId channel;
  /// Whether the arrivals are left to happen when the warp's copies land, so that it never waits for them.
  bool on_landing;
  /// Whether some of the copies were plain loads and stores, which those arrivals do not cover.
  Expr after_plain_stores = 0;
};
/// Waits until the channel's next slot is full.
struct Get {
  ChannelId channel;
  /// Waits for the slot that the role acquired last instead, in a channel that it both fills and reads.
  bool acquired = false;
};
/// Releases the oldest slot that this role still holds.
struct Consumed {
  ChannelId channel;
};
/// Passes over slots that another role reads.
struct Skip {
  ChannelId channel;
  Expr count;
};

/// An asynchronous TMA load into the acquired slot. Columns beyond the tensor's edge land as zeros. Rows
/// beyond it are not loaded and do not count on the barrier, as TMA fills a row with zeros several times
/// more slowly than it loads one. Of a transposed tensor, a box with any real row counts whole.
struct Load {
  ChannelId channel;
  Box box;
  Expr offset_bytes = 0;
  /// CTAs that receive the box: 1, or all those in the cluster that read the same rows.
  Expr multicast = 1;
  /// The instance of the role that issues it.
  Expr issuer = 0;
  /// Whether the receivers take turns to issue it, step by step, where otherwise each has a box of its own.
  Expr in_turns = 0;
  /// Whether rows beyond the edge land as zeros too, and count on the barrier, as in most kernels.
  bool fills_rows = false;
  /// The tensor map's L2 promotion: a miss brings this much of each row from DRAM.
  Expr promotion_bytes = 128;
  /// The device function call that issues it, if memory is no batch of plain matrices.
  std::string call{};
};
/// The instances of a role load a box into the acquired slot with cp.async, each warp a run of its rows. A
/// lane beyond the box or the tensor is predicated off, but its warp still issues the instruction.
struct Copy {
  ChannelId channel;
  Box box;
  /// A transposed box is copied in blocks of 64 of its rows, and what the warps share out is its columns.
  Expr blocks;
  Expr run;
  /// What a lane moves at once. Under 4, it is a plain load, which the warp waits for.
  Expr lane_bytes;
  /// Whether each row's address comes through an index.
  Expr gathered = 0;
  std::string call{};
  /// In a divergent branch, the lanes that take it. The others' share of the rows stays where it is.
  std::optional<Expr> active_lanes{};
  /// Whether only threads read what it writes, which then needs no proxy fence.
  bool for_threads = false;
};
/// Deals `units` of registers round-robin to the acquired slot of each of the channel's peers.
struct Scatter {
  ChannelId channel;
  Expr units;
  Expr unit_bytes;
  std::string call{};
};
enum class Direction : std::uint8_t { Read, Write };
/// Threads read or write their part of a box in global memory themselves, in the accumulators' layout
/// unless the access is plain.
struct Access {
  Direction direction;
  Box box;
  /// Elements in each contiguous piece of a warp's access.
  Expr piece_elements;
  /// CTAs that each take an equal part of the box.
  Expr sharers = 1;
  /// Whether the accumulators' columns run down the box. All work on those beyond the edge is skipped.
  Expr swapped = 0;
  /// Of a write: independent ALU operations on each element, and the elements that a lane stores at once.
  Expr operations = 0;
  Expr lane_elements = 1;
  /// Of a read: the accumulators' columns that one round of loads covers,
  Expr round_width = 32;
  /// and whether it is of a vector that the whole box shares, and that stays in cache.
  bool is_vector = false;
  /// Empty if a neighbouring step's call includes it.
  std::string call{};
  /// Whether it is a plain access to whole rows, of a role with no accumulators. Nothing prefetches such a
  /// read, so its warps wait for DRAM.
  bool is_plain = false;
  /// Whether a write is an atomic add.
  bool adds = false;
  /// Whether each of a write's pieces lies in a sector whose rest nothing writes soon.
  Expr leaves_gaps = 0;
};
/// Threads write their sums of a shared tile to the workspace, or read and add `count` other parts'.
struct Partials {
  Direction direction;
  Expr bytes;
  Expr count = 1;
  /// Of loads for each part, as registers allow only so many in flight.
  Expr rounds = 1;
  std::string call{};
  /// Parts whose loads share a round.
  Expr at_once = 1;
};
/// An asynchronous TMA store from the staging slot written last.
struct Store {
  StagingId staging;
  Box box;
  /// Stores this channel's latest slot instead.
  std::optional<ChannelId> channel{};
  /// The device function call that does it, if the box may cross the end of a group.
  std::string call{};
  /// Whether L2 adds the box to what the tensor holds.
  bool adds = false;
};
/// Register-level work by one instance of a role. Tensor work is asynchronous until a `Wait`.
struct Work {
  Unit unit;
  Expr flop = 0;
  /// Of work on the lanes.
  Instructions<Expr> instructions{};
  /// MMA instructions, and the bytes that the work moves from or to shared memory.
  Expr mmas = 0;
  Expr smem_bytes = 0;
  /// The tensor core's rate on these operands, relative to 16-bit ones.
  Expr density = 1;
  /// Channels whose latest slot it reads.
  std::vector<ChannelId> reads{};
  /// A channel whose acquired slot it fills.
  std::optional<ChannelId> writes{};
  /// A staging ring whose next slot it fills.
  std::optional<StagingId> stages{};
  /// The device function call that does it. Empty for lane work that a neighbouring step's call includes.
  std::string call{};
  /// Of its instructions, those of lanes that a divergent branch has switched off.
  Expr idle = 0;
  /// Of MMAs: whether they belong to the group before them, and whether their issue is spread through the
  /// work after them.
  bool joins = false;
  Expr interleaved = 0;
  /// Whether amounts that vary as the kernel runs count with their mean, where otherwise the first counts.
  bool is_surveyed = false;
};
/// Waits until at most `in_flight` of this role's operations on `unit` are unfinished.
struct Wait {
  Unit unit;
  Expr in_flight = 0;
  /// Device code that must follow the wait.
  std::string call{};
};
/// A barrier among the warps of one instance of a role.
struct Sync {};
/// A proxy fence: lets TMA and wgmma see what threads wrote to shared memory.
struct Fence {
  /// In place of a proxy fence: it orders the role's writes for other CTAs, which takes a round trip to L2.
  bool releases = false;
};
/// Counts this CTA in on the item's tile, and sets `arrived_last` in the last of its `parts` to come.
/// It never waits, so no CTA depends on one that may not be resident.
struct AtomicArrive {
  /// Counts this CTA in only if it is the last, which then need not write its sums out.
  bool only_if_last = false;
  std::string call{};
};

/// Records the time in an instrumented build: in the first CTA, and in the others too if `everywhere`.
struct TakeStamp {
  int label;
  Expr everywhere;
  /// Whether it reads the GPU's timer beside the SM's cycle count.
  bool reads_timer;
};

struct Step
    : std::variant<ForItems, ForSteps, Repeat, If, Acquire, Put, PutLanes, Get, Consumed, Skip, Load, Copy,
                   Scatter, Access, Partials, Store, Work, Wait, Sync, Fence, AtomicArrive, TakeStamp> {
  using variant::variant;

  /// In the pipeline's file, or 0.
  int line = 0;
  TileUses tiles{};
  /// Device code that is printed in its place, or in that of the head of a loop or a branch. With it, the
  /// step's expressions need only describe what the kernel works out as it runs.
  std::optional<std::string> code{};

  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), static_cast<const variant&>(*this));
  }
};

/// Calls `action` on every step, at any depth.
template <class Action>
void for_each_step(const Steps& steps, const Action& action) {
  for (const Step& step : steps) {
    action(step);
    step.visit([&](const auto& kind) {
      if constexpr (requires { kind.body; }) for_each_step(kind.body, action);
    });
  }
}

template <class Predicate>
bool any_step(const Steps& steps, const Predicate& holds) {
  bool any = false;
  for_each_step(steps, [&](const Step& step) { any = any || holds(step); });
  return any;
}

inline bool is_mma(const Step& step) {
  const Work* work = std::get_if<Work>(&step);
  return work != nullptr && work->unit == Unit::Tensor;
}
inline bool has_mmas(const Steps& steps) { return any_step(steps, is_mma); }

inline Work lane_work(const Instructions<Expr>& instructions, std::string call = {}) {
  return {.unit = Unit::Lanes, .instructions = instructions, .call = std::move(call)};
}

inline Step on_tiles(Step step, std::vector<TileRef> reads, std::vector<TileRef> writes = {}) {
  step.tiles = {std::move(reads), std::move(writes)};
  return step;
}

inline Step printed_as(Step step, std::string code) {
  step.code = std::move(code);
  return step;
}

inline Steps operator+(Steps first, const Steps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace wsmodel
