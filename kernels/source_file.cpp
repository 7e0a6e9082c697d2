#include "kernels/source_file.h"

#include "base/text.h"
#include "codegen/printer.h"
#include "codegen/signature/print_signature.h"
#include "codegen/source_writer.h"
#include "codegen/specialize/specialize.h"
#include "model/pipeline/binding.h"

namespace wsmodel {

namespace {

std::string filled(const char* form, const std::vector<std::pair<const char*, std::string>>& markers) {
  std::string text(embedded_file(form));
  for (const auto& [marker, part] : markers) text = replace_all(std::move(text), marker, part);
  return text;
}

std::string shared_text(const char* header) { return embedded_section(header, "generated text") + "\n"; }
std::string host_text(const char* header) { return embedded_section(header, "generated host text") + "\n"; }

std::string includes_of(const std::string& code) {
  std::string text;
  for (const auto& [header, use] : {std::pair{"algorithm", "std::min"},
                                    {"chrono", "std::chrono"},
                                    {"cmath", "std::sqrt"},
                                    {"cstring", "std::memcpy"},
                                    {"map", "std::map"},
                                    {"mutex", "std::mutex"},
                                    {"tuple", "std::tuple"}}) {
    if (code.find(use) != std::string::npos) text += std::string("#include <") + header + ">\n";
  }
  return text;
}

}  // namespace

SourceDraft SourceFile::draft(const std::string& name, const Signature& signature, const Parts& parts) const {
  check_function_name(name);
  const std::string whole = filled(
      "kernels/device/code.cu.in",
      {{"@SCHEDULER@", shared_text("model/schedule/scheduler.h")},
       {"@TYPES@",
        shared_text("codegen/device/tensor_map.h") + shared_text("codegen/device/tally.h") + parts.types},
       {"@PARAMS@", print_params(signature)},
       {"@COMMON@", std::string(embedded_file("codegen/device/rounding.cuh")) + parts.common},
       {"@LIBRARY@", std::string(embedded_file("codegen/device/hopper.cuh")) + "\n" + parts.device_functions},
       {"@HOST@", host_text("codegen/device/tensor_map.h") + host_text("codegen/device/tally.h") +
                      host_text("codegen/device/green_context.h") +
                      std::string(embedded_file("codegen/device/launch.cuh")) + "\n" + parts.host + "\n" +
                      print_launch(signature)},
       {"@NAME@", name},
       {"@KERNEL@", print_kernel(pipeline_, values_, name + "_kernel", parts.early_call)}});
  // The comment at the top of a file names the sizes, which the code does not depend on.
  std::string identity = std::to_string(specialize::revision) + signature.arguments.declarations() + whole;
  for (const auto& [constant, value] : constants_of(pipeline_, values_))
    identity += constant + "=" + std::to_string(value) + "\n";
  return {std::move(identity), [=, *this, arguments = signature.arguments.declarations()] {
            return finish(name, whole, parts, arguments);
          }};
}

std::string SourceFile::finish(const std::string& name, const std::string& whole, const Parts& parts,
                               const std::string& arguments) const {
  specialize::Block code = specialize::parse(whole);
  // A role's calls may be a file's own code, in any format.
  std::set<std::string> verbatim;
  for (const Role& role : pipeline_.roles) verbatim.insert("run_" + role.name);
  const std::set<std::string> roots = {name + "_kernel", "run", "needed_workspace", "status_text"};
  const std::set<std::string> used =
      parts.is_folded ? specialize::cut_down(code, constants_of(pipeline_, values_), verbatim, roots)
                      : specialize::prune(code, roots);
  const std::string text = specialize::print(code);
  return filled("kernels/device/file.cu.in", {{"@NAME@", name},
                                              {"@SUMMARY@", parts.summary},
                                              {"@ARGUMENTS@", arguments},
                                              {"@INCLUDES@", includes_of(text)},
                                              {"@CONSTANTS@", print_constants(pipeline_, values_, used)},
                                              {"@CODE@", text},
                                              {"@COMMAND@", command()}});
}

std::string SourceFile::parameter_types() const {
  return embedded_section("kernels/" + family_ + "/device/params.h", "generated text");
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
  out.wrapped("     wsmodel generate " + shell_word(pipeline_.name) + " ", flags, "", "");
  return "//" + replace_all(out.text().substr(2), "\n  ", "\n//");
}

}  // namespace wsmodel
