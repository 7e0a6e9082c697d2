#pragma once

#include <cstdint>

namespace wsmodel::sim {

/// What a role is doing, or why it waits.
enum class State : std::uint8_t {
  Issuing,
  Computing,
  Epilogue,
  WaitTensor,
  WaitNarrowMma,
  WaitReader,
  WaitWriter,
  WaitLatency,
  WaitTma,
  WaitL2,
  WaitDram,
  WaitStore,
  WaitPeers,
};
constexpr int state_count = 13;

const char* name_of(State state);
const char* meaning_of(State state);

/// One instance of a role in one CTA.
struct Who {
  int cta;
  int role;
  int instance;
};

/// One use of a channel's slot in one CTA.
struct SlotUse {
  int cta;
  int channel;
  int slot;
  /// Counts the channel's slots from the start of the kernel.
  std::int64_t sequence;
};

enum class Side : std::uint8_t { Full, Empty };

/// What becomes of a slot. Each is announced when it is known, which may be ahead of its time.
enum class SlotEvent : std::uint8_t { Acquired, Filled, Released };

/// A role's spans follow each other without gaps. Times are in nanoseconds from the kernel's entry.
struct Span {
  Who who;
  State state;
  double begin;
  double end;
  /// Of the step, in the pipeline's file. 0 if it has none.
  int line = 0;
};

class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_span(const Span& /*span*/) {}
  virtual void on_slot(const SlotUse& /*use*/, SlotEvent /*event*/, double /*ns*/) {}
  /// The SM's tensor cores work on a group of this role's MMAs.
  virtual void on_mmas(const Who& /*who*/, double /*begin*/, double /*end*/) {}
  virtual void on_clock(double /*ns*/, double /*mhz*/) {}
  /// A role of an instrumented pipeline passes a stamp that the GPU would take in the first CTA, or
  /// `everywhere`.
  virtual void on_stamp(const Who& /*who*/, int /*label*/, bool /*everywhere*/, double /*ns*/,
                        double /*cycles*/) {}
};

}  // namespace wsmodel::sim
