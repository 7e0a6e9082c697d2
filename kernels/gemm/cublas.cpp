#include "kernels/gemm/cublas.h"

#include "base/text.h"
#include "codegen/runtime/compiler.h"
#include "codegen/runtime/cuda_abi.h"
#include "codegen/runtime/gpu.h"
#include "kernels/gemm/terms.h"
#include "kernels/vendor_library.h"

// cuBLAS is column-major, so it computes D^T = B * A^T: its first operand is B.

namespace wsmodel::gemm {
namespace {

constexpr std::size_t scratch_bytes = std::size_t{32} << 20;

using Handle = VendorLibrary::Handle;
using Call = std::function<void(const Recipe&)>;

/// A `Baseline` that has yet to be given its operands.
struct Way {
  std::string name;
  Call call;
};

struct Session {
  VendorLibrary lt{SharedLibrary("cuBLASLt", driver::usable_files("libcublasLt"))};
  VendorLibrary blas{SharedLibrary("cuBLAS", driver::usable_files("libcublas"))};
  DeviceBuffer workspace{scratch_bytes};
  void* blas_handle = nullptr;
  void* lt_handle = nullptr;

  Session() {
    blas.call("cublasCreate_v2", &blas_handle);
    blas.call("cublasSetStream_v2", blas_handle, Gpu::get().stream());
    blas.call("cublasSetWorkspace_v2", blas_handle, workspace.data(), scratch_bytes);
    lt.call("cublasLtCreate", &lt_handle);
  }
};

const Session& session() {
  // Never destroyed: at exit the driver may be gone first.
  static const Session* const instance = new Session;
  return *instance;
}

template <class... Arguments>
Handle create(const std::string& object, Arguments... arguments) {
  void* created = nullptr;
  session().lt.call((object + "Create").c_str(), &created, arguments...);
  return session().lt.own(created, object + "Destroy");
}

int type_of(const View& view) {
  constexpr std::array types = {abi::type_bf16, abi::type_f16, abi::type_e4m3, abi::type_e5m2, abi::type_f32};
  return types.at(view.encoding);
}

/// Whether a matrix's columns are the contiguous index. With one row, either reading is right.
bool is_row_major(const View& view) { return view.column_stride == 1 && view.row_stride >= view.columns; }
Int pitch_of(const View& view) { return is_row_major(view) ? view.row_stride : view.column_stride; }
int first_operation(const Recipe& r) { return is_row_major(r.b) ? abi::blas_transposed : abi::blas_plain; }
int second_operation(const Recipe& r) { return is_row_major(r.a) ? abi::blas_plain : abi::blas_transposed; }
bool is_fp8(const Recipe& r) { return r.a.encoding >= AsE4m3; }
const View& addend_of(const Recipe& r) { return r.c.base != nullptr ? r.c : r.d; }
bool suits_cublas(const View& view) { return reinterpret_cast<std::uintptr_t>(view.base) % 256 == 0; }

Call default_call(const Recipe& problem) {
  if (is_fp8(problem) || problem.c.base != nullptr || problem.bias.base != nullptr ||
      problem.activation != Identity)
    return {};
  return [&s = session()](const Recipe& r) {
    const auto narrow = [](long long value) { return static_cast<int>(value); };
    const auto pitch = [&](const View& view) { return narrow(pitch_of(view)); };
    const int m = narrow(r.a.rows);
    const int n = narrow(r.b.rows);
    const int k = narrow(r.a.columns);
    if (r.d.batches == 1) {
      s.blas.call("cublasGemmEx", s.blas_handle, first_operation(r), second_operation(r), n, m, k, &r.alpha,
                  r.b.base, type_of(r.b), pitch(r.b), r.a.base, type_of(r.a), pitch(r.a), &r.beta, r.d.base,
                  type_of(r.d), pitch(r.d), abi::blas_compute_f32, abi::blas_default_algorithm);
      return;
    }
    s.blas.call("cublasGemmStridedBatchedEx", s.blas_handle, first_operation(r), second_operation(r), n, m, k,
                &r.alpha, r.b.base, type_of(r.b), pitch(r.b), r.b.batch_stride, r.a.base, type_of(r.a),
                pitch(r.a), r.a.batch_stride, &r.beta, r.d.base, type_of(r.d), pitch(r.d), r.d.batch_stride,
                narrow(r.d.batches), abi::blas_compute_f32, abi::blas_default_algorithm);
  };
}

Handle layout_of(const View& view) {
  const VendorLibrary& lt = session().lt;
  const bool by_rows = is_row_major(view);
  Handle layout = create("cublasLtMatrixLayout", type_of(view), by_rows ? view.columns : view.rows,
                         by_rows ? view.rows : view.columns, pitch_of(view));
  if (view.batches == 1) return layout;
  const auto batches = static_cast<int>(view.batches);
  lt.call("cublasLtMatrixLayoutSetAttribute", layout.get(), abi::blas_lt_batch_count, &batches,
          sizeof(batches));
  lt.call("cublasLtMatrixLayoutSetAttribute", layout.get(), abi::blas_lt_batch_stride, &view.batch_stride,
          sizeof(view.batch_stride));
  return layout;
}

Handle operation_of(const Recipe& r, bool promoted) {
  const VendorLibrary& lt = session().lt;
  Handle operation = create("cublasLtMatmulDesc", abi::blas_compute_f32, abi::type_f32);
  const auto set = [&](int attribute, auto value) {
    lt.call("cublasLtMatmulDescSetAttribute", operation.get(), attribute, &value, sizeof(value));
  };
  set(abi::blas_lt_transpose_a, first_operation(r));
  set(abi::blas_lt_transpose_b, second_operation(r));
  const int activation = r.activation == Relu       ? abi::blas_lt_relu
                         : r.activation == GeluTanh ? abi::blas_lt_gelu
                                                    : 0;
  const int epilogue = activation | (r.bias.base != nullptr ? abi::blas_lt_bias : 0);
  if (epilogue != 0) set(abi::blas_lt_epilogue, epilogue);
  if (r.bias.base != nullptr) set(abi::blas_lt_bias_pointer, r.bias.base);
  if (is_fp8(r)) set(abi::blas_lt_fast_accumulation, static_cast<char>(promoted ? 0 : 1));
  if (r.scale_b.base != nullptr) set(abi::blas_lt_scale_a, r.scale_b.base);
  if (r.scale_a.base != nullptr) set(abi::blas_lt_scale_b, r.scale_a.base);
  const bool in_blocks = r.has_block_scales != 0;
  if (r.scale_b.row_stride != 0)
    set(abi::blas_lt_scale_a_mode, in_blocks ? abi::blas_lt_square_scale : abi::blas_lt_vector_scale);
  if (r.scale_a.row_stride != 0)
    set(abi::blas_lt_scale_b_mode, in_blocks ? abi::blas_lt_strip_scale : abi::blas_lt_vector_scale);
  return operation;
}

/// cuBLASLt wants the rows of B's block scales padded to 16 bytes.
DeviceBuffer with_padded_rows(const View& scales) {
  const Int pitch = 16 * cover(scales.columns, 4);
  DeviceBuffer padded(scales.rows * pitch);
  for (Int row = 0; row < scales.rows; ++row) {
    Gpu::get().call("cuMemcpyDtoDAsync_v2", padded.data() + row * pitch,
                    scales.base + 4 * row * scales.row_stride, static_cast<std::size_t>(4 * scales.columns),
                    Gpu::get().stream());
  }
  return padded;
}

Call first_heuristic_call(Recipe r, bool promoted) {
  if (!suits_cublas(r.a) || !suits_cublas(r.b) || !suits_cublas(r.d)) return {};
  const Session& s = session();
  std::optional<DeviceBuffer> scales;
  if (r.has_block_scales != 0) r.scale_b.base = scales.emplace(with_padded_rows(r.scale_b)).data();
  const Handle operation = operation_of(r, promoted);
  const std::array layouts = {layout_of(r.b), layout_of(r.a), layout_of(addend_of(r)), layout_of(r.d)};
  const Handle preference = create("cublasLtMatmulPreference");
  s.lt.call("cublasLtMatmulPreferenceSetAttribute", preference.get(), abi::blas_lt_max_workspace,
            &scratch_bytes, sizeof(scratch_bytes));

  abi::BlasLtHeuristic heuristic{};
  int found = 0;
  if (!s.lt.offers("cublasLtMatmulAlgoGetHeuristic", s.lt_handle, operation.get(), layouts[0].get(),
                   layouts[1].get(), layouts[2].get(), layouts[3].get(), preference.get(), 1, &heuristic,
                   &found) ||
      found == 0) {
    return {};
  }
  return [operation, layouts, heuristic, scales, &s](const Recipe& on) {
    s.lt.call("cublasLtMatmul", s.lt_handle, operation.get(), &on.alpha, on.b.base, layouts[0].get(),
              on.a.base, layouts[1].get(), &on.beta, addend_of(on).base, layouts[2].get(), on.d.base,
              layouts[3].get(), &heuristic.algorithm, s.workspace.data(), scratch_bytes, Gpu::get().stream());
  };
}

std::vector<Way> one_call_ways(const Recipe& r, bool promoted) {
  std::vector<Way> ways;
  if (Call call = default_call(r)) ways.push_back({"cublas", std::move(call)});
  if (Call call = first_heuristic_call(r, promoted)) ways.push_back({"cublaslt", std::move(call)});
  return ways;
}

std::vector<Way> two_call_ways(const Recipe& r, bool promoted) {
  const View& d = r.d;
  const Int vectors = d.batches * d.rows * d.columns / 8;
  if (d.encoding == AsFp32 || !suits_cublas(d) || d.columns % 8 != 0 || d.row_stride != d.columns ||
      vectors >= 1 << 30)
    return {};
  const DeviceBuffer between(2 * d.batches * d.rows * r.b.rows);
  const View products = {between.data(), d.encoding,        d.batches, d.rows,
                         r.b.rows,       d.rows * r.b.rows, r.b.rows,  1};
  const auto linear = [products](Recipe recipe) {
    recipe.activation = Identity;
    recipe.d = products;
    return recipe;
  };

  static const std::string cubin =
      compile_cuda(std::string(embedded_file("kernels/gemm/device/elementwise.cuh")));
  const DeviceFunction activate(cubin, d.encoding == AsBf16 ? "activate_bf16" : "activate_fp16");
  std::vector<Way> ways = one_call_ways(linear(r), promoted);
  for (Way& way : ways) {
    const Call both = [linear, activate, between, vectors, multiply = way.call](const Recipe& on) {
      multiply(linear(on));
      activate.launch({static_cast<unsigned>((vectors + 255) / 256), 256}, between.data(), on.d.base,
                      static_cast<unsigned>(vectors), static_cast<unsigned>(on.d.columns / 8), on.activation);
    };
    way = {way.name + "+elementwise", both};
  }
  return ways;
}

}  // namespace

std::vector<Baseline> cublas_baselines(const Recipe& r, bool promoted, const NextOperands& next) {
  const bool scaled = r.scale_a.base != nullptr || r.scale_b.base != nullptr;
  const bool mixes_16_bit_types = !is_fp8(r) && r.d.encoding != AsFp32 && r.d.encoding != r.a.encoding;
  // With FP8 operands and an fp32 output, cuBLASLt reads its bias as BF16.
  const bool misreads_bias = is_fp8(r) && r.d.encoding == AsFp32 && r.bias.base != nullptr;
  if (r.a_rows != nullptr || r.row_groups != nullptr || mixes_16_bit_types || misreads_bias ||
      (scaled && (!is_fp8(r) || r.d.batches > 1)))
    return {};
  const bool is_fused = r.activation == Identity || r.activation == Relu || r.activation == GeluTanh;
  std::vector<Baseline> baselines;
  for (const Way& way : is_fused ? one_call_ways(r, promoted) : two_call_ways(r, promoted))
    baselines.push_back({way.name, [call = way.call, next] { call(next()); }});
  return baselines;
}

}  // namespace wsmodel::gemm
