#include "kernels/launching.h"

#include <functional>
#include <sstream>

#include "codegen/source_writer.h"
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

}  // namespace

std::vector<std::string> variant_fields(const std::string& header) {
  std::vector<std::string> found;
  std::istringstream declarations(embedded_section(header, "variant"));
  for (std::string word; declarations >> word;) {
    if (word != "int") found.push_back(word.substr(0, word.size() - 1));
  }
  return found;
}

LaunchShape launch_shape_of(const Pipeline& pipeline, const Values& values) {
  const auto at = [&](const char* name) { return static_cast<unsigned>(pipeline.value_of(name, values)); };
  const auto cluster = static_cast<unsigned>(pipeline.schedule.cluster_size().evaluate(values));
  return {cluster, at("threads"), at("launch_smem_bytes"), cluster, at("ctas_per_sm")};
}

int resident_clusters_for(const Pipeline& pipeline, const Values& values, const LoadedKernel& kernel) {
  return checked_room(pipeline, values, kernel.registers(),
                      [&](int sms) { return kernel.resident_clusters(sms); });
}

int resident_clusters_for(const Pipeline& pipeline, const Values& values, const DeviceFunction& kernel) {
  const LaunchShape shape = launch_shape_of(pipeline, values);
  kernel.allow_smem(shape.smem_bytes);
  return checked_room(pipeline, values, kernel.registers(),
                      [&](int sms) { return kernel.resident_clusters(shape, sms); });
}

}  // namespace wsmodel
