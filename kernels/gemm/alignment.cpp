#include <numeric>

#include "kernels/gemm/gemm.h"
#include "kernels/gemm/terms.h"
#include "model/cost/physics.h"

namespace wsmodel::gemm {

Settings better_layout(const Pipeline& pipeline, const Values& values) {
  Settings better;
  for (const Tensor& tensor : pipeline.tensors) {
    const std::string pitch = "ld" + tensor.name;
    const std::string alignment = "align_" + tensor.name + "_bytes";
    if (!pipeline.find(pitch) || !pipeline.find(alignment) || tensor.layers.evaluate(values) == 0) continue;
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

void generalize(const Pipeline& pipeline, const Values& actual, Values& values) {
  for (const Tensor& tensor : pipeline.tensors) {
    const std::optional<int> pitch = pipeline.find("ld" + tensor.name);
    if (!pitch || tensor.layers.evaluate(values) == 0) continue;
    // A pitch matters only by what it is a multiple of, up to a line.
    const Int unit = std::gcd(tensor.pitch_bytes().evaluate(actual), Int{line_bytes});
    values[*pitch] = 0;
    const Int dense = tensor.pitch_bytes().evaluate(values);
    if (std::gcd(dense, Int{line_bytes}) == unit) continue;
    const Int lines = (dense + line_bytes - 1) / line_bytes;
    values[*pitch] = (lines * line_bytes + unit % line_bytes) / tensor.element_bytes.evaluate(values);
  }
}

}  // namespace wsmodel::gemm
