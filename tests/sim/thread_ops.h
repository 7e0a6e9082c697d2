#pragma once

#include <vector>

#include "sim/shapes.h"

// What each thread of a one-cluster kernel does to barriers and slots, in order. No branch depends on timing,
// so the lists are the same in every interleaving.

namespace wsmodel::test {

struct ThreadOp {
  enum class Kind : std::uint8_t {
    Await,        // A barrier's parity.
    Arrive,       // And expect `bytes`.
    ArriveLater,  // Once the thread's earlier copies have landed.
    Send,         // An asynchronous write, whose `bytes` count on the full barrier.
    Copy,         // An asynchronous write by cp.async.
    Read,
    Fence,
    AwaitCopies,
    Converge,  // With the other warps of the warpgroup.
    Invalid,   // On a slot that does not exist.
  };
  Kind kind;
  sim::SlotUse use{};
  sim::Side side = sim::Side::Full;
  Int bytes = 0;
  /// Of a read by wgmma: the place of the wait that ends it, or the list's end.
  int until = -1;
};

struct Thread {
  int cta;
  std::vector<ThreadOp> ops;
  /// A warpgroup is two threads: the one that signals, and one of another warp.
  int partner = -1;
};

std::vector<Thread> threads_of(const Pipeline& pipeline, const Values& values);

}  // namespace wsmodel::test
