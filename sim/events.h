#pragma once

#include <cstdint>

namespace wsmodel::sim {

/// What a role is doing, or why it waits.
enum class State : std::uint8_t {
  Issuing,        // Its own barrier, TMA and scheduler instructions.
  Computing,      // ALU or SFU work in the main loop.
  Epilogue,       // Its own work after the main loop.
  WaitTensor,     // For the tensor core.
  WaitNarrowMma,  // For a tensor core that narrow MMAs hold below its rate.
  WaitReader,     // For a slot to be released.
  WaitWriter,     // For another role to fill a slot.
  WaitLatency,    // For a load that met no queue.
  WaitTma,        // For a load that queued at this SM's TMA unit,
  WaitL2,         // at L2,
  WaitDram,       // or at DRAM.
  WaitStore,      // For a store to leave its staging slot.
  WaitPeers,      // For the sums of a split K to be sent, counted or fetched.
};
constexpr int state_count = 13;

const char* name_of(State state);

/// One copy of a role in one CTA.
struct Who {
  int cta;
  int role;
  int copy;
};

/// A role's spans follow each other without gaps. Times are in nanoseconds from the kernel's entry.
struct Span {
  Who who;
  State state;
  double begin;
  double end;
};

class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_span(const Span& /*span*/) {}
  /// A role of an instrumented pipeline passes a stamp that the GPU would take in the first CTA, or
  /// `everywhere`.
  virtual void on_stamp(const Who& /*who*/, int /*label*/, bool /*everywhere*/, double /*ns*/,
                        double /*cycles*/) {}
};

}  // namespace wsmodel::sim
