#include "calibrate/probes/probe_kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.h"
#include "codegen/runtime/compiler.h"
#include "codegen/source_writer.h"
#include "codegen/wgmma.h"

namespace wsmodel {
namespace {

/// More than half of an SM's, so that no two CTAs share one.
constexpr unsigned smem_bytes = 201 * 1024;
constexpr unsigned most_threads = 384;
constexpr std::size_t data_bytes = std::size_t{1} << 30;
constexpr unsigned most_ctas = 1024;

unsigned longest(const ProbeKernels::Laps& laps) {
  return std::max_element(laps.begin(), laps.end(),
                          [](const Lap& a, const Lap& b) { return a.cycles < b.cycles; })
      ->cycles;
}

/// Of 16-bit elements, in swizzled boxes. Returns the driver's status.
int map_matrix(const char* base, long long rows, long long columns, long long pitch, long long box_rows,
               TensorMap& map) {
  return map_tensor(Gpu::get().tensor_map_encoder(), map, reinterpret_cast<long long>(base), MapUint16, true,
                    {{columns, 2, 64}, {rows, pitch, box_rows}, {1, 0, 1}});
}

}  // namespace

std::string probe_source() {
  std::string source = fmt::format("constexpr int threads = {};\n", most_threads) +
                       embedded_section("codegen/device/tensor_map.h", "generated text") +
                       embedded_section("calibrate/device/probe_plans.h", "generated text") +
                       std::string(embedded_file("codegen/device/hopper.cuh"));
  for (const int width : probed_widths) source += print_wgmma(width, {"bf16"}, {"bf16"});
  source += embedded_file("calibrate/device/probes.cuh");
  for (const int width : probed_widths) {
    for (const int in_flight : {0, 1}) {
      source += fmt::format(
          "extern \"C\" __global__ void __launch_bounds__(threads, 1) probe_mma_{0}_{1}(Lap* laps, MmaPlan "
          "plan) {{\n"
          "  probe_mma<{0}, {1}>(laps, plan);\n}}\n",
          width, in_flight);
    }
  }
  return source;
}

ProbeKernels::ProbeKernels()
    : fill_(compile_cuda(probe_source()), "probe_fill"), data_(data_bytes), laps_(most_ctas * sizeof(Lap)) {
  fill_.launch({1024, 256}, data_.data(), static_cast<unsigned>(data_bytes / 4));
  // Reading the data's last quarter, which no other probe touches, leaves nothing else in L2.
  const auto ctas = static_cast<unsigned>(Gpu::get().sms());
  const ThreadPlan plan = {ReadWords, static_cast<int>(data_bytes / 4 / 16 / most_threads / ctas)};
  evict_ = [this, ctas, plan, reader = kernel("threads")] {
    reader.launch({ctas, most_threads, smem_bytes}, laps_.data(), plan, data_.data() + data_bytes / 4 * 3);
  };
}

DeviceFunction ProbeKernels::kernel(const std::string& name) const {
  DeviceFunction function = fill_.sibling("probe_" + name);
  function.allow_smem(smem_bytes);
  return function;
}

ProbeKernels::Laps ProbeKernels::run(unsigned ctas, const Job& job, Cache cache) {
  constexpr int repetitions = 5;
  std::vector<Laps> runs(repetitions, Laps(ctas));
  Gpu& gpu = Gpu::get();
  job();
  for (Laps& laps : runs) {
    const auto began = std::chrono::steady_clock::now();
    if (cache == Cache::Cold) evict_(), gpu.finish();
    std::this_thread::sleep_for(std::chrono::microseconds(400));
    job();
    gpu.finish();
    gpu.call("cuMemcpyDtoH_v2", laps.data(), laps_.data(), ctas * sizeof(Lap));
    // As in the timing method, the GPU rests nine tenths of the time.
    std::this_thread::sleep_until(
        began + 10 * std::chrono::nanoseconds(laps[0].ns + (cache == Cache::Cold ? 100'000 : 0)));
  }
  std::sort(runs.begin(), runs.end(), [](const Laps& a, const Laps& b) { return longest(a) < longest(b); });
  return runs[repetitions / 2];
}

Job ProbeKernels::launch(unsigned ctas, unsigned cluster) const {
  return [=, empty = kernel("launch")] { empty.launch({ctas, most_threads, smem_bytes, cluster}); };
}

ProbeKernels::Laps ProbeKernels::prologue(unsigned ctas) {
  TensorMap map{};
  map_matrix(data_.data(), 512, 512, 1024, 64, map);
  return run(
      ctas,
      [&] {
        kernel("prologue").launch({ctas, most_threads, smem_bytes}, laps_.data(), map);
      },
      Cache::Cold);
}

Job ProbeKernels::mma_job(unsigned ctas, unsigned warpgroups, int width, int in_flight,
                          const MmaPlan& plan) const {
  return [=, this, multiplier = kernel(fmt::format("mma_{}_{}", width, in_flight))] {
    multiplier.launch({ctas, 128 * warpgroups, smem_bytes}, laps_.data(), plan);
  };
}

ProbeKernels::Laps ProbeKernels::mma(unsigned ctas, unsigned warpgroups, int width, int in_flight,
                                     const MmaPlan& plan) {
  return run(ctas, mma_job(ctas, warpgroups, width, in_flight, plan), Cache::Warm);
}

ProbeKernels::Laps ProbeKernels::sfu(bool beside_mmas, const MmaPlan& plan) {
  const DeviceFunction probe = kernel("sfu");
  return run(
      1,
      [&] {
        probe.launch({1, beside_mmas ? 256U : 128U, smem_bytes}, laps_.data(), plan);
      },
      Cache::Warm);
}

ProbeKernels::Laps ProbeKernels::signal(const SignalPlan& plan) {
  return run(
      2,
      [&] {
        kernel("signal").launch({2, 128, smem_bytes, 2}, laps_.data(), plan);
      },
      Cache::Warm);
}

ProbeKernels::Laps ProbeKernels::stream(Mover mover, unsigned ctas, const StreamPlan& plan, Cache cache,
                                        int skew_bytes) {
  const long long rows = 1LL * plan.panels * plan.boxes * plan.box_rows;
  const long long pitch = 128LL * plan.columns + skew_bytes;
  LoadMaps maps{};
  if (static_cast<std::size_t>(rows * pitch) > data_bytes / 4 * 3 ||
      map_matrix(data_.data(), rows, 64LL * plan.columns, pitch, plan.box_rows, maps.whole) != 0) {
    throw CheckFailed("a microbenchmark's matrix does not fit its buffer");
  }
  maps.last = maps.whole;
  const DeviceFunction function = kernel(mover == Mover::TmaLoad ? "load"
                                         : mover == Mover::Copy  ? "copy"
                                                                 : "store");
  const LaunchShape shape = {ctas, mover == Mover::Copy ? 32U * plan.boxes : 128, smem_bytes,
                             static_cast<unsigned>(plan.receivers)};
  const Job job = [&] {
    if (mover == Mover::TmaLoad) function.launch(shape, laps_.data(), plan, maps);
    if (mover == Mover::TmaStore) function.launch(shape, laps_.data(), plan, maps.whole);
    if (mover == Mover::Copy)
      function.launch(shape, laps_.data(), plan, data_.data(), static_cast<unsigned>(pitch));
  };
  return run(ctas, job, cache);
}

ProbeKernels::Laps ProbeKernels::threads(unsigned ctas, unsigned warpgroups, const ThreadPlan& plan,
                                         Cache cache) {
  const LaunchShape shape = {ctas, 128 * warpgroups, smem_bytes, plan.kind == SendToPeer ? 2U : 1};
  // Writes go to the third quarter, and so leave the others' data random.
  return run(
      ctas, [&] { kernel("threads").launch(shape, laps_.data(), plan, data_.data() + data_bytes / 2); },
      cache);
}

}  // namespace wsmodel
