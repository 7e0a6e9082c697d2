#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/attention/attention.h"
#include "kernels/attention/cudnn.h"
#include "kernels/attention/device/reference.h"
#include "kernels/attention/terms.h"
#include "kernels/checking.h"
#include "wsmodel/attention_arguments.h"

namespace wsmodel::attention {
namespace {

using Arguments = wsmodel_attention_arguments;

constexpr Int guard_bytes = 1 << 20;
constexpr LaunchShape elementwise = {1024, 256};
constexpr std::array<float, 3> fp8_scales = {0.875F, 1.125F, 0.75F};

const std::string& reference_cubin() {
  static const std::string cubin = compile_reference("attention");
  return cubin;
}

class AttentionWorkload final : public Workload {
 public:
  AttentionWorkload(const Pipeline& pipeline, const Values& values) : pipeline_(pipeline), problem_(values) {
    const Int rows = product(product(at("batch"), at("heads")), at("seq"));
    if (std::max(rows, product(product(at("batch"), at("kv_heads")), at("seq_kv"))) > Int{1} << 36)
      throw MissingResource("the GPU is out of memory");
    x_.size = sizeof(x_);
    x_.batch = r_.batch = at("batch");
    x_.heads = at("heads"), x_.kv_heads = at("kv_heads"), x_.seq = at("seq"), x_.seq_kv = at("seq_kv");
    r_.causal = static_cast<int>(at("causal")), r_.top_left = static_cast<int>(at("causal_align"));
    r_.window = static_cast<int>(at("window"));
    r_.score_scale = 1 / std::sqrt(static_cast<float>(at("head_dim"))), r_.value_scale = 1;
    add_queries();
    add_keys();
    if (at("fp8") != 0) {
      x_.scale_q = upload(std::vector(fp8_scales.begin(), fp8_scales.end()));
      x_.scale_k = x_.scale_q + 1, x_.scale_v = x_.scale_q + 2;
      r_.score_scale *= fp8_scales[0] * fp8_scales[1], r_.value_scale = fp8_scales[2];
    }

    const auto floats = [&](Int count) {
      return reinterpret_cast<float*>(buffers_.emplace_back(4 * count).data());
    };
    expected_ = {floats(rows * at("head_dim")), floats(rows), floats(rows)};
    const auto tiles = static_cast<unsigned>(x_.batch * x_.heads * cover(x_.seq, 64));
    compare_.sibling("reference_attention").launch({tiles, 256}, r_, expected_);
    await_reference(4.0 * 64 * tiles * static_cast<double>(x_.seq_kv * at("head_dim")));
    copies_ = {x_};
  }

  Job bind(const DeviceFunction& kernel, const Values& values) override {
    return jobs_.bind(pipeline_, values, signature(pipeline_, values), kernel, copies_);
  }

  Job bind_foreign(ForeignLaunch launch) override { return foreign_job(launch, x_); }

  std::vector<Baseline> baselines() override {
    if (at("lengths") != Fixed || at("page_size") > 0) return {};
    return cudnn_baselines(r_, [recipe = r_, copies = copies_, calls = jobs_.calls] {
      const Arguments& x = copies[(*calls)++ % copies.size()];
      const auto address = [](const void* base) { return static_cast<char*>(const_cast<void*>(base)); };
      Recipe r = recipe;
      r.q.base = address(x.q), r.k.base = address(x.k), r.v.base = address(x.v), r.o.base = address(x.o);
      return r;
    });
  }

  void poison() override {
    for (const DeviceBuffer& buffer : guarded_) buffer.fill(0xFF);
    jobs_.workspace.fill(0xFF);
    *jobs_.calls = 0;
  }

  void rotate_over(std::size_t bytes) override {
    constexpr std::size_t most_copies = 256;
    std::size_t touched = guarded_.front().size() - 2 * guard_bytes;
    for (const DeviceBuffer& input : inputs_) touched += input.size();
    const auto copy_of = [&](const DeviceBuffer& original) {
      char* const copy = buffers_.emplace_back(original.size()).data();
      Gpu::get().call("cuMemcpyDtoDAsync_v2", copy, original.data(), original.size(), Gpu::get().stream());
      return copy;
    };
    copies_.assign(std::min(bytes / touched + 1, most_copies), x_);
    for (Arguments& x : std::span(copies_).subspan(1)) {
      x.q = copy_of(inputs_[0]), x.k = copy_of(inputs_[1]), x.v = copy_of(inputs_[2]);
      x.o = copy_of(guarded_.front()) + guard_bytes;
    }
    Gpu::get().finish();
  }

  Verdict check(Rounding /*rounding*/) override {
    findings_.fill(0);
    compare_.launch(elementwise, r_, expected_, tolerance(), findings_.data());
    for (const DeviceBuffer& buffer : guarded_)
      compare_.sibling("count_written")
          .launch(elementwise, buffer.data(), static_cast<Int>(buffer.size() / 2), findings_.data());
    return verdict_of(findings_.read<Findings>(), x_.batch * x_.heads * x_.seq, at("head_dim"));
  }

 private:
  [[nodiscard]] Int at(const char* name) const { return pipeline_.value_of(name, problem_); }

