#pragma once

#include "sim/simulate.h"
#include "tests/support.h"

namespace wsmodel::test {

inline sim::Result run(const Pipeline& pipeline, const Machine& machine, sim::Listener* listener = nullptr) {
  return sim::simulate(pipeline, bind_settings(pipeline, machine.limits, {}, {}).values, machine,
                       {.listener = listener});
}

inline double run_ns(const Pipeline& pipeline, const Machine& machine) {
  return run(pipeline, machine).estimate.time_us * 1e3;
}

/// A machine on which a unit of any work, and a byte of any load, takes a nanosecond.
inline Machine unit_machine(Int sms) {
  Machine machine = ideal_machine(sms);
  Rates& r = machine.rates;
  r.tensor_flop_per_cycle = r.alu_lanes_per_cycle = r.sfu_lanes_per_cycle = r.sm_load_bytes_per_cycle = 1;
  r.mma_queue_cycles = 1e9;
  return machine;
}

/// Loads one row of `bytes` from a tensor of its own, which starts on a line.
inline Load load_of(Pipeline& pipeline, ChannelId channel, Int bytes) {
  return {channel,
          {pipeline.add(Tensor{"input", Axis::M, 1, bytes, 1, round_up(Expr(bytes), 128)}), 0, 0, 1, bytes}};
}

/// A DMA warp that fills one slot of `channel` in each step.
inline Role loader_of(Pipeline& pipeline, ChannelId channel, Int bytes) {
  return {"dma",
          1,
          1,
          40,
          {ForItems{{ForSteps{{Acquire{channel}, Put{channel, bytes}, load_of(pipeline, channel, bytes)}}}}}};
}

class SpanLog final : public sim::Listener {
 public:
  void on_span(const sim::Span& span) override { spans.push_back(span); }
  std::vector<sim::Span> spans;
};

}  // namespace wsmodel::test
