#include "kernels/source_file.h"

#include <fmt/format.h>

#include "base/text.h"
#include "codegen/printer.h"
#include "codegen/signature/print_signature.h"
#include "codegen/source_writer.h"
#include "codegen/specialize/specialize.h"
#include "kernels/family.h"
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
                                    {"mutex", "std::mutex"}}) {
    if (code.find(use) != std::string::npos) text += std::string("#include <") + header + ">\n";
  }
  return text;
}

/// The device code in a role's steps and locals.
std::set<std::string> code_in(const Role& role) {
  std::set<std::string> code;
  for (const Local& local : role.locals) code.insert(local.declaration);
  for_each_step(role.body, [&](const Step& step) {
    if (step.code) code.insert(*step.code);
    step.visit([&](const auto& kind) {
      if constexpr (requires { kind.call; }) code.insert(kind.call);
      if constexpr (requires { kind.locals; }) code.insert(kind.locals.begin(), kind.locals.end());
    });
  });
  return code;
}

/// A role that has any code but its family's has a file's own, which may be in any format.
void list_roles(const Pipeline& pipeline, const Pipeline& of_family, specialize::Functions& functions) {
  std::set<std::string> known;
  for (const Role& role : of_family.roles) known.merge(code_in(role));
  for (const Role& role : pipeline.roles) {
    functions.roles.insert("run_" + role.name);
    if (!std::ranges::includes(known, code_in(role))) functions.verbatim.insert("run_" + role.name);
  }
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
                      print_launch(signature, name)},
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
  specialize::Functions functions = {
      {name + "_kernel", "run", name + "_workspace_bytes", name + "_status_text"}};
  std::set<std::string> used;
  if (parts.is_folded) {
    list_roles(pipeline_, find_family(family_).pipeline, functions);
    used = specialize::cut_down(code, constants_of(pipeline_, values_), functions);
    if (functions.verbatim.empty()) specialize::trim_fields(code, "WorkItem");
    specialize::mark_unread_parameters(code, functions);
  } else {
    used = specialize::prune(code, functions.roots);
  }
  const std::string host = specialize::print(code.back().body);
  code.pop_back();
  const std::string device = specialize::print(code);
  const bool prints = device.find("printf(") != std::string::npos;
  // Printing wraps it, as the name may be long.
  const std::string entry = specialize::print(specialize::parse(fmt::format(
      "int {0}(const {0}_args* args, cudaStream_t stream) {{ return {0}_detail::host::run(args, stream); }}",
      name)));
  return filled("kernels/device/file.cu.in", {{"@NAME@", name},
                                              {"@SUMMARY@", parts.summary},
                                              {"@ARGUMENTS@", arguments},
                                              {"@INCLUDES@", includes_of(host)},
                                              {"@CONSTANTS@", print_constants(pipeline_, values_, used)},
                                              {"@ENTRY@", entry},
                                              {"@HOST@", host},
                                              {"@DEVICE@", device},
                                              {"@STDIO@", prints ? "#include <stdio.h>\n" : ""},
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
