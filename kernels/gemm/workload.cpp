#include <fmt/format.h>

#include <cmath>

#include "codegen/runtime/compiler.h"
#include "codegen/runtime/gpu.h"
#include "kernels/gemm/cublas.h"
#include "kernels/gemm/device/params.h"
#include "model/resources.h"
#include "model/text.h"

namespace wsmodel::gemm {
namespace {

/// As in reference.cuh.
struct Findings {
  Int wrong;
  Int last_wrong;
  Int guards_written;
  float worst_error;
};

constexpr Int guard_elements = 1 << 19;
constexpr LaunchShape elementwise = {1024, 256};

const std::string& reference_cubin() {
  static const std::string cubin =
      compile_cuda(std::string(embedded_file("kernels/gemm/device/reference.cuh")));
  return cubin;
}

class GemmWorkload final : public Workload {
 public:
  GemmWorkload(const Pipeline& pipeline, const Values& values)
      : pipeline_(pipeline),
        m_(pipeline.value_of("m", values)),
        n_(pipeline.value_of("n", values)),
        k_(pipeline.value_of("k", values)),
        input_type_(pipeline.value_of("dtype_a", values)),
        output_type_(pipeline.value_of("dtype_d", values)) {
    const int is_bf16 = input_type_ == Bf16 ? 1 : 0;
    const DeviceFunction fill = compare_.sibling("fill_normal");
    fill.launch(elementwise, a_.data(), m_ * k_, Int{1}, is_bf16);
    fill.launch(elementwise, b_.data(), n_ * k_, Int{2}, is_bf16);
    const auto tiles = static_cast<unsigned>(cover(m_, 64) * cover(n_, 64));
    compare_.sibling("reference_gemm")
        .launch({tiles, 256}, a_.data(), b_.data(), reference_.data(), m_, n_, k_, is_bf16);
    constexpr double slowest_flop_per_s = 1e11;
    Gpu::get().finish(std::chrono::duration<double>(60 + flop(pipeline, values) / slowest_flop_per_s));
  }

  Job bind(const DeviceFunction& kernel, const Values& values) override {
    const auto at = [&](const char* name) { return static_cast<int>(pipeline_.value_of(name, values)); };
    const Tiling tiling = {at("tile_m"),     at("tile_n"),     at("tile_k"),
                           at("cluster_m"),  at("cluster_n"),  at("raster_group"),
                           at("a_box_rows"), at("b_box_rows"), at("tail_columns")};
    LaunchShape shape = {1, static_cast<unsigned>(at("threads")), static_cast<unsigned>(at("smem_bytes")),
                         static_cast<unsigned>(tiling.cluster_m * tiling.cluster_n)};
    kernel.allow_smem(shape.smem_bytes);
    const int resident = kernel.resident_clusters(shape);
    if (resident == 0) throw CheckFailed("the GPU has no room for one cluster of this kernel");

    Params params{};
    const int status = make_params(Gpu::get().tensor_map_encoder(), tiling, {a_.data(), m_, k_, k_},
                                   {b_.data(), n_, k_, k_}, {output(), m_, n_, n_}, resident, params);
    if (status != 0) throw CheckFailed(fmt::format("the driver refused a tensor map (error {})", status));
    shape.ctas = params.scheduler.clusters * shape.cluster;
    return [kernel, shape, params] { kernel.launch(shape, params); };
  }

  std::vector<Baseline> baselines() override {
    return cublas_baselines({m_, n_, k_, input_type_, output_type_, a_.data(), b_.data(), output()});
  }

  void poison() override { guarded_.fill(0xFF); }

  Verdict check() override {
    // Rounding the output costs half a unit in its last place. The tensor core truncates the fp32 sum,
    // whose size is a few times sqrt(k), once for every 16 of k.
    const float relative = output_type_ == Bf16 ? 0x1p-8F : 0x1p-11F;
    const auto k = static_cast<float>(k_);
    const float absolute = 0x1p-23F * (k / 16 + 16) * 4 * std::sqrt(k);
    findings_.fill(0);
    compare_.launch(elementwise, guarded_.data(), guard_elements, reference_.data(), m_ * n_, relative,
                    absolute, output_type_ == Bf16 ? 1 : 0, findings_.data());
    const auto found = findings_.read<Findings>();

    std::string fault;
    if (found.wrong > 0) {
      fault = fmt::format("{} of {} elements are wrong, the last at row {}, column {}", found.wrong, m_ * n_,
                          found.last_wrong / n_, found.last_wrong % n_);
    } else if (found.guards_written > 0) {
      fault = fmt::format("{} elements outside the output were written", found.guards_written);
    }
    return {fault.empty(), found.worst_error, fault};
  }

 private:
  [[nodiscard]] char* output() const { return guarded_.data() + 2 * guard_elements; }

  const Pipeline& pipeline_;
  Int m_, n_, k_, input_type_, output_type_;
  DeviceBuffer a_{static_cast<std::size_t>(2 * m_ * k_)};
  DeviceBuffer b_{static_cast<std::size_t>(2 * n_ * k_)};
  DeviceBuffer guarded_{static_cast<std::size_t>(2 * (m_ * n_ + 2 * guard_elements))};
  DeviceBuffer reference_{static_cast<std::size_t>(4 * m_ * n_)};
  DeviceBuffer findings_{sizeof(Findings)};
  DeviceFunction compare_{reference_cubin(), "compare"};
};

}  // namespace

std::unique_ptr<Workload> workload(const Pipeline& pipeline, const Values& values) {
  return std::make_unique<GemmWorkload>(pipeline, values);
}

}  // namespace wsmodel::gemm
