#pragma once

#include "model/cost/costs.h"

// The part of a demand's price that needs no other SM.

namespace wsmodel {

/// A loaded tensor, as the memory system sees it.
struct Operand {
  double real_share;     // Of the bytes in its boxes; the rest lies beyond the edge.
  double fullest_share;  // The same for the fullest tile.
  /// Of one real byte.
  Footprint footprint;
  /// Of the rows of TMA's boxes: the share that the tensor's edge cuts short, and their zeros for a real
  /// byte.
  double cut_share = 0, cut_bytes = 0;
  /// For a byte of those boxes, as `tma_port_cycles` and `crowded_cycles` take them.
  double extra_requests = 0, lone_requests = 0;
};
using Operands = Few<Operand>;

Operands describe_operands(const Demand& d);

SmCosts price_sm(const Demand& d, const Operands& operands, const Machine& machine);

}  // namespace wsmodel
