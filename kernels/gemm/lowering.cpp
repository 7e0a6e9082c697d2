#include "kernels/gemm/gemm.h"
#include "kernels/gemm/terms.h"
#include "model/pipeline/liveness.h"
#include "model/pipeline/resources.h"

namespace wsmodel::gemm {

Pipeline lower() {
  Pipeline pipeline("gemm");
  const Terms terms(pipeline);
  pipeline.roles = {dma_role(terms), math_role(terms)};
  pipeline.rules = rules(terms, peak_registers(pipeline, pipeline.roles.back()));
  add_resource_rules(pipeline);
  for (Rule& rule : advice(terms, pipeline.schedule)) pipeline.rules.push_back(std::move(rule));
  return pipeline;
}

double flop(const Pipeline& pipeline, const Values& values) {
  const auto size = [&](const char* name) { return static_cast<double>(pipeline.value_of(name, values)); };
  return 2 * size("m") * size("n") * size("k") * size("batch");
}

}  // namespace wsmodel::gemm
