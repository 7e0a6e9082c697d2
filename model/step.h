#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/expr.h"

namespace wsmodel {

enum class Unit : std::uint8_t { Tensor, Alu, Sfu, Load, Store };
constexpr int unit_count = 5;

// Indices into a pipeline's lists.
using ChannelId = int;
using StagingId = int;
using TensorId = int;

/// A rectangle of a tensor in global memory, in elements.
struct Box {
  TensorId tensor = 0;
  Expr row;
  Expr column;
  Expr rows;
  Expr columns;
  /// The kernel parameter that holds the box's tensor maps.
  std::string map{};
};

struct Step;
using Steps = std::vector<Step>;

/// Runs `body` for each work item that the scheduler gives this CTA.
struct ForItems {
  Steps body;
};
/// The main loop: runs `body` for each step of the current item.
struct ForSteps {
  Steps body;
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
/// Waits until the channel's next slot is full.
struct Get {
  ChannelId channel;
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
/// more slowly than it loads one.
struct Load {
  ChannelId channel;
  Box box;
  Expr offset_bytes = 0;
  /// CTAs that receive the box: 1, or all those in the cluster that read the same rows.
  Expr multicast = 1;
  /// The copy of the role that issues it.
  Expr issuer = 0;
};
/// An asynchronous TMA store from the staging slot written last.
struct Store {
  StagingId staging;
  Box box;
};
/// Register-level work by one copy of a role. Tensor work is asynchronous until a `Wait`.
struct Work {
  Unit unit;
  /// FLOP on the tensor core, or operations summed over lanes.
  Expr amount;
  /// MMA instructions, and the operand bytes that they read from shared memory.
  Expr mmas = 0;
  Expr smem_bytes = 0;
  /// Channels whose latest slot it reads.
  std::vector<ChannelId> reads{};
  /// A channel whose acquired slot it fills.
  std::optional<ChannelId> writes{};
  /// A staging ring whose next slot it fills.
  std::optional<StagingId> stages{};
  /// The device function call that does it.
  std::string call{};
};
/// Waits until at most `in_flight` of this role's operations on `unit` are unfinished.
struct Wait {
  Unit unit;
  Expr in_flight = 0;
  /// Device code that must follow the wait.
  std::string call{};
};
/// A barrier among the warps of one copy of a role.
struct Sync {};
/// A proxy fence: lets TMA see what these threads wrote to shared memory.
struct Fence {};
/// Counts this CTA in on the item's tile, and sets `arrived_last` in the last of its `parts` to come.
/// It never waits, so no CTA depends on one that may not be resident.
struct Tally {};

struct Step : std::variant<ForItems, ForSteps, Repeat, If, Acquire, Put, Get, Consumed, Skip, Load, Store,
                           Work, Wait, Sync, Fence, Tally> {
  using variant::variant;

  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), static_cast<const variant&>(*this));
  }
};

}  // namespace wsmodel
