#include <fmt/format.h>

#include "base/text.h"
#include "codegen/source_writer.h"
#include "codegen/wgmma.h"
#include "kernels/attention/attention.h"
#include "kernels/source_file.h"

namespace wsmodel::attention {
namespace {

std::string summary(const SourceFile& f) {
  std::string text = fmt::format(
      "attention for Hopper, accumulated in fp32.\n//\n//     O = softmax(scale * Q * K^T) * V\n//\n"
      "// Q, K and V are {} and O is {}, with heads of {} contiguous columns. Strides are multiples of 16 "
      "B.\n",
      f.label("dtype"), f.label("dtype_o"), f.at("head_dim"));
  if (f.has("causal"))
    text += fmt::format("// The mask is causal, from the {}. A row that sees no key is zero.\n",
                        replace_all(f.label("causal_align"), "_", " "));
  if (f.has("window"))
    text += fmt::format("// A query sees the last {} keys up to its own.\n", f.at("window"));
  if (f.has("page_size")) text += fmt::format("// K and V are in pages of {} tokens.\n", f.at("page_size"));
  return text;
}

std::string device_functions(const SourceFile& f) {
  const std::string type = replace_all(f.label("dtype"), "fp16", "f16");
  std::string text =
      print_wgmma(f.at("block_keys"), {type, false, f.has("q_in_registers")}, {type}, "wgmma_keys") + "\n" +
      print_wgmma(f.at("output_width") + f.at("ones"), {type, false, true}, {type, true}, "wgmma_values");
  text += "\n" + std::string(embedded_file("codegen/device/tally.cuh"));
  for (const char* file : {"load.cuh", "multiply.cuh", "rows.cuh", "rescore.cuh", "totals.cuh", "sinks.cuh",
                           "softmax.cuh", "output.cuh"})
    text += f.device_file(file);
  if (f.has("fp8")) text += f.device_file("fp8.cuh");
  if (f.has("in_workspace")) text += f.device_file("merge.cuh") + f.device_file("merge_rows.cuh");
  return text;
}

}  // namespace

SourceDraft draft(const Pipeline& pipeline, const Values& values, const std::string& name) {
  const SourceFile f("attention", pipeline, values);
  return f.draft(
      name, signature(pipeline, values),
      {summary(f),
       embedded_section("model/schedule/unequal_tiles.h", "generated text") + "\n" + f.parameter_types(), "",
       device_functions(f), "",
       embedded_section("kernels/attention/device/params.h", "generated host text")});
}

}  // namespace wsmodel::attention
