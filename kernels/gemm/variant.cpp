#include "kernels/gemm/variant.h"

#include <bit>
#include <sstream>

#include "codegen/source_writer.h"
#include "model/resources.h"

namespace wsmodel::gemm {

const std::vector<std::string>& variant_fields() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found;
    std::istringstream declarations(embedded_section("kernels/gemm/device/params.h", "variant"));
    for (std::string word; declarations >> word;) {
      if (word != "int") found.push_back(word.substr(0, word.size() - 1));
    }
    return found;
  }();
  return names;
}

Variant variant_of(const Pipeline& pipeline, const Values& values) {
  std::array<int, sizeof(Variant) / sizeof(int)> fields{};
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i] = static_cast<int>(pipeline.value_of(variant_fields().at(i), values));
  return std::bit_cast<Variant>(fields);
}

LaunchShape launch_shape_of(const Pipeline& pipeline, const Values& values) {
  const auto at = [&](const char* name) { return static_cast<unsigned>(pipeline.value_of(name, values)); };
  const auto cluster = static_cast<unsigned>(pipeline.schedule.cluster_size().evaluate(values));
  return {cluster, at("threads"), at("launch_smem_bytes"), cluster};
}

int room_for(const Pipeline& pipeline, const Values& values, int registers,
             const std::function<int(int, int)>& resident) {
  // With fewer registers than it shares out, setmaxnreg would wait for ever.
  if (registers < least_launch_registers(pipeline, values))
    throw CheckFailed("the kernel was compiled with fewer registers than its roles share out");
  const int room = resident(static_cast<int>(pipeline.value_of("sms", values)),
                            static_cast<int>(pipeline.value_of("ctas_per_sm", values)));
  if (room == 0) throw CheckFailed("the GPU has no room for one cluster of this kernel");
  return room;
}

}  // namespace wsmodel::gemm
