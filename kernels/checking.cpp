#include "kernels/checking.h"

#include <fmt/format.h>

#include "base/text.h"
#include "codegen/runtime/compiler.h"
#include "codegen/source_writer.h"

namespace wsmodel {

std::string compile_reference(const std::string& family) {
  const std::string own = "kernels/" + family + "/device/reference";
  return compile_cuda(embedded_section("kernels/device/elements.h", "generated text") +
                      std::string(embedded_file("kernels/device/elements.cuh")) +
                      embedded_section(own + ".h", "generated text") +
                      std::string(embedded_file(own + ".cuh")));
}

void await_reference(double flop) {
  constexpr double slowest_flop_per_s = 1e11;
  Gpu::get().set_patience(std::chrono::duration<double>(10 + flop / slowest_flop_per_s));
  Gpu::get().finish();
}

Verdict verdict_of(const Findings& found, Int rows, Int columns) {
  std::string fault;
  if (found.wrong > 0) {
    fault = fmt::format("{} of {} elements are wrong, the last at row {}, column {}", found.wrong,
                        rows * columns, found.last_wrong / columns, found.last_wrong % columns);
  } else if (found.guards_written > 0) {
    fault = fmt::format("{} elements outside the output were written", found.guards_written);
  }
  return {fault.empty(), found.worst_error, fault};
}

Job Jobs::bind_each(const Pipeline& pipeline, const Values& values, const CompiledSignature& signature,
                    const DeviceFunction& kernel, const std::vector<std::pair<const void*, void**>>& copies) {
  const auto accept = [](const std::optional<Refusal>& refusal) {
    if (refusal) throw CheckFailed(std::string("the launch was refused: ") + refusal->text);
  };
  const int resident = resident_clusters_for(pipeline, values, kernel);
  Call first(signature, copies.front().first);
  accept(first.size_refusal());
  if (const std::size_t needed = first.workspace_bytes(resident); needed > workspace.size())
    workspace = DeviceBuffer(needed);
  LaunchShape shape = launch_shape_of(pipeline, values);
  const auto params = std::make_shared<std::vector<ParamBytes>>();
  for (const auto& [arguments, own_workspace] : copies) {
    *own_workspace = workspace.data();
    const Call::Packed packed =
        Call(signature, arguments).pack(Gpu::get().tensor_map_encoder(), resident, params->emplace_back());
    accept(packed.refusal);
    shape.ctas = packed.clusters * shape.cluster;
  }
  return [params, kernel, kept_alive = workspace, shape, count = calls] {
    kernel.launch(shape, (*params)[(*count)++ % params->size()]);
  };
}

void check_foreign_launch(int status) {
  if (status != 0) throw CheckFailed(fmt::format("the launch function returned {}", status));
}

}  // namespace wsmodel
