#include "kernels/source_file.h"

#include "base/text.h"
#include "codegen/printer.h"
#include "codegen/source_writer.h"
#include "kernels/launching.h"
#include "model/pipeline/binding.h"

namespace wsmodel {

std::string SourceFile::text(const std::string& name, const Parts& parts) const {
  check_function_name(name);
  const std::string folder = "kernels/" + family_ + "/device/";
  SourceWriter variant;
  variant.wrapped("constexpr Variant variant = {", variant_fields(folder + "params.h"), ",", "};");
  const std::vector<std::pair<const char*, std::string>> markers = {
      {"@SUMMARY@", parts.summary},
      {"@COMMAND@", command()},
      {"@ARGUMENTS@", embedded_section("include/wsmodel/" + family_ + "_arguments.h", "fields")},
      {"@CONSTANTS@", print_constants(pipeline_, values_)},
      {"@SCHEDULER@", embedded_section("model/schedule/scheduler.h", "generated text") + parts.scheduler},
      {"@TENSOR_MAP@", embedded_section("codegen/device/tensor_map.h", "generated text")},
      {"@TENSOR_MAP_HOST@", embedded_section("codegen/device/tensor_map.h", "generated host text")},
      {"@TALLY@", embedded_section("codegen/device/tally.h", "generated text")},
      {"@TALLY_HOST@", embedded_section("codegen/device/tally.h", "generated host text")},
      {"@GREEN_CONTEXT@", embedded_section("codegen/device/green_context.h", "generated host text")},
      {"@PARAMS@", embedded_section(folder + "params.h", "generated text")},
      {"@PARAMS_HOST@", parts.host + embedded_section(folder + "params.h", "generated host text")},
      {"@CHECKS@", embedded_section(folder + "checks.h", "generated host text")},
      {"@COMMON@", std::string(embedded_file("codegen/device/rounding.cuh")) + parts.common},
      {"@HOPPER@", std::string(embedded_file("codegen/device/hopper.cuh"))},
      {"@FUNCTIONS@", parts.device_functions},
      {"@KERNEL@", print_kernel(pipeline_, values_, name + "_kernel", parts.early_call)},
      {"@LAUNCH@", std::string(embedded_file("codegen/device/launch.cuh"))},
      {"@VARIANT@", variant.text()},
      {"@CALL@", device_file("call.cuh")},
      {"@NAME@", name},
  };
  std::string text(embedded_file("kernels/device/file.cu.in"));
  for (const auto& [marker, part] : markers) text = replace_all(std::move(text), marker, part);
  return text;
}

std::string SourceFile::device_file(const std::string& name) const {
  return "\n" + std::string(embedded_file("kernels/" + family_ + "/device/" + name));
}

std::string SourceFile::label(const std::string& name) const {
  return pipeline_.symbols[*pipeline_.find(name)].labels.at(at(name));
}

/// The command that prints this kernel again, as a comment.
std::string SourceFile::command() const {
  std::vector<std::string> flags;
  for (const SymbolKind kind : {SymbolKind::Size, SymbolKind::Knob}) {
    for (const int slot : pipeline_.slots_of(kind)) {
      const Symbol& symbol = pipeline_.symbols[slot];
      if (symbol.is_fixed || (symbol.fallback && goes_without_saying(symbol, values_[slot], values_)))
        continue;
      flags.push_back("--" + replace_all(symbol.name, "_", "-") + " " +
                      to_string(setting_of(symbol, values_[slot])));
    }
  }
  SourceWriter out;
  out.wrapped("     wsmodel generate " + shell_word(pipeline_.file.empty() ? family_ : pipeline_.file) + " ",
              flags, "", "");
  return "//" + replace_all(out.text().substr(2), "\n  ", "\n//");
}

}  // namespace wsmodel
