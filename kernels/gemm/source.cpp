#include "codegen/printer.h"
#include "codegen/source_writer.h"
#include "kernels/gemm/gemm.h"
#include "model/binding.h"
#include "model/text.h"

namespace wsmodel::gemm {
namespace {

/// The command that prints this kernel again, as a comment.
std::string command_comment(const Pipeline& pipeline, const Values& values) {
  std::vector<std::string> flags;
  for (const SymbolKind kind : {SymbolKind::Size, SymbolKind::Knob}) {
    const Settings settings = settings_of(pipeline, kind, values);
    for (const int slot : pipeline.slots_of(kind)) {
      const std::string& key = pipeline.symbols[slot].name;
      flags.push_back("--" + replace_all(key, "_", "-") + " " + to_string(settings.at(key)));
    }
  }
  SourceWriter out;
  out.wrapped("     wsmodel generate gemm ", flags, "", "");
  return "//" + replace_all(out.text().substr(2), "\n  ", "\n//");
}

}  // namespace

std::string source(const Pipeline& pipeline, const Values& values, const std::string& name) {
  check_function_name(name);
  const bool input_is_bf16 = pipeline.value_of("dtype_a", values) == Bf16;
  const bool output_is_bf16 = pipeline.value_of("dtype_d", values) == Bf16;
  const auto file = [](const char* path) { return std::string(embedded_file(path)); };
  const std::vector<std::pair<const char*, std::string>> parts = {
      {"@COMMAND@", command_comment(pipeline, values)},
      {"@INPUT_TYPE@", input_is_bf16 ? "bf16" : "fp16"},
      {"@OUTPUT_TYPE@", output_is_bf16 ? "bf16" : "fp16"},
      {"@OUTPUT_IS_BF16@", output_is_bf16 ? "true" : "false"},
      {"@CONSTANTS@", print_constants(pipeline, values)},
      {"@SCHEDULER@", embedded_section("model/scheduler.h", "generated text")},
      {"@TENSOR_MAP@", embedded_section("codegen/device/tensor_map.h", "generated text")},
      {"@TENSOR_MAP_HOST@", embedded_section("codegen/device/tensor_map.h", "generated host text")},
      {"@PARAMS@", embedded_section("kernels/gemm/device/params.h", "generated text")},
      {"@PARAMS_HOST@", embedded_section("kernels/gemm/device/params.h", "generated host text")},
      {"@HOPPER@", file("codegen/device/hopper.cuh")},
      {"@WGMMA@", print_wgmma(pipeline.value_of("tile_n", values), input_is_bf16 ? "bf16" : "f16")},
      {"@GEMM@", file("kernels/gemm/device/gemm.cuh")},
      {"@KERNEL@", print_kernel(pipeline, values, name + "_kernel")},
      {"@LAUNCH@", file("codegen/device/launch.cuh")},
      {"@NAME@", name},
  };
  std::string text = file("kernels/gemm/device/file.cu.in");
  for (const auto& [marker, part] : parts) text = replace_all(std::move(text), marker, part);
  return text;
}

}  // namespace wsmodel::gemm
