#pragma once

#include <bit>
#include <string>
#include <vector>

#include "codegen/runtime/loaded_kernel.h"
#include "model/pipeline/pipeline.h"

// What any family needs to launch a kernel of its pipeline.

namespace wsmodel {

/// The names of the fields of the `Variant` in an embedded header. Each is a symbol or a definition.
std::vector<std::string> variant_fields(const std::string& header);

template <class Variant>
Variant read_variant(const std::string& header, const Pipeline& pipeline, const Values& values) {
  static const std::vector<std::string> names = variant_fields(header);
  std::array<int, sizeof(Variant) / sizeof(int)> fields{};
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i] = static_cast<int>(pipeline.value_of(names.at(i), values));
  return std::bit_cast<Variant>(fields);
}

/// Of a single cluster.
LaunchShape launch_shape_of(const Pipeline& pipeline, const Values& values);

/// The clusters that run at once. Throws `CheckFailed` if the kernel, as it was compiled, cannot run.
int resident_clusters_for(const Pipeline& pipeline, const Values& values, const LoadedKernel& kernel);
/// The same, after it has given the kernel its shared memory.
int resident_clusters_for(const Pipeline& pipeline, const Values& values, const DeviceFunction& kernel);

}  // namespace wsmodel
