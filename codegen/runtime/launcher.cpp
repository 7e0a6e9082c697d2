#include "codegen/runtime/launcher.h"

#include <functional>

#include "model/pipeline/resources.h"

namespace wsmodel {
namespace {

/// `resident` gives the clusters for a limit on SMs.
int checked_room(const Pipeline& pipeline, const Values& values, int registers,
                 const std::function<int(int)>& resident) {
  // With fewer registers than it shares out, setmaxnreg would wait for ever.
  if (registers < least_launch_registers(pipeline, values))
    throw CheckFailed("the kernel was compiled with fewer registers than its roles share out");
  const int clusters = resident(static_cast<int>(pipeline.value_of("sms", values)));
  if (clusters == 0) throw CheckFailed("the GPU has no room for one cluster of this kernel");
  return clusters;
}

void accept(const std::optional<Refusal>& refusal) {
  if (refusal) throw InputError(refusal->text);
}

}  // namespace

LaunchShape launch_shape_of(const Pipeline& pipeline, const Values& values) {
  const auto at = [&](const char* name) { return static_cast<unsigned>(pipeline.value_of(name, values)); };
  const auto cluster = static_cast<unsigned>(pipeline.schedule.cluster_size().evaluate(values));
  return {cluster, at("threads"), at("launch_smem_bytes"), cluster, at("ctas_per_sm")};
}

int resident_clusters_for(const Pipeline& pipeline, const Values& values, const DeviceFunction& kernel) {
  const LaunchShape shape = launch_shape_of(pipeline, values);
  kernel.allow_smem(shape.smem_bytes);
  return checked_room(pipeline, values, kernel.registers(),
                      [&](int sms) { return kernel.resident_clusters(shape, sms); });
}

Launcher::Launcher(const Pipeline& pipeline, const Values& values, Signature signature, const Binary& binary,
                   int device)
    : signature_(std::move(signature)),
      kernel_(device, binary.cubin, binary.symbol, launch_shape_of(pipeline, values)),
      resident_(checked_room(pipeline, values, kernel_.registers(),
                             [&](int sms) { return kernel_.resident_clusters(sms); })) {}

std::size_t Launcher::workspace_bytes(const void* arguments) const {
  Call call(signature_, arguments);
  accept(call.size_refusal());
  return call.workspace_bytes(resident_);
}

void Launcher::launch(const void* arguments, void* stream) const {
  Call call(signature_, arguments);
  accept(call.size_refusal());
  if (call.is_empty()) return;
  if (const Signature::Detour* detour = call.detour()) throw InputError(detour->key, detour->reason);
  accept(call.refusal());
  const LoadedKernel::Current current(kernel_);
  ParamBytes params;
  const auto [clusters, refusal] =
      call.pack(encode_, kernel_.resident_clusters_on(current, stream, resident_), params);
  accept(refusal);
  kernel_.launch(current, clusters, &params, stream, call.is_programmatic());
}

}  // namespace wsmodel
