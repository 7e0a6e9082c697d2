#pragma once

#include <string>

#include "codegen/runtime/loaded_kernel.h"
#include "codegen/signature/call.h"
#include "model/pipeline/pipeline.h"

namespace wsmodel {

struct Binary {
  std::string cubin;
  std::string symbol;
};

/// Of a single cluster.
LaunchShape launch_shape_of(const Pipeline& pipeline, const Values& values);

/// The clusters that run at once, after it has given the kernel its shared memory. Throws `CheckFailed` if
/// the kernel, as it was compiled, cannot run.
int resident_clusters_for(const Pipeline& pipeline, const Values& values, const DeviceFunction& kernel);

/// A compiled kernel on one GPU, in another program's process. It takes the struct of the generated launch
/// function, and throws `InputError` for what that would refuse.
class Launcher {
 public:
  Launcher(const Pipeline& pipeline, const Values& values, Signature signature, const Binary& binary,
           int device);

  [[nodiscard]] std::size_t workspace_bytes(const void* arguments) const;
  void launch(const void* arguments, void* stream) const;

 private:
  CompiledSignature signature_;
  LoadedKernel kernel_;
  int resident_;
  EncodeTensorMap encode_ = LoadedKernel::tensor_map_encoder();
};

}  // namespace wsmodel
