#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/checking.h"
#include "kernels/gemm/cublas.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/packing/layout.h"
#include "kernels/gemm/terms.h"
#include "model/schedule/group_loads.h"
#include "wsmodel/gemm_arguments.h"

namespace wsmodel::gemm {
namespace {

using Arguments = wsmodel_gemm_arguments;

constexpr Int guard_bytes = 1 << 20;
constexpr LaunchShape elementwise = {1024, 256};

const std::string& reference_cubin() {
  static const std::string cubin = compile_reference("gemm");
  return cubin;
}

Int spanned_bytes(const View& view) {
  return view.base == nullptr ? 0 : view.batches * view.batch_stride * size_of(view.encoding);
}
Int touched_bytes(const View& view) {
  return view.base == nullptr ? 0 : view.batches * view.rows * view.columns * size_of(view.encoding);
}

class GemmWorkload final : public Workload {
 public:
  GemmWorkload(const Pipeline& pipeline, const Values& values) : pipeline_(pipeline), problem_(values) {
    const Int m = at("m");
    const Int n = at("n");
    const Int k = at("k");
    const auto type = [&](const char* name) { return static_cast<Encoding>(at(name)); };
    const Encoding output = at("dtype_d") == OutFp32 ? AsFp32 : type("dtype_d");
    r_.a = filled(matrix(type("dtype_a"), m, k, at("layout_a"), at("lda"), at("align_a_bytes")));
    b_batches_ = at("batch") * std::max<Int>(1, at("groups"));
    if (at("packed") != 0) {
      fill_packed_weights();
    } else {
      r_.b = filled(
          matrix(type("dtype_b"), n, k, at("layout_b"), at("ldb"), at("align_b_bytes"), 0, b_batches_));
    }
    r_.d = matrix(output, m, n / at("halves"), 0, at("ldd"), at("align_d_bytes"), guard_bytes);
    guarded_ = buffers_.back();
    r_.alpha = at("alpha") != 0 ? 0.75F : 1;
    r_.beta = at("beta") != 0 ? -0.5F : 0;
    r_.activation = static_cast<int>(at("activation"));
    // Addends as large as the sums, so that a wrong one shows.
    const auto sum_size = static_cast<float>(std::sqrt(k));
    if (at("beta") != 0)
      r_.c = filled(matrix(output, m, n, 0, at("gated") != 0 ? 0 : at("ldd")), 0, sum_size);
    if (at("bias") != 0) r_.bias = filled(matrix(output, 1, n), 0, sum_size);
    r_.has_block_scales = static_cast<int>(at("block_scaled"));
    r_.scale_a = scales(at("scale_a"), m, 1, at("batch"));
    r_.scale_b = scales(at("scale_b"), n, scale_block, b_batches_);
    if (at("gather") != 0) r_.a_rows = shuffled_rows(m);

    sums_ = reinterpret_cast<float*>(buffers_.emplace_back(4 * at("batch") * m * n).data());
    double flop = 0;
    for (const Rows& rows : make_groups()) {
      const auto tiles = static_cast<unsigned>(at("batch") * cover(rows.end - rows.first, 64) * cover(n, 64));
      if (tiles > 0) compare_.sibling("reference_gemm").launch({tiles, 256}, r_, rows, sums_);
      flop += 2.0 * 64 * 64 * tiles * static_cast<double>(k);
    }
    await_reference(flop);
    copies_ = {r_};
  }

  Job bind(const DeviceFunction& kernel, const Values& values) override {
    std::vector<Arguments> each;
    each.reserve(copies_.size());
    for (const Recipe& copy : copies_) each.push_back(arguments_of(copy));
    return jobs_.bind(pipeline_, values, signature(pipeline_, values), kernel, each);
  }

  Job bind_foreign(ForeignLaunch launch) override { return foreign_job(launch, arguments_of(r_)); }

  std::vector<Baseline> baselines() override {
    return cublas_baselines(r_, at("promoted") != 0, [copies = copies_, calls = jobs_.calls] {
      return copies[(*calls)++ % copies.size()];
    });
  }

  void poison() override {
    guarded_->fill(0xFF);
    jobs_.workspace.fill(0xFF);
    *jobs_.calls = 0;
  }

