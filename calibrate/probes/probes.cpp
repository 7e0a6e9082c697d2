#include "calibrate/probes/probes.h"

#include <fmt/format.h>

#include "calibrate/measure/statistics.h"
#include "calibrate/probes/probe_kernels.h"

namespace wsmodel {
namespace {

using Laps = ProbeKernels::Laps;
using Cache = ProbeKernels::Cache;
using Mover = ProbeKernels::Mover;

constexpr double row_bytes = 128;
constexpr double mmas_in_group = 4;

double median(const Laps& laps, unsigned Lap::*field = &Lap::cycles) {
  std::vector<double> values;
  for (const Lap& lap : laps) values.push_back(lap.*field);
  return quantile(values, 0.5);
}

/// From the first CTA's start to the last one's end.
double span_ns(const Laps& laps) {
  int first = 0;
  int last = 0;
  for (const Lap& lap : laps) {
    const auto began = static_cast<int>(lap.began_ns - laps[0].began_ns);
    first = std::min(first, began);
    last = std::max(last, began + static_cast<int>(lap.ns));
  }
  return last - first;
}

double mhz(const Laps& laps) {
  double cycles = 0;
  double ns = 0;
  for (const Lap& lap : laps) cycles += lap.cycles, ns += lap.ns;
  return 1e3 * cycles / ns;
}

double bytes_of(const StreamPlan& plan) { return row_bytes * plan.box_rows * plan.boxes * plan.steps; }

class Prober {
 public:
  explicit Prober(Timer& timer) : timer_(timer) {}

  Readings run() {
    launches();
    mmas();
    exponentials();
    signals();
    tma_loads();
    shared_loads();
    copies();
    stores();
    threads();
    clock();
    return readings_;
  }

 private:
  void launches() {
    constexpr int repetitions = 21;
    const std::vector<Timing> timings =
        timer_.time({kernels_.launch(sms_, 1), kernels_.launch(sms_ / 2 * 2, 2)}, repetitions);
    readings_["launch_us"] = timings[0].median_us;
    readings_["cluster_launch_us"] = timings[1].median_us;
    readings_["prologue_cycles"] = median(kernels_.prologue(sms_));
  }

  void exponentials() {
    constexpr int groups = 128;
    readings_["sfu_cycles"] = median(kernels_.sfu(false, {groups})) / (64 * groups);
    readings_["sfu_beside_mma_cycles"] = median(kernels_.sfu(true, {groups})) / (64 * groups);
  }

  void mmas() {
    constexpr int groups = 256;
    for (const int width : probed_widths) {
      const double busy = median(kernels_.mma(1, 2, width, 1, {groups})) / (2 * groups * mmas_in_group);
      const double awaited = median(kernels_.mma(1, 1, width, 0, {groups})) / groups;
      readings_[fmt::format("wgmma_{:03}_cycles", width)] = busy;
      readings_[fmt::format("wgmma_{:03}_tail_cycles", width)] = awaited - mmas_in_group * busy;
    }
  }

  void signals() {
    constexpr int exchanges = 512;
    const auto each = [&](SignalKind kind) { return median(kernels_.signal({kind, exchanges})) / exchanges; };
    readings_["barrier_pair_cycles"] = each(OneWarp);
    readings_["hand_off_cycles"] = each(BetweenWarps) / 2;
    readings_["cluster_hand_off_cycles"] = each(AcrossCluster) / 2;
    readings_["fence_and_sync_cycles"] = each(WarpgroupSync);
  }

  double bytes_per_cycle(Mover mover, unsigned ctas, const StreamPlan& plan, int skew_bytes = 0) {
    return ctas * bytes_of(plan) / median(kernels_.stream(mover, ctas, plan, Cache::Warm, skew_bytes));
  }
  double gb_per_s(Mover mover, const StreamPlan& plan, Cache cache) {
    return sms_ * bytes_of(plan) / span_ns(kernels_.stream(mover, sms_, plan, cache));
  }
  /// Every SM walks a panel of its own, `columns` boxes long.
  [[nodiscard]] StreamPlan apart(int columns, int steps = 256) const {
    return {.steps = steps, .columns = columns, .panels = static_cast<int>(sms_)};
  }

  void tma_loads() {
    const StreamPlan small = {.box_rows = 8, .boxes = 8};
    const Laps boxes = kernels_.stream(Mover::TmaLoad, 1, small, Cache::Warm);
    readings_["tma_issue_cycles"] = median(boxes, &Lap::issue_cycles) / (small.steps * small.boxes);

    const StreamPlan serial = {.box_rows = 8, .depth = 1, .steps = 128, .columns = 128};
    const Laps hits = kernels_.stream(Mover::TmaLoad, 1, serial, Cache::Warm);
    const Laps misses = kernels_.stream(Mover::TmaLoad, 1, serial, Cache::Cold);
    readings_["tma_round_trip_cycles"] = median(hits) / serial.steps;
    readings_["tma_miss_ns"] = (median(misses, &Lap::ns) - median(hits, &Lap::ns)) / serial.steps;

    // In smaller stages, the issuing warp would set the rate.
    const StreamPlan large = {.box_rows = 256, .boxes = 2, .depth = 3, .steps = 128};
    readings_["sm_load_bytes_per_cycle"] = bytes_per_cycle(Mover::TmaLoad, 1, large);
    readings_["sm_split_line_load_bytes_per_cycle"] = bytes_per_cycle(Mover::TmaLoad, 1, large, 16);
  }

