#pragma once

// Compiled for the host, and into the microbenchmarks.

namespace wsmodel {

// begin generated text
/// One CTA's timed part.
struct Lap {
  unsigned cycles;
  unsigned issue_cycles;  // Of those, what its first warp spent issuing loads.
  unsigned began_ns, ns;
  unsigned sm;
};

struct MmaPlan {
  int groups;
  unsigned period_cycles = 0;  // From one group's start to the next one's, at least.
};

enum SignalKind : unsigned char { OneWarp, BetweenWarps, AcrossCluster, WarpgroupSync };
struct SignalPlan {
  SignalKind kind;
  int exchanges;
};

/// CTAs that walk along panels of a matrix, in stages of boxes that are 128 B wide.
struct StreamPlan {
  int box_rows = 128;
  int boxes = 1;
  int depth = 8;
  int steps = 512;
  int columns = 8;  // Of boxes, in a panel.
  int panels = 1;
  int sharers = 1;    // Neighbouring CTAs that read the same panel,
  int receivers = 1;  // and those that do by multicast.
};

enum ThreadKind : unsigned char { WriteWords, ReadWords, ChaseWords, CountArrivals, SendToPeer };
struct ThreadPlan {
  ThreadKind kind;
  int rounds;
};
// end generated text

}  // namespace wsmodel
