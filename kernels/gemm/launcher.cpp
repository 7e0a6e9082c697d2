// Launches in another program's process, with the checks and the parameters of a generated launch function.

#include "kernels/gemm/device/checks.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/variant.h"
#include "wsmodel/gemm_arguments.h"

namespace wsmodel::gemm {
namespace {

void accept(int refusal) {
  if (refusal != 0) throw InputError(refusal_text(refusal));
}

class GemmLauncher final : public Launcher {
 public:
  GemmLauncher(const Pipeline& pipeline, const Values& values, const Binary& binary, int device)
      : variant_(variant_of(pipeline, values)),
        kernel_(device, binary.cubin, binary.symbol, launch_shape_of(pipeline, values)),
        resident_(resident_clusters_for(pipeline, values, kernel_)) {}

  std::size_t workspace_bytes(const void* arguments) const override {
    const wsmodel_gemm_arguments x = read(arguments);
    if (x.m == 0 || x.n == 0 || x.k == 0) return 0;
    return gemm::workspace_bytes(variant_, x, resident_);
  }

  void launch(const void* arguments, void* stream) const override {
    const wsmodel_gemm_arguments x = read(arguments);
    if (x.m == 0 || x.n == 0) return;
    if (x.k == 0) throw InputError("k", "is 0, which only a generated launch function takes");
    const Matrices matrices = matrices_of(variant_, x);
    accept(check_output(variant_, x, matrices));
    accept(check_inputs(variant_, matrices));
    const LoadedKernel::Current current(kernel_);
    Params params;
    if (make_params(encode_, variant_, x, kernel_.resident_clusters_on(current, stream, resident_), params) !=
        0)
      accept(bad_tensor_map);
    if (params.scheduler.split_plan.shared_tiles > 0 && !is_aligned(x.workspace, 16)) accept(bad_workspace);
    kernel_.launch(current, params.scheduler.split_plan.clusters, &params, stream,
                   x.programmatic_launch != 0);
  }

 private:
  [[nodiscard]] wsmodel_gemm_arguments read(const void* arguments) const {
    wsmodel_gemm_arguments x{};
    accept(read_arguments(variant_, static_cast<const wsmodel_gemm_arguments*>(arguments), x));
    return x;
  }

  Variant variant_;
  LoadedKernel kernel_;
  int resident_;
  EncodeTensorMap encode_ = LoadedKernel::tensor_map_encoder();
};

}  // namespace

std::unique_ptr<Launcher> launcher(const Pipeline& pipeline, const Values& values, const Binary& binary,
                                   int device) {
  return std::make_unique<GemmLauncher>(pipeline, values, binary, device);
}

}  // namespace wsmodel::gemm
