#pragma once

#include "model/costs.h"

// The part of a demand's price that needs no other SM.

namespace wsmodel {

/// A loaded tensor, as the memory system sees it.
struct Operand {
  double real_share;     // Of the bytes in its boxes; the rest lies beyond the edge.
  double fullest_share;  // The same for the fullest tile.
  double line_cost;
  double misaligned_share;
};
using Operands = std::array<Operand, Demand::capacity>;

Operands describe_operands(const Demand& d, const Rates& r);

// Of one CTA's output.
Int store_strides(const Demand& d);
double stored_bytes_per_tile(const Demand& d);
double written_pieces(const Demand& d);

SmCosts price_sm(const Demand& d, const Operands& operands, const Machine& machine);

}  // namespace wsmodel
