#pragma once

#include "compiler/lower/role_writer.h"

namespace wsmodel::compiler {

/// The steps of each statement that has no body, apart from the waits and releases around it.
class StatementWriter : protected RoleWriter {
 protected:
  using RoleWriter::RoleWriter;

  virtual Steps steps_of(const Statement& statement);
  /// Brings what later statements read from global memory into the caches.
  Steps prefetches_for(std::span<const Statement> later);
  [[nodiscard]] std::vector<TileRef> tile_refs(const std::set<int>& variables) const;
  /// Among a warpgroup, or without dots among them all, which lets more CTAs share an SM.
  [[nodiscard]] Step sync() const { return k_.has_large_dots ? Sync{} : sync_team(); }
  /// Where warpgroups pass data to each other. It orders all that their channel's signals would, which are
  /// then not printed.
  static Step sync_team() { return printed_as(Sync{}, "sync_team();"); }
  [[nodiscard]] bool has_staged_stores() const { return !t_.store_buffers.is(0); }

  // A staged store in two parts, between which the lanes must fence, wait for earlier stores, and meet.
  [[nodiscard]] Expr can_be_sent_late(const Statement& store) const;
  Steps staged_only(const Statement& store);
  /// What it staged in the loop's trip before `next_trip`.
  Steps sent_late(Statement store, int loop, Formula next_trip);

  /// Writes a dot's operand into the slot that the role holds, for the next barrier to show to all.
  Steps write_operand(const Statement& share);

  /// From its vote until its place.
  std::optional<EarlyShare> early_;
  /// The loop whose statements are being written.
  std::optional<int> innermost_;
  /// The dots that have not been waited for, oldest first.
  std::vector<const Statement*> in_flight_;
  /// The sums of the asynchronous dots since the last wait or loop.
  std::set<int> growing_;

 private:
  static std::string unless_spare(const std::string& text);
  [[nodiscard]] Step using_tiles(Work work, const Statement& statement, std::string text) const;
  [[nodiscard]] std::vector<ChannelId> channels_of(const std::set<int>& tiles) const;
  /// A warpgroup's part of an access.
  Access access_of(Direction direction, int argument, Formula offset, Formula mask,
                   const Statement& statement);
  Steps reads_of(const std::vector<Formula>& reads, const Statement& statement);

  [[nodiscard]] Steps ordering() const;
  Steps dot(const Statement& statement);
  Steps unpacking(const Statement& statement);
  Steps warp_dot(const Statement& statement);
  /// For a channel whose readers have all met since they read.
  [[nodiscard]] Step next_slot(ChannelId channel) const;
  [[nodiscard]] ChannelId channel_of(const Statement& share) const;
  Steps fill(const Statement& share);
  Steps share(const Statement& statement);
  Steps vote(const Statement& statement);
  Steps reduction(const Statement& statement);

  [[nodiscard]] Step for_chunks(const Statement& store, const Steps& each) const;
  Steps fill_chunk(const Statement& store, const Steps& await_slot);
  [[nodiscard]] Steps find_corner(const Statement& store) const;
  Step send_chunk(const Statement& store);
  Steps staged_store(const Statement& store);
};

/// The name of the function that issues one wgmma of a dot.
std::string wgmma_name(const Kernel& kernel, const Statement& dot);
/// Whether shared memory holds an operand with M or N contiguous.
bool is_transposed(const Kernel& kernel, const DotOperand& operand);
Type type_of(const Kernel& kernel, const DotOperand& operand);
Expr depth_of(const Kernel& kernel, const Statement& dot);

}  // namespace wsmodel::compiler
