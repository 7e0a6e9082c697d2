#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "sim/program.h"
#include "sim/protocol/fingerprint.h"

namespace wsmodel::sim {

/// The register tiles that one agent's MMAs may still be reading or writing.
class BusyTiles {
 public:
  /// One step's use of a tile. Without an index, it is of a whole array.
  struct Use {
    TileId tile;
    std::optional<Int> index;
    bool writes;
    bool by_mma;
    int line;
    /// Of an MMA: its group, counted from 0.
    Int group = 0;
  };

  /// The MMA whose end `use` would have to wait for, if there is one.
  [[nodiscard]] const Use* hazard_for(const Use& use) const {
    for (const auto& [key, busy] : uses_) {
      // Sums that go out under no name may be those of any MMA.
      const bool may_be_any = use.tile == TileAccess::implicit_accumulator && !use.by_mma;
      const bool overlaps =
          may_be_any || (busy.tile == use.tile && (!busy.index || !use.index || busy.index == use.index));
      // MMAs add to one accumulator in their order.
      const bool is_ordered = use.by_mma && use.writes && busy.writes;
      if (overlaps && (use.writes || busy.writes) && !is_ordered) return &busy;
    }
    return nullptr;
  }
  void add(const Use& use) { uses_.insert_or_assign({use.tile, use.index.value_or(-1), use.writes}, use); }
  /// So many groups have ended.
  void retire(Int groups) {
    std::erase_if(uses_, [&](const auto& entry) { return entry.second.group < groups; });
  }

  void add_to(Fingerprint& print, Int issued_groups) const {
    for (const auto& [key, busy] : uses_) {
      for (const Int word :
           {Int{busy.tile}, busy.index.value_or(-1), Int{busy.writes}, issued_groups - busy.group})
        print.add(word);
    }
    print.add(std::ssize(uses_));
  }

 private:
  std::map<std::tuple<TileId, Int, bool>, Use> uses_;
};

}  // namespace wsmodel::sim