  void shared_loads() {
    const double l2 = gb_per_s(Mover::TmaLoad, apart(4), Cache::Warm);
    const double dram = readings_["dram_gb_per_s"] = gb_per_s(Mover::TmaLoad, apart(256), Cache::Cold);
    readings_["l2_bytes_per_cycle"] = bytes_per_cycle(Mover::TmaLoad, sms_, apart(4));
    readings_["l2_split_line_bytes_per_cycle"] = bytes_per_cycle(Mover::TmaLoad, sms_, apart(4), 16);
    readings_["merged_bytes_per_cycle"] =
        bytes_per_cycle(Mover::TmaLoad, sms_, {.box_rows = 256, .boxes = 2, .depth = 3, .steps = 64});
    const StreamPlan pairs = {.boxes = 2,
                              .depth = 6,
                              .steps = 128,
                              .columns = 4,
                              .panels = static_cast<int>(sms_ / 2),
                              .sharers = 2,
                              .receivers = 2};
    readings_["multicast_bytes_per_cycle"] = bytes_per_cycle(Mover::TmaLoad, sms_ / 2 * 2, pairs);

    // The footprint at which a loop over it runs halfway between L2's rate and DRAM's.
    const double halfway = (l2 + dram) / 2;
    double before = l2;
    int columns = 4;
    for (constexpr int stride = 2, longest = 64; columns < longest; columns += stride) {
      const double rate = gb_per_s(Mover::TmaLoad, apart(columns + stride), Cache::Warm);
      const double crossing = columns + stride * (before - halfway) / (before - rate);
      readings_["l2_usable_mb"] = sms_ * bytes_of(apart(1, 1)) / 1e6 * (rate < halfway ? crossing : longest);
      if (rate < halfway) break;
      before = rate;
    }
  }

  void copies() {
    const StreamPlan one_warp = {.box_rows = 32, .depth = 4};
    const Laps issued = kernels_.stream(Mover::Copy, 1, one_warp, Cache::Warm);
    readings_["copy_issue_cycles"] =
        median(issued, &Lap::issue_cycles) / (one_warp.steps * one_warp.box_rows / 4.0);
    const StreamPlan serial = {.box_rows = 4, .depth = 1};
    readings_["copy_round_trip_cycles"] =
        median(kernels_.stream(Mover::Copy, 1, serial, Cache::Warm)) / serial.steps;
    readings_["sm_copy_bytes_per_cycle"] =
        bytes_per_cycle(Mover::Copy, 1, {.box_rows = 32, .boxes = 8, .depth = 4});
  }

  void stores() {
    const StreamPlan serial = {.box_rows = 8, .depth = 1};
    readings_["store_round_trip_cycles"] =
        median(kernels_.stream(Mover::TmaStore, 1, serial, Cache::Warm)) / serial.steps;
    readings_["sm_store_bytes_per_cycle"] = bytes_per_cycle(Mover::TmaStore, 1, {});
    readings_["l2_store_bytes_per_cycle"] = bytes_per_cycle(Mover::TmaStore, sms_, apart(4, 64));
    readings_["dram_store_gb_per_s"] = gb_per_s(Mover::TmaStore, apart(256), Cache::Warm);
  }

  void threads() {
    // A barrier counts less than 2^20 bytes.
    constexpr int rounds = 128;
    constexpr double round_bytes = 2 * 128 * 16;
    const auto each = [&](ThreadKind kind, unsigned ctas, unsigned warpgroups) {
      return median(kernels_.threads(ctas, warpgroups, {kind, rounds})) / rounds;
    };
    readings_["thread_write_bytes_per_cycle"] = round_bytes / each(WriteWords, 1, 2);
    readings_["thread_read_bytes_per_cycle"] = round_bytes / each(ReadWords, 1, 2);
    readings_["thread_latency_cycles"] = each(ChaseWords, 1, 1);
    readings_["tally_cycles"] = each(CountArrivals, 1, 1);
    readings_["peer_bytes_per_cycle"] = round_bytes / each(SendToPeer, 2, 2);
  }

  void clock() {
    constexpr int widest = 256;
    constexpr unsigned group_cycles = 1024;  // Of both warpgroups.
    readings_["idle_mhz"] = mhz(kernels_.signal({OneWarp, 4096}));
    for (const unsigned percent : {25U, 50U, 100U}) {
      for (const unsigned kilocycles : {16U, 64U, 160U, 640U}) {
        const unsigned period = group_cycles * 100 / percent;
        const MmaPlan plan = {static_cast<int>(kilocycles * 1024 / period), period};
        readings_[fmt::format("load_{:03}_for_{:03}k_cycles_mhz", percent, kilocycles)] =
            mhz(kernels_.mma(sms_, 2, widest, 0, plan));
      }
    }
    const Job busy = kernels_.mma_job(sms_, 2, widest, 1, {1024});
    readings_["sustained_mhz"] = timer_.time({busy}, 1, {.warm_l2 = true, .sustained = true})[0].sm_mhz;
  }

  Timer& timer_;
  ProbeKernels kernels_;
  unsigned sms_ = static_cast<unsigned>(Gpu::get().sms());
  Readings readings_;
};

}  // namespace

Readings run_probes(Timer& timer) { return Prober(timer).run(); }

}  // namespace wsmodel
