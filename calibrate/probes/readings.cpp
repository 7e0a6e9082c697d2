#include "calibrate/probes/readings.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

namespace wsmodel {
namespace {

/// Returns NaN for a reading that is missing.
class Lookup {
 public:
  explicit Lookup(const Readings& readings) : readings_(readings) {}

  double operator()(const std::string& name) const {
    const auto found = readings_.find(name);
    return found == readings_.end() ? std::numeric_limits<double>::quiet_NaN() : found->second;
  }

 private:
  const Readings& readings_;
};

struct DerivedRate {
  double Rates::*rate;
  std::function<double(const Lookup&)> value;
};

DerivedRate direct(double Rates::*rate, const char* reading) {
  return {rate, [reading](const Lookup& at) { return at(reading); }};
}

/// How much more of something the second reading's case takes, if both are rates.
DerivedRate extra(double Rates::*rate, const char* fast, const char* slow) {
  return {rate, [=](const Lookup& at) { return at(fast) / at(slow) - 1; }};
}

std::vector<DerivedRate> derivations() {
  constexpr double widest_flop = 2.0 * 64 * 256 * 16;
  constexpr double narrow_bytes = (64 + 32) * 32;
  return {
      direct(&Rates::clock_mhz, "idle_mhz"),
      direct(&Rates::sustained_mhz, "idle_mhz"),
      extra(&Rates::clock_sag_tensor, "idle_mhz", "load_100_for_064k_cycles_mhz"),
      extra(&Rates::clock_early_sag, "idle_mhz", "load_025_for_016k_cycles_mhz"),
      extra(&Rates::power_tensor, "idle_mhz", "sustained_mhz"),
      direct(&Rates::launch_us, "launch_us"),
      direct(&Rates::prologue_cycles, "prologue_cycles"),
      {&Rates::tensor_flop_per_cycle, [](const Lookup& at) { return widest_flop / at("wgmma_256_cycles"); }},
      {&Rates::smem_bytes_per_cycle, [](const Lookup& at) { return narrow_bytes / at("wgmma_032_cycles"); }},
      direct(&Rates::mma_least_cycles, "wgmma_008_cycles"),
      direct(&Rates::mma_latency_cycles, "wgmma_128_tail_cycles"),
      extra(&Rates::lane_conflict, "sfu_beside_mma_cycles", "sfu_cycles"),
      direct(&Rates::barrier_cycles, "barrier_pair_cycles"),
      {&Rates::wake_cycles,
       [](const Lookup& at) { return at("hand_off_cycles") - at("barrier_pair_cycles"); }},
      direct(&Rates::cluster_signal_cycles, "cluster_hand_off_cycles"),
      direct(&Rates::sync_cycles, "fence_and_sync_cycles"),
      direct(&Rates::tma_issue_cycles, "tma_issue_cycles"),
      {&Rates::l2_latency_cycles,
       [](const Lookup& at) { return at("tma_round_trip_cycles") - at("hand_off_cycles"); }},
      direct(&Rates::dram_latency_ns, "tma_miss_ns"),
      direct(&Rates::sm_load_bytes_per_cycle, "sm_load_bytes_per_cycle"),
      direct(&Rates::l2_bytes_per_cycle, "l2_bytes_per_cycle"),
      extra(&Rates::split_line_load_cost, "l2_bytes_per_cycle", "l2_split_line_bytes_per_cycle"),
      {&Rates::l2_first_merge_saving,
       [](const Lookup& at) { return 1 - at("l2_bytes_per_cycle") / at("merged_bytes_per_cycle"); }},
      {&Rates::multicast_cost,
       [](const Lookup& at) { return 2 * at("l2_bytes_per_cycle") / at("multicast_bytes_per_cycle"); }},
      direct(&Rates::l2_usable_mb, "l2_usable_mb"),
      direct(&Rates::dram_gb_per_s, "dram_gb_per_s"),
      direct(&Rates::copy_issue_cycles, "copy_issue_cycles"),
      direct(&Rates::copy_latency_cycles, "copy_round_trip_cycles"),
      direct(&Rates::sm_copy_bytes_per_cycle, "sm_copy_bytes_per_cycle"),
      direct(&Rates::store_latency_cycles, "store_round_trip_cycles"),
      direct(&Rates::sm_store_bytes_per_cycle, "sm_store_bytes_per_cycle"),
      direct(&Rates::l2_store_bytes_per_cycle, "l2_store_bytes_per_cycle"),
      extra(&Rates::dram_write_cost, "dram_gb_per_s", "dram_store_gb_per_s"),
      direct(&Rates::partial_write_bytes_per_cycle, "thread_write_bytes_per_cycle"),
      direct(&Rates::thread_latency_cycles, "thread_latency_cycles"),
      direct(&Rates::tally_cycles, "tally_cycles"),
      direct(&Rates::peer_bytes_per_cycle, "peer_bytes_per_cycle"),
  };
}

}  // namespace

Machine with_readings(Machine machine, const Readings& readings) {
  constexpr double most_change = 4;
  for (const DerivedRate& derivation : derivations()) {
    const double measured = derivation.value(Lookup(readings));
    const double earlier = derivation.value(Lookup(machine.microbenchmarks));
    double& rate = machine.rates.*derivation.rate;
    // Noise can leave a small difference below zero.
    if (!(measured > 0) || earlier <= 0) continue;
    rate = std::clamp(earlier > 0 ? rate * measured / earlier : measured, rate / most_change,
                      rate * most_change);
  }
  machine.microbenchmarks = readings;
  return machine;
}

}  // namespace wsmodel
