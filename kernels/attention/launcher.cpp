// Launches in another program's process, with the checks and the parameters of a generated launch function.

#include "kernels/attention/attention.h"
#include "kernels/attention/device/checks.h"
#include "kernels/attention/variant.h"
#include "wsmodel/attention_arguments.h"

namespace wsmodel::attention {
namespace {

void accept(int refusal) {
  if (refusal != 0) throw InputError(refusal_text(refusal));
}

class AttentionLauncher final : public Launcher {
 public:
  AttentionLauncher(const Pipeline& pipeline, const Values& values, const Binary& binary, int device)
      : variant_(variant_of(pipeline, values)),
        kernel_(device, binary.cubin, binary.symbol, launch_shape_of(pipeline, values)),
        resident_(resident_clusters_for(pipeline, values, kernel_)) {}

  std::size_t workspace_bytes(const void* arguments) const override {
    const wsmodel_attention_arguments x = read(arguments);
    return has_queries(x) ? attention::workspace_bytes(variant_, x, resident_) : 0;
  }

  void launch(const void* arguments, void* stream) const override {
    const wsmodel_attention_arguments x = read(arguments);
    if (!has_queries(x)) return;
    accept(check_tensors(variant_, x));
    const LoadedKernel::Current current(kernel_);
    Params params;
    const int resident = kernel_.resident_clusters_on(current, stream, resident_);
    if (make_params(encode_, variant_, x, resident, params) != 0) accept(bad_tensor_map);
    if (params.scheduler.split_plan.shared_tiles > 0 && !is_aligned(x.workspace, 16)) accept(bad_workspace);
    kernel_.launch(current, params.scheduler.split_plan.clusters, &params, stream,
                   x.programmatic_launch != 0);
  }

 private:
  [[nodiscard]] wsmodel_attention_arguments read(const void* arguments) const {
    wsmodel_attention_arguments x{};
    accept(read_arguments(variant_, static_cast<const wsmodel_attention_arguments*>(arguments), x));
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
  return std::make_unique<AttentionLauncher>(pipeline, values, binary, device);
}

}  // namespace wsmodel::attention
