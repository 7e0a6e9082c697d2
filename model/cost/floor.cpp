#include "model/cost/floor.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace wsmodel {
namespace {

/// Over the whole kernel.
template <class Count>
double total(const Demand& d, const Count& count) {
  double sum = 0;
  for (const Demand::RoleDemand& role : d.roles)
    sum += total_steps(d) * (std::invoke(count, role.step) + std::invoke(count, role.item) / d.steps);
  return sum;
}

double on_alus(const Demand::Effort& e) {
  return e.instructions.full_rate + e.instructions.half_rate + e.store_operations;
}
double on_sfus(const Demand::Effort& e) { return e.instructions.sfu; }

}  // namespace

double issued_flop(const Demand& demand) { return total(demand, &Demand::Effort::flop) * demand.density; }

double filled_share(const Demand& d) {
  return d.extent_m / (tiles_along(d, Axis::M) * d.tile_m) * d.extent_n /
         (tiles_along(d, Axis::N) * d.tile_n);
}

double active_lane_share(const Demand& d) {
  const double all = total(d, on_alus) + total(d, on_sfus);
  return all > 0 ? 1 - total(d, &Demand::Effort::idle) / all : 1;
}

namespace {

Floor floor_of(const Demand& d, const Traffic<double>& sure_bytes, double useful_flop,
               const Machine& machine) {
  const Rates& r = machine.rates;
  const double mhz = machine.conditions.sustained ? std::max(r.sustained_mhz, r.clock_mhz) : r.clock_mhz;
  const double sm_cycles_per_us = static_cast<double>(machine.limits.sms) * mhz;

  double read = d.other_input_bytes + d.added_input_bytes;
  for (const Demand::Stream& load : d.loads)
    read += std::min(load.tensor_bytes * d.batches, load.distinct_bytes);
  const double written = std::min(d.output_bytes, d.store.tensor_bytes * d.batches);
  // What L2 keeps need not be written back, nor, if it is warm, be read.
  // However small L2 is, the last wave's writes may still be on their way.
  const double kept =
      std::max(std::max({r.l2_warm_mb, r.l2_usable_mb, r.l2_dirty_mb}) * 1e6,
               d.resident_clusters * cluster_size_of(d) * (d.store.bytes - d.looped_store_bytes));
  const double sure_read = std::min(read, sure_bytes.read);
  const double sure_written = std::min(written, sure_bytes.written);
  const double bytes = machine.conditions.warm_l2 ? std::max(0.0, sure_read + sure_written - kept)
                                                  : sure_read + std::max(0.0, sure_written - kept);

  const double flop = std::min(useful_flop, issued_flop(d));
  Floor floor = {flop,
                 read + written,
                 r.tensor_flop_per_cycle * std::max(1.0, d.density) * sm_cycles_per_us,
                 r.dram_gb_per_s * 1e3,
                 0,
                 Bound::Launch};
  const double lane_cycles =
      std::max(total(d, on_alus) * std::min(1.0, r.half_rate_cost) / r.alu_lanes_per_cycle,
               total(d, on_sfus) / r.sfu_lanes_per_cycle);
  // Beside MMAs, the lanes' work is the config's and not the problem's.
  const double lanes_us =
      flop > 0 ? 0 : lane_cycles * active_lane_share(d) * filled_share(d) / sm_cycles_per_us;
  const auto [busiest_us, bound] = std::max({std::pair{flop / floor.peak_flop_per_us, Bound::Tensor},
                                             {bytes / floor.dram_bytes_per_us, Bound::Dram},
                                             {lanes_us, Bound::Alu}});
  floor.us = r.launch_us + busiest_us;
  floor.bound = busiest_us > r.launch_us ? bound : Bound::Launch;
  return floor;
}

}  // namespace

Floor physical_floor(const Pipeline& pipeline, const DemandModel& model, const Values& values,
                     const Demand& demand, const Machine& machine, double useful_flop) {
  Traffic<double> sure_bytes = {HUGE_VAL, HUGE_VAL};
  if (const auto& sure = pipeline.sure_bytes)
    sure_bytes = {static_cast<double>(sure->read.evaluate(values)),
                  static_cast<double>(sure->written.evaluate(values))};
  Floor floor = floor_of(demand, sure_bytes, useful_flop, machine);
  if (demand.is_sampled)
    floor.us = floor_of(model.evaluate(values, true), sure_bytes, useful_flop, machine).us;
  return floor;
}

}  // namespace wsmodel
