#include "kernels/gemm/gemm.h"
#include "kernels/gemm/terms.h"
#include "model/physics.h"

namespace wsmodel::gemm {

Settings better_layout(const Pipeline& pipeline, const Values& values) {
  Settings better;
  for (const Tensor& tensor : pipeline.tensors) {
    const std::string pitch = "ld" + tensor.name;
    const std::string alignment = "align_" + tensor.name + "_bytes";
    if (!pipeline.find(pitch) || !pipeline.find(alignment)) continue;
    const Expr bytes = tensor.pitch_bytes();
    if (divides(line_bytes, bytes).evaluate(values) == 0)
      better[pitch] = (round_up(bytes, line_bytes) / tensor.element_bytes).evaluate(values);
    if (pipeline.value_of(alignment, values) % tma_alignment != 0) better[alignment] = tma_alignment;
  }
  return better;
}

void promise_no_more(const Pipeline& pipeline, const Values& other, Values& values) {
  for (const std::string matrix : {"a", "b", "d"}) {
    const Int relied_on = pipeline.value_of(matrix + "_align", other);
    if (relied_on < pipeline.value_of(matrix + "_align", values))
      values[*pipeline.find("align_" + matrix + "_bytes")] = relied_on;
  }
}

}  // namespace wsmodel::gemm
