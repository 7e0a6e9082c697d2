#include "kernels/gemm/cublas.h"

#include <fmt/format.h>

#include "codegen/runtime/cuda_abi.h"
#include "codegen/runtime/gpu.h"

// cuBLAS is column-major, so it computes D^T = B * A^T: its first operand is B, transposed.

namespace wsmodel::gemm {
namespace {

constexpr std::size_t workspace_bytes = std::size_t{32} << 20;
constexpr float one = 1;
constexpr float zero = 0;

using Handle = std::shared_ptr<void>;

class Library {
 public:
  Library(const char* title, const std::string& stem) : library_(title, {stem + ".so.13", stem + ".so.12"}) {}

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    const int status = library_.call(function, arguments...);
    if (status != 0) throw MissingResource(fmt::format("{} failed with status {}", function, status));
  }

  template <class... Arguments>
  Handle create(const std::string& object, Arguments... arguments) const {
    void* handle = nullptr;
    call((object + "Create").c_str(), &handle, arguments...);
    return {handle, [this, object](void* created) { library_.call((object + "Destroy").c_str(), created); }};
  }

 private:
  SharedLibrary library_;
};

struct Session {
  Library lt{"cuBLASLt", "libcublasLt"};
  Library blas{"cuBLAS", "libcublas"};
  DeviceBuffer workspace{workspace_bytes};
  void* blas_handle = nullptr;
  void* lt_handle = nullptr;

  Session() {
    blas.call("cublasCreate_v2", &blas_handle);
    blas.call("cublasSetStream_v2", blas_handle, Gpu::get().stream());
    blas.call("cublasSetWorkspace_v2", blas_handle, workspace.data(), workspace_bytes);
    lt.call("cublasLtCreate", &lt_handle);
  }
};

const Session& session() {
  // Never destroyed: at exit the driver may be gone first.
  static const Session* const instance = new Session;
  return *instance;
}

Job default_job(const Operands& o, int type) {
  const auto m = static_cast<int>(o.m);
  const auto n = static_cast<int>(o.n);
  const auto k = static_cast<int>(o.k);
  return [=, &s = session()] {
    s.blas.call("cublasGemmEx", s.blas_handle, abi::blas_transposed, abi::blas_plain, n, m, k, &one, o.b,
                type, k, o.a, type, k, &zero, o.d, type, n, abi::blas_compute_f32,
                abi::blas_default_algorithm);
  };
}

Job first_heuristic_job(const Operands& o, int type) {
  const Session& s = session();
  const Handle operation = s.lt.create("cublasLtMatmulDesc", abi::blas_compute_f32, abi::type_f32);
  s.lt.call("cublasLtMatmulDescSetAttribute", operation.get(), abi::blas_lt_transpose_a,
            &abi::blas_transposed, sizeof(int));
  const Handle b = s.lt.create("cublasLtMatrixLayout", type, o.k, o.n, o.k);
  const Handle a = s.lt.create("cublasLtMatrixLayout", type, o.k, o.m, o.k);
  const Handle d = s.lt.create("cublasLtMatrixLayout", type, o.n, o.m, o.n);
  const Handle preference = s.lt.create("cublasLtMatmulPreference");
  s.lt.call("cublasLtMatmulPreferenceSetAttribute", preference.get(), abi::blas_lt_max_workspace,
            &workspace_bytes, sizeof(workspace_bytes));

  abi::BlasLtHeuristic heuristic{};
  int found = 0;
  s.lt.call("cublasLtMatmulAlgoGetHeuristic", s.lt_handle, operation.get(), b.get(), a.get(), d.get(),
            d.get(), preference.get(), 1, &heuristic, &found);
  if (found == 0) return {};
  return [=, &s] {
    s.lt.call("cublasLtMatmul", s.lt_handle, operation.get(), &one, o.b, b.get(), o.a, a.get(), &zero, o.d,
              d.get(), o.d, d.get(), &heuristic.algorithm, s.workspace.data(), workspace_bytes,
              Gpu::get().stream());
  };
}

}  // namespace

std::vector<Baseline> cublas_baselines(const Operands& operands) {
  if (operands.input_type != operands.output_type) return {};
  const int type = operands.input_type == Bf16 ? abi::type_bf16 : abi::type_f16;
  std::vector<Baseline> baselines = {{"cublas", default_job(operands, type)}};
  if (Job job = first_heuristic_job(operands, type)) baselines.push_back({"cublaslt", std::move(job)});
  return baselines;
}

}  // namespace wsmodel::gemm
