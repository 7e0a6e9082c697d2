#pragma once

#include <limits>

#include "model/cost/demand.h"
#include "model/engines/estimate.h"
#include "model/machine/machine.h"

namespace wsmodel {

/// What the problem asks of the whole GPU, whatever the config, and the most that the GPU can do.
struct Floor {
  double flop;
  /// Of the inputs and the outputs, with each byte that the kernel needs counted once.
  double operand_bytes;
  double peak_flop_per_us;
  double dram_bytes_per_us;
  /// An empty launch, and then the busiest of the tensor cores, DRAM and the lanes at its peak.
  double us;
  Bound bound;
};

/// Of the tensor cores' work it counts what the steps issue, but no more than `useful_flop`. `demand` is that
/// of `model` at `values`.
Floor physical_floor(const Pipeline& pipeline, const DemandModel& model, const Values& values,
                     const Demand& demand, const Machine& machine,
                     double useful_flop = std::numeric_limits<double>::infinity());

/// The tensor cores' FLOP, with those on rows and columns beyond the edges.
double issued_flop(const Demand& demand);

/// Of the tiles' area, what lies inside the output.
double filled_share(const Demand& demand);

/// Of the ALU and SFU operations that warps issue, those of lanes that no divergent branch has switched off.
double active_lane_share(const Demand& demand);

}  // namespace wsmodel