  /// Each weight is rounded to the inputs' type, and meets a value of up to six deviations. In FP8 the tensor
  /// core also drops a score's last bits.
  [[nodiscard]] Tolerance tolerance() const {
    const auto rounding = [](Encoding type) {
      return type == AsBf16 ? 0x1p-8F : type == AsFp16 ? 0x1p-11F : 0x1p-4F;
    };
    const auto keys = static_cast<float>(x_.seq_kv);
    const bool is_fp8 = r_.q.encoding == AsE4m3;
    const float truncation =
        !is_fp8 ? 0x1p-26F * keys : 0x1p-17F * (at("promoted") != 0 ? promotion_keys : keys);
    return {6 * rounding(r_.q.encoding) + truncation, rounding(r_.o.encoding) + truncation,
            is_fp8 ? 0x1.4p-4F : 0x1p-13F};
  }

  template <class T>
  const T* upload(const std::vector<T>& list) {
    const DeviceBuffer& buffer = buffers_.emplace_back(sizeof(T) * list.size());
    Gpu::get().call("cuMemcpyHtoD_v2", buffer.data(), list.data(), buffer.size());
    return reinterpret_cast<const T*>(buffer.data());
  }

  /// A view that has no memory yet, and the tokens of one sequence, one page or the whole packed batch.
  std::pair<View, Int> sequences(Int heads, Int least, Int most, bool packed) {
    std::vector<int> lengths;
    std::vector<int> starts = {0};
    for (Int sequence = 0; sequence < x_.batch; ++sequence) {
      lengths.push_back(static_cast<int>(length_of(sequence, least, most).value()));
      if (Int{starts.back()} + most > most_items && packed)
        throw InputError("a packed batch has at most 2^30 tokens");
      starts.push_back(packed ? starts.back() + lengths.back() : 0);
    }
    View view{};
    view.encoding = static_cast<Encoding>(at("dtype"));
    view.heads = heads, view.most_tokens = most, view.columns = at("head_dim");
    view.lengths = upload(lengths);
    if (packed) view.starts = upload(starts);
    return {view, packed ? starts.back() : most};
  }

  /// Whatever lies beyond a sequence's end holds NaN.
  View allocated(View view, Int outer, Int tokens, bool heads_first, std::vector<DeviceBuffer>& owner,
                 Int guard = 0) {
    view.outer_stride = view.heads * tokens * view.columns;
    view.head_stride = view.columns * (heads_first ? tokens : 1);
    view.token_stride = view.columns * (heads_first ? 1 : view.heads);
    const DeviceBuffer& buffer =
        owner.emplace_back(2 * guard + outer * view.outer_stride * size_of(view.encoding));
    buffer.fill(0xFF);
    view.base = buffer.data() + guard;
    if (guard == 0)
      compare_.sibling("fill_normal").launch(elementwise, view, x_.batch, Int{std::ssize(owner)});
    return view;
  }

  void add_queries() {
    const bool packed = at("lengths") == Packed;
    auto [view, tokens] = sequences(x_.heads, at("min_seq"), x_.seq, packed);
    const Int outer = packed ? 1 : x_.batch;
    const bool heads_first = !packed && at("layout") == 0;
    r_.q = allocated(view, outer, tokens, heads_first, inputs_);
    view.encoding = static_cast<Encoding>(at("dtype_o"));
    r_.o = allocated(view, outer, tokens, heads_first, guarded_, guard_bytes);
    view.encoding = AsFp32, view.columns = 1;
    if (at("lse") != 0) r_.lse = allocated(view, outer, tokens, true, guarded_, guard_bytes);
    x_.q = r_.q.base, x_.o = r_.o.base, x_.lse = reinterpret_cast<float*>(r_.lse.base);
    if (at("lengths") == Padded) x_.q_lengths = view.lengths;
    if (packed) x_.q_starts = view.starts, x_.q_tokens = tokens;
  }

  void add_keys() {
    const Int page_size = at("page_size");
    const bool packed = at("lengths") == Packed && page_size == 0;
    auto [view, tokens] = sequences(x_.kv_heads, at("min_seq_kv"), x_.seq_kv, packed);
    Int outer = packed ? 1 : x_.batch;
    if (page_size > 0) {
      view.page_size = tokens = page_size;
      x_.block_table_stride = view.pages_each = cover(x_.seq_kv, page_size);
      x_.pages = outer = x_.batch * view.pages_each;
      std::vector<int> table(outer);
      std::iota(table.begin(), table.end(), 0);
      std::shuffle(table.begin(), table.end(), std::mt19937(outer));
      x_.block_table = view.pages = upload(table);
    }
    const bool heads_first = !packed && at("layout") == 0;
    r_.k = allocated(view, outer, tokens, heads_first, inputs_);
    r_.v = allocated(view, outer, tokens, heads_first, inputs_);
    x_.k = r_.k.base, x_.v = r_.v.base;
    if (at("lengths") != Fixed && !packed) x_.kv_lengths = view.lengths;
    if (packed) x_.kv_starts = view.starts, x_.kv_tokens = tokens;
  }

  const Pipeline& pipeline_;
  Values problem_;
  Recipe r_{};
  Arguments x_{};
  /// `x_`, and then any that `rotate_over` made.
  std::vector<Arguments> copies_;
  Expected expected_{};
  /// Q, K and V; O and the log-sum-exp; and the rest.
  std::vector<DeviceBuffer> inputs_, guarded_, buffers_;
  Jobs jobs_;
  DeviceBuffer findings_{sizeof(Findings)};
  DeviceFunction compare_{reference_cubin(), "compare"};
};

}  // namespace

std::unique_ptr<Workload> workload(const Pipeline& pipeline, const Values& values) {
  return std::make_unique<AttentionWorkload>(pipeline, values);
}

}  // namespace wsmodel::attention
