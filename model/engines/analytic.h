#pragma once

#include "model/cost/demand.h"
#include "model/engines/estimate.h"
#include "model/machine/machine.h"

namespace wsmodel {

/// The closed form: fill, a period set by the busiest unit or the ring's round trip, epilogue and drain,
/// over three classes of wave.
Estimate analytic(const Demand& demand, const Machine& machine);

/// For how long the busiest SM's compute units wait for operands: for the first load, and in every main loop.
/// Like the time, it never grows with a resource.
double math_wait_us(const Demand& demand, const Machine& machine);

/// With no more resources than `demand` has, time >= fixed_us + ring_us / (depth - held).
struct RingBound {
  double fixed_us = 0;
  double ring_us = 0;
};

RingBound analytic_ring_bound(const Demand& demand, const Machine& machine);

/// A floor under `analytic`, from the tensor cores' work alone. It reads so little of a pipeline that it is
/// several times as quick.
class WorkFloor {
 public:
  WorkFloor(const DemandModel& model, const Machine& machine);

  [[nodiscard]] double us(const Values& values) const;

 private:
  WorkFloor(const DemandOf<Expr>& demand, const Survey& survey, const Machine& machine);

  const Machine& machine_;
  const Survey& survey_;
  Tape tape_;
  Tape::Register tiles_, steps_, sharers_, sms_, ctas_per_tile_, flop_, smem_bytes_;
};

}  // namespace wsmodel
