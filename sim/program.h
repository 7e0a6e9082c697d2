#pragma once

#include <deque>
#include <vector>

#include "model/pipeline/pipeline.h"
#include "sim/events.h"

namespace wsmodel::sim {

/// The heads and ends of the loops that remain once a config is bound, and a branch.
struct NextItem {
  int exit;
  /// Parts of expressions that stay the same throughout an item, and the spare slots that hold them.
  std::vector<std::pair<int, Expr>> invariants{};

  static bool begins_another(Values& values) {
    if (++values[builtin::ItemIndex] < values[builtin::ItemCount]) return true;
    values[builtin::ItemIndex] = -1;
    return false;
  }
  void enter(const WorkItem& item, Values& values) const;
};
/// Its counter holds the trips so far, to which the instructions inside add `begin` themselves.
struct NextStep {
  int exit;
  int counter;
  Expr begin;
  Expr trips;
  /// The loops around it, beside that over the items.
  std::size_t depth;
  bool is_main;

  /// `open` counts the loops that the role is in.
  bool begins_another(Values& values, std::size_t& open) const {
    values[counter] = open > depth ? values[counter] + 1 : 0;
    const bool goes_on = values[counter] < trips.evaluate(values);
    open = goes_on ? depth + 1 : depth;
    return goes_on;
  }
};
struct Jump {
  int target;
};
struct JumpUnless {
  Expr condition;
  int target;
  /// Otherwise the compiler predicates the body, which costs nothing.
  bool is_rare;
  /// As its `If` is.
  bool is_surveyed;
};
/// The step before it reads or writes a register tile.
struct TileAccess {
  /// What the MMAs that name no tile write, and what the steps that move unnamed sums use.
  static constexpr TileId implicit_accumulator = -1;

  TileRef ref;
  bool writes;
  bool by_mma;
};

struct Instruction : std::variant<NextItem, NextStep, Jump, JumpUnless, TileAccess, Acquire, Put, PutLanes,
                                  Get, Consumed, Skip, Load, Copy, Scatter, Access, Partials, Store, Work,
                                  Wait, Sync, Fence, AtomicArrive, TakeStamp> {
  using variant::variant;

  /// Of its step.
  int line = 0;

  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), static_cast<const variant&>(*this));
  }
};
using Program = std::vector<Instruction>;

/// The steps that one instance of a role runs under one config, with short loops unrolled and sizes folded.
struct RoleProgram {
  int role;
  int instance;
  Program program;
};

using RolePrograms = std::deque<RoleProgram>;

/// Throws `InputError` if the loops unroll to too many steps. Register tiles take no time, so only the
/// protocol check asks for them.
RolePrograms flatten_roles(const Pipeline& pipeline, const Values& values, bool with_tiles = false);

/// Sets the run-time symbols as they are when a CTA starts.
void enter_cta(Values& values, const ClusterShape& rank, Int items);

/// Where a role stands in a channel, in slots from the start. Its acquires, gets and releases each go round
/// the ring by themselves, so a role may fill slots ahead of those that it reads.
struct Cursor {
  Int acquired = 0;
  Int got = 0;
  Int released = 0;
  bool has_acquired = false;
  bool has_got = false;

  /// The slots that its writes and its reads go to.
  [[nodiscard]] Int written() const { return (has_acquired ? acquired : got) - 1; }
  [[nodiscard]] Int read() const { return has_got ? got - 1 : written(); }
  /// That of its next wait. `again` is for the slot that it acquired last.
  [[nodiscard]] Int awaited(Side side, bool again) const {
    return again ? written() : side == Side::Empty ? acquired : got;
  }

  void pass(Side side, bool again) {
    (side == Side::Empty ? acquired : got) = awaited(side, again) + 1;
    (side == Side::Empty ? has_acquired : has_got) |= !again;
  }
  void skip(Int count) { acquired += count, got += count, released += count; }
};

/// Whether it ever waits for a TMA load that it issued.
bool awaits_loads(const Program& program);

}  // namespace wsmodel::sim
