#include "kernels/program/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "codegen/source_writer.h"

namespace wsmodel::program {
namespace {

std::string summary_of(const compiler::Program& program) {
  std::map<int, std::vector<std::string>> by_storage;
  for (const compiler::Argument& argument : program.arguments) {
    if (argument.is_pointer) by_storage[argument.storage].push_back(argument.name);
  }
  std::string text = fmt::format(
      "the tile program in {}, for Hopper.\n//\n"
      "// It runs grid_x * grid_y * grid_z programs. A tensor that it writes must not overlap another",
      shell_word(program.symbols.file));
  for (const auto& [storage, names] : by_storage) {
    if (names.size() > 1) text += fmt::format(",\n// but for {}", fmt::join(names, " with "));
  }
  return text + ".\n";
}

}  // namespace

Family family_of(const compiler::Program& program) {
  const auto compiled = std::make_shared<const compiler::CompiledProgram>(program);
  Family family = {compiled->pipeline(), DemandModel(compiled->pipeline())};
  family.program = &compiled->program();
  family.guesses = compiled->guesses();
  family.arguments = [compiled]() -> const ArgumentStruct& { return compiled->arguments(); };
  family.signature = [compiled](const Pipeline& /*pipeline*/, const Values& values) {
    return compiled->signature(values);
  };
  family.workload = [compiled](const Pipeline& /*pipeline*/, const Values& values) {
    return workload(*compiled, values);
  };
  family.with_trips = [compiled](Int trips) {
    return compiler::CompiledProgram(compiled->program(), trips).pipeline();
  };
  family.draft = [compiled](const Pipeline& pipeline, const Values& values, const std::string& name) {
    const SourceFile::Parts parts = {
        .summary = summary_of(compiled->program()),
        .types = embedded_section("model/schedule/unequal_tiles.h", "generated text") + "\n" +
                 embedded_section("compiler/device/folded_tiles.h", "generated text"),
        .common = "",
        .device_functions = compiled->device_code(values),
        .early_call = "",
        .is_folded = false};
    return SourceFile("program", pipeline, values).draft(name, compiled->signature(values), parts);
  };
  return family;
}

}  // namespace wsmodel::program