  void rotate_over(std::size_t bytes) override {
    // Each copy has its own tensor maps for every config.
    constexpr Int most_copies = 1024;
    constexpr std::array matrices = {&Recipe::a, &Recipe::b, &Recipe::c, &Recipe::d, &Recipe::packed};
    Int touched = r_.packed.base != nullptr ? -touched_bytes(r_.b) : 0;
    for (const auto member : matrices) touched += touched_bytes(r_.*member);
    const Int count = std::min(static_cast<Int>(bytes) / std::max<Int>(touched, 1) + 1, most_copies);
    copies_.assign(count, r_);
    for (const auto member : matrices) {
      const View& original = r_.*member;
      if (original.base == nullptr || count == 1) continue;
      // A copy is aligned as its original is.
      constexpr Int allocation_alignment = 256;
      const auto offset =
          static_cast<Int>(reinterpret_cast<std::uintptr_t>(original.base) % allocation_alignment);
      const auto size = static_cast<std::size_t>(spanned_bytes(original));
      const Int stride = (offset + spanned_bytes(original) + 1023) / 1024 * 1024;
      char* const first = buffers_.emplace_back((count - 1) * stride).data() + offset;
      for (Int i = 1; i < count; ++i) {
        char* const base = (copies_[i].*member).base = first + (i - 1) * stride;
        Gpu::get().call("cuMemcpyDtoDAsync_v2", base, original.base, size, Gpu::get().stream());
      }
    }
    Gpu::get().finish();
  }

  Verdict check(Rounding rounding) override {
    const float half_unit = r_.d.encoding == AsBf16 ? 0x1p-8F : r_.d.encoding == AsFp16 ? 0x1p-11F : 0x1p-24F;
    const float on_the_way = rounding == Rounding::OnTheWay ? half_unit : 0;
    // The parts of a sum are rounded at their own size, however small the whole turns out.
    const float of_parts = 16 * on_the_way * std::sqrt(static_cast<float>(at("k")));
    const Tolerance tolerance = {sum_tolerance() + of_parts, 0x1p-21F + on_the_way, half_unit + 0x1p-20F};
    findings_.fill(0);
    compare_.launch(elementwise, r_, sums_, tolerance, guarded_->data(), guarded_->data() + guarded_->size(),
                    findings_.data());
    return verdict_of(findings_.read<Findings>(), r_.d.batches * r_.d.rows, r_.d.columns);
  }

 private:
  [[nodiscard]] Int at(const char* name) const { return pipeline_.value_of(name, problem_); }

  /// The tensor core truncates a sum, whose size is a few times the root of its length, as it adds to it.
  [[nodiscard]] float sum_tolerance() const {
    const auto k = static_cast<float>(at("k"));
    const float in_fp32 = 0x1p-23F * (k / 16 + 16) * 4 * std::sqrt(k);
    if (at("input_bytes") == 2) return in_fp32;
    // FP8 sums keep 14 bits. Each product's loss is random, while the sum's own always shrinks it.
    const float run = at("promoted") != 0 ? std::min(k, 128.0F) : k;
    return in_fp32 + 0x1p-13F * std::sqrt(run) * (8 * std::sqrt(k) + run / 16 + 32);
  }

  /// Padding holds NaN, and the address is no better aligned than the problem promises.
  View matrix(Encoding encoding, Int rows, Int columns, Int transposed = 0, Int pitch = 0,
              Int align = tma_alignment, Int guard = 0, Int batches = 0) {
    if (batches == 0) batches = at("batch");
    if (pitch == 0) pitch = transposed != 0 ? rows : columns;
    const Int stride = pitch * (transposed != 0 ? columns : rows);
    const Int offset = align % tma_alignment;
    const double bytes = static_cast<double>(batches) * static_cast<double>(stride * size_of(encoding));
    if (bytes > 0x1p50) throw MissingResource("the GPU is out of memory");
    const DeviceBuffer& buffer = buffers_.emplace_back(2 * guard + offset + static_cast<Int>(bytes));
    buffer.fill(0xFF);
    return {
        buffer.data() + guard + offset, encoding, batches, rows, columns, stride, transposed != 0 ? 1 : pitch,
        transposed != 0 ? pitch : 1};
  }

  View filled(const View& view, float mean = 0, float deviation = 1) {
    compare_.sibling("fill_normal").launch(elementwise, view, Int{std::ssize(buffers_)}, mean, deviation);
    return view;
  }

  View scales(Int scaling, Int rows, Int block_rows, Int batches) {
    if (scaling == Unscaled) return {};
    const bool in_blocks = scaling == PerBlock;
    View view = matrix(AsFp32,
                       in_blocks           ? cover(rows, block_rows)
                       : scaling == PerRow ? rows
                                           : 1,
                       in_blocks ? cover(at("k"), scale_block) : 1, Int{in_blocks && block_rows == 1}, 0,
                       tma_alignment, 0, batches);
    filled(view, 0.75F, 0.125F);
    if (scaling == PerTensor) view.row_stride = 0;
    return view;
  }

