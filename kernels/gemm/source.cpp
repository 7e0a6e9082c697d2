#include <fmt/format.h>

#include "base/text.h"
#include "codegen/source_writer.h"
#include "codegen/wgmma.h"
#include "kernels/gemm/gemm.h"
#include "kernels/source_file.h"

namespace wsmodel::gemm {
namespace {

std::string summary(const SourceFile& f) {
  const auto when = [&](const char* setting, const char* text) { return f.has(setting) ? text : ""; };
  std::string formula =
      fmt::format("{}{}{}A[{},k] * B[n,k]^T{}{}", when("alpha", "alpha * "), when("scale_a", "scale_a * "),
                  when("scale_b", "scale_b * "), f.has("gather") ? "a_rows[m]" : "m",
                  when("beta", " + beta * C"), when("bias", " + bias"));
  if (f.has("activation")) formula = f.label("activation") + "(" + formula + ")";
  std::string text = fmt::format("a GEMM for Hopper, accumulated in fp32.\n//\n//     D[m,n{}] = {}\n//\n",
                                 when("gated", "/2"), formula);
  for (const auto& [name, title, layout] :
       {std::tuple{"a", 'A', f.label("layout_a")}, {"b", 'B', f.label("layout_b")}, {"d", 'D', "mn"}}) {
    if (title == 'B' && f.has("packed")) {
      text += fmt::format(
          "// B is packed {} weights in version 1 of the layout, with group_size {} and {} zero points.\n",
          f.label("dtype_b"), f.at("group_size"), f.has("zero_points") ? "with" : "no");
      continue;
    }
    text += fmt::format("// {} is {} with {} contiguous, and its rows {} on multiples of {} B.\n", title,
                        f.label(std::string("dtype_") + name), layout.back(),
                        title == 'D' ? "start and end" : "start", f.at(name + std::string("_align")));
  }
  if (f.has("grouped"))
    text += fmt::format("// The rows come in up to {} groups, each with a B of its own.\n", f.at("groups"));
  return text + when("block_scaled", "// A has a scale for each 1 x 128 block, and B for each 128 x 128.\n") +
         when("gated", "// B's first n/2 rows are the gate, and the rest are up.\n");
}

std::string device_functions(const SourceFile& f) {
  const auto operand = [&](const std::string& name) {
    return MmaOperand{replace_all(f.label("dtype_" + name), "fp16", "f16"), f.has(name + "_transposed")};
  };
  const MmaOperand first =
      f.has("packed") ? MmaOperand{operand("a").type, false, true} : operand(f.has("swapped") ? "b" : "a");
  std::string text = print_wgmma(f.at("wide"), first, operand(f.has("swapped") ? "a" : "b"));
  if (f.has("packed")) text += "\n" + std::string(embedded_file("codegen/device/codes.cuh"));
  for (const char* file :
       {"accumulator.cuh", f.has("packed") ? "unpack.cuh" : "multiply.cuh", "epilogue.cuh", "prefetch.cuh"})
    text += f.device_file(file);
  if (f.has("lanes_copy")) text += f.device_file("copy.cuh");
  if (f.has("block_scaled")) text += f.device_file("block_scales.cuh");
  if (f.has("grouped")) text += f.device_file("groups.cuh");
  if (f.has("in_cluster")) text += f.device_file("reduce_in_cluster.cuh");
  if (f.has("in_workspace"))
    text += "\n" + std::string(embedded_file("codegen/device/tally.cuh")) +
            f.device_file("reduce_in_workspace.cuh");
  return text;
}

}  // namespace

SourceDraft draft(const Pipeline& pipeline, const Values& values, const std::string& name) {
  const SourceFile f("gemm", pipeline, values);
  return f.draft(
      name, signature(pipeline, values),
      {summary(f),
       (f.has("grouped") ? embedded_section("model/schedule/group_order.h", "generated text") + "\n" : "") +
           f.parameter_types(),
       f.device_file("finish.cuh"), device_functions(f), "prefetch_weights(params);",
       f.device_file("zeros.cuh")});
}

}  // namespace wsmodel::gemm
