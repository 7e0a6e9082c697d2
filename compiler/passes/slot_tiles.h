#pragma once

#include "compiler/passes/kernel.h"
#include "compiler/passes/value_facts.h"

namespace wsmodel::compiler {

/// The shared tiles of the channels that an author has declared, while operations become statements.
class SlotTiles {
 public:
  SlotTiles(Kernel& kernel, const std::vector<ValueFacts>& facts) : k_(kernel), facts_(facts) {}

  void fill(const Operation& fill, Formula read);
  /// The slot's fetches. Each waits for the slot and signals it, so they stand together and in order.
  Block put(const Operation& put);
  [[nodiscard]] int tile(int channel, std::size_t place) const { return tiles_.at({channel, place}); }

  /// Ahead of a `Get`, or of a loop that may hold one. Returns whether any value has lost its slot.
  bool move_on(const Operation& operation);
  void note_got(const Operation& get) { latest_[get.numbers[0]] = &get; }
  /// Throws `InputError` if the value lies in another slot than its channel's latest.
  void check_read(ValueId id, int line) const;
  /// The same if a value that a loop or a branch hands on is a slot's tile, which would be copied unseen.
  void check_carried(ValueId id, int line) const;

 private:
  int make_tile(const Operation& fill, Formula read);

  Kernel& k_;
  const std::vector<ValueFacts>& facts_;
  /// By channel and place.
  std::map<std::pair<int, std::size_t>, int> tiles_;
  std::map<int, std::map<int, Statement>> fetches_;
  std::map<int, const Operation*> latest_;
};

}  // namespace wsmodel::compiler