  /// B is then what they stand for, which the reference and the baseline take.
  void fill_packed_weights() {
    const auto small = [&](const char* name) { return static_cast<int>(at(name)); };
    const PackedLayout layout =
        PackedLayout::of(at("n"), at("k"), small("weight_bits"), small("group_size"), at("zero_points") != 0);
    r_.packed = matrix(AsE4m3, 1, layout.total_bytes(), 0, 0, tma_alignment, 0, b_batches_);
    buffers_.back().fill(0);
    r_.b = matrix(r_.a.encoding, at("n"), at("k"), 0, 0, tma_alignment, 0, b_batches_);
    const Packing packing = {r_.packed.base,
                             small("weight_bits"),
                             small("weight_exponent_bits"),
                             small("weight_is_signed"),
                             small("group_size"),
                             small("zero_points"),
                             layout.padded_k / 64,
                             layout.groups,
                             PackedLayout::header_bytes,
                             layout.scales_offset(),
                             layout.total_bytes()};
    compare_.sibling("fill_packed").launch(elementwise, packing, r_.b);
  }

  /// A problem without groups has all its rows in one.
  std::vector<Rows> make_groups() {
    if (at("grouped") == 0) return {{0, at("m"), 0}};
    std::vector<Rows> groups;
    std::vector<int> ends;
    std::vector<int> row_groups;
    for (const Int rows : rows_of_groups(pipeline_.schedule.groups.evaluate(problem_))) {
      const Int first = std::ssize(row_groups);
      row_groups.insert(row_groups.end(), rows, static_cast<int>(groups.size()));
      groups.push_back({first, first + rows, std::ssize(groups)});
      ends.push_back(static_cast<int>(first + rows));
    }
    r_.row_groups = on_device(row_groups);
    group_ends_ = on_device(ends);
    return groups;
  }

  const int* on_device(const std::vector<int>& numbers) {
    const DeviceBuffer& buffer = buffers_.emplace_back(4 * numbers.size());
    Gpu::get().call("cuMemcpyHtoD_v2", buffer.data(), numbers.data(), buffer.size());
    return reinterpret_cast<const int*>(buffer.data());
  }

  const int* shuffled_rows(Int count) {
    std::vector<int> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    std::shuffle(rows.begin(), rows.end(), std::mt19937(count));
    return on_device(rows);
  }

  [[nodiscard]] Arguments arguments_of(const Recipe& r) const {
    Arguments x{};
    x.size = sizeof x, x.m = at("m"), x.n = at("n"), x.k = at("k"), x.batch = at("batch");
    x.a = r.a.base, x.lda = at("lda"), x.stride_a = r.a.batch_stride;
    const View& b = r.packed.base != nullptr ? r.packed : r.b;
    x.b = b.base, x.ldb = at("ldb"), x.stride_b = b.batch_stride;
    x.groups = at("groups"), x.group_ends = group_ends_;
    if (r.has_block_scales != 0)
      x.scale_a_row_stride = r.scale_a.row_stride, x.scale_a_block_stride = r.scale_a.column_stride;
    x.c = r.c.base, x.ldc = r.c.row_stride, x.stride_c = r.c.batch_stride;
    x.d = r.d.base, x.ldd = at("ldd"), x.stride_d = r.d.batch_stride;
    x.scale_a = reinterpret_cast<const float*>(r.scale_a.base), x.stride_scale_a = r.scale_a.batch_stride;
    x.scale_b = reinterpret_cast<const float*>(r.scale_b.base), x.stride_scale_b = r.scale_b.batch_stride;
    x.a_rows = r.a_rows, x.alpha = r.alpha, x.beta = r.beta, x.bias = r.bias.base;
    return x;
  }

  const Pipeline& pipeline_;
  Values problem_;
  Recipe r_{};
  /// `r_`, and then any that `rotate_over` made.
  std::vector<Recipe> copies_;
  float* sums_ = nullptr;
  Int b_batches_ = 1;
  const int* group_ends_ = nullptr;
  std::vector<DeviceBuffer> buffers_;
  std::optional<DeviceBuffer> guarded_;
  Jobs jobs_;
  DeviceBuffer findings_{sizeof(Findings)};
  DeviceFunction compare_{reference_cubin(), "compare"};
};

}  // namespace

std::unique_ptr<Workload> workload(const Pipeline& pipeline, const Values& values) {
  return std::make_unique<GemmWorkload>(pipeline, values);
}

}  // namespace wsmodel::gemm
