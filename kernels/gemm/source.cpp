#include <fmt/format.h>

#include "codegen/printer.h"
#include "codegen/source_writer.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/terms.h"
#include "kernels/gemm/variant.h"
#include "model/binding.h"
#include "model/text.h"

namespace wsmodel::gemm {
namespace {

class Source {
 public:
  Source(const Pipeline& pipeline, const Values& values) : pipeline_(pipeline), values_(values) {}

  [[nodiscard]] std::string text(const std::string& name) const {
    const std::vector<std::pair<const char*, std::string>> parts = {
        {"@SUMMARY@", summary()},
        {"@COMMAND@", command()},
        {"@ARGUMENTS@", embedded_section("api/wsmodel/gemm_arguments.h", "fields")},
        {"@CONSTANTS@", print_constants(pipeline_, values_)},
        {"@SCHEDULER@", embedded_section("model/scheduler.h", "generated text")},
        {"@TENSOR_MAP@", embedded_section("codegen/device/tensor_map.h", "generated text")},
        {"@TENSOR_MAP_HOST@", embedded_section("codegen/device/tensor_map.h", "generated host text")},
        {"@PARAMS@", embedded_section("kernels/gemm/device/params.h", "generated text")},
        {"@PARAMS_HOST@", embedded_section("kernels/gemm/device/params.h", "generated host text")},
        {"@CHECKS@", embedded_section("kernels/gemm/device/checks.h", "generated host text")},
        {"@FINISH@", device_file("finish.cuh")},
        {"@HOPPER@", std::string(embedded_file("codegen/device/hopper.cuh"))},
        {"@WGMMA@", wgmma()},
        {"@GEMM@", device_functions()},
        {"@KERNEL@", print_kernel(pipeline_, values_, name + "_kernel", "prefetch_weights(params);")},
        {"@LAUNCH@", std::string(embedded_file("codegen/device/launch.cuh"))},
        {"@VARIANT@", variant()},
        {"@CALL@", device_file("call.cuh")},
        {"@NAME@", name},
    };
    std::string text = device_file("file.cu.in");
    for (const auto& [marker, part] : parts) text = replace_all(std::move(text), marker, part);
    return text;
  }

 private:
  static std::string device_file(const std::string& name) {
    return std::string(embedded_file("kernels/gemm/device/" + name));
  }
  [[nodiscard]] Int at(const std::string& name) const { return pipeline_.value_of(name, values_); }
  [[nodiscard]] bool has(const std::string& name) const { return at(name) != 0; }
  [[nodiscard]] std::string label(const std::string& name) const {
    return pipeline_.symbols[*pipeline_.find(name)].labels.at(at(name));
  }

  /// What the kernel computes, as a comment.
  [[nodiscard]] std::string summary() const {
    const auto when = [&](const char* setting, const char* text) { return has(setting) ? text : ""; };
    std::string formula =
        fmt::format("{}{}{}A[{},k] * B[n,k]^T{}{}", when("alpha", "alpha * "), when("scale_a", "scale_a * "),
                    when("scale_b", "scale_b * "), has("gather") ? "a_rows[m]" : "m",
                    when("beta", " + beta * C"), when("bias", " + bias"));
    if (has("activation")) formula = label("activation") + "(" + formula + ")";
    std::string text = fmt::format("//     D[m,n{}] = {}\n//\n", when("gated", "/2"), formula);
    for (const auto& [name, title, layout] :
         {std::tuple{"a", 'A', label("layout_a")}, {"b", 'B', label("layout_b")}, {"d", 'D', "mn"}}) {
      text += fmt::format("// {} is {} with {} contiguous, and its rows {} on multiples of {} B.\n", title,
                          label(std::string("dtype_") + name), layout.back(),
                          title == 'D' ? "start and end" : "start", at(name + std::string("_align")));
    }
    return text + when("gated", "// B's first n/2 rows are the gate, and the rest are up.\n");
  }

  /// The command that prints this kernel again, as a comment.
  [[nodiscard]] std::string command() const {
    std::vector<std::string> flags;
    for (const SymbolKind kind : {SymbolKind::Size, SymbolKind::Knob}) {
      for (const int slot : pipeline_.slots_of(kind)) {
        const Symbol& symbol = pipeline_.symbols[slot];
        if (symbol.fallback && goes_without_saying(symbol, values_[slot], values_)) continue;
        flags.push_back("--" + replace_all(symbol.name, "_", "-") + " " +
                        to_string(setting_of(symbol, values_[slot])));
      }
    }
    SourceWriter out;
    out.wrapped("     wsmodel generate gemm ", flags, "", "");
    return "//" + replace_all(out.text().substr(2), "\n  ", "\n//");
  }

  [[nodiscard]] std::string wgmma() const {
    const auto operand = [&](const std::string& name) {
      return MmaOperand{replace_all(label("dtype_" + name), "fp16", "f16"), has(name + "_transposed")};
    };
    return print_wgmma(at("wide"), operand(has("swapped") ? "b" : "a"), operand(has("swapped") ? "a" : "b"));
  }

  [[nodiscard]] std::string device_functions() const {
    std::string text =
        device_file("multiply.cuh") + "\n" + device_file("epilogue.cuh") + "\n" + device_file("prefetch.cuh");
    for (const auto& [definition, file] : {std::pair{"copies", "copy.cuh"},
                                           {"in_cluster", "reduce_in_cluster.cuh"},
                                           {"in_workspace", "reduce_in_workspace.cuh"}}) {
      if (has(definition)) text += "\n" + device_file(file);
    }
    return text;
  }

  static std::string variant() {
    SourceWriter out;
    out.wrapped("constexpr Variant variant = {", variant_fields(), ",", "};");
    return out.text();
  }

  const Pipeline& pipeline_;
  const Values& values_;
};

}  // namespace

std::string source(const Pipeline& pipeline, const Values& values, const std::string& name) {
  check_function_name(name);
  return Source(pipeline, values).text(name);
}

}  // namespace wsmodel::gemm
