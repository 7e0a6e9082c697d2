#include "compiler/compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "base/text.h"
#include "codegen/names.h"
#include "codegen/printer.h"
#include "compiler/lower/lowering.h"
#include "compiler/lower/role_writer.h"
#include "compiler/passes/passes.h"
#include "model/pipeline/resources.h"

namespace wsmodel::compiler {
namespace {

void check_size(const Kernel& kernel) {
  // CUDA takes 4 KB of parameters, and a tensor map has 128 B.
  constexpr int most_maps = 24;
  int maps = 0;
  for_each_statement(kernel.body, [&](const Statement& statement) {
    if (statement.is_mappable != nullptr && ++maps > most_maps)
      kernel.program.refuse(statement.line,
                            fmt::format("a kernel has at most {} loads and stores of matrices", most_maps));
  });
}

}  // namespace

void CompiledProgram::lower(const Economies& economies, std::optional<Int> trips) {
  terms_.reset();
  kernel_ = run_passes(program_, economies);
  check_size(*kernel_);
  pipeline_ = kernel_->symbols;
  pipeline_.is_compiled = true;
  terms_ = std::make_unique<Terms>(*kernel_, pipeline_, trips);
  pipeline_.roles = {dma_role(*terms_), math_role(*terms_)};
  add_resource_rules(pipeline_);
}

CompiledProgram::CompiledProgram(const Program& program, std::optional<Int> trips)
    : program_(program), pipeline_(program.symbols), arguments_(declare_arguments(program)) {
  lower({}, trips);
  while (const std::optional<Economies> further = further_economies(*terms_)) lower(*further, trips);
  // Shared memory that only keeps other CTAs away would be taken from L1, which a kernel with no dot needs.
  for (Expr& definition : pipeline_.definitions) {
    if (definition.name() == "launch_smem_bytes" && !kernel_->has_large_dots)
      definition = Expr::named(definition.name(), *pipeline_.lookup("smem_bytes"));
  }
  add_rules(*terms_);
  if (!trips) pipeline_.sure_bytes = sure_bytes_of(*terms_);
}

CompiledProgram::~CompiledProgram() = default;

std::vector<std::string> CompiledProgram::guesses() const { return terms_->model->guesses(); }

Signature CompiledProgram::signature(const Values& values) const {
  return signature_of(*terms_, arguments_, values);
}

std::string CompiledProgram::device_code(const Values& values) const {
  return device_code_of(*terms_, values);
}

std::string CompiledProgram::partition(const Values& values) { return partition_of(*terms_, values); }

std::string CompiledProgram::dump_passes() const {
  std::string text;
  run_passes(program_, kernel_->economies, [&](const char* pass, const Kernel& kernel) {
    text += fmt::format("// After {}\n{}\n", pass, dump(kernel));
  });
  return text;
}

bool is_taken(const std::string& name, bool is_knob) {
  constexpr std::string_view of_pipeline =
      "size grid_x grid_y grid_z scheduler workspace programmatic_launch kernel flop loader math_warpgroups "
      "math_warps team_threads "
      "column_warpgroups "
      "schedule overlap cluster_m cluster_n ctas_per_sm team row_warpgroups run_length "
      "column_threads persistent order "
      "raster_group sms stages outer_stages dma_warps part_bytes staging_bytes store_buffers "
      "dma_registers "
      "math_registers slab piece "
      "band chunk lap threads smem_bytes launch_smem_bytes least_launch_registers int64_t size_t";
  constexpr std::string_view of_roles =
      "program_x program_y program_z partner is_spare member parts baton staging staged combine "
      "corner first at writer values is_wide is_full shared warp a b x";
  static const std::regex numbered(
      "(t|run|reader|trips?|wgmma)[0-9]+|.*_[0-9]+_(map|t|unpack|corners?|ring.*|slab|rows|offset|pieces|is_"
      "shared|"
      "sharers|"
      "of_partner)|.*__."
      "*|_[A-Z].*");
  if (is_reserved_in_cpp(name) || words_in(of_pipeline).contains(name) || Pipeline("any").find(name) ||
      std::regex_match(name, numbered))
    return true;
  // A knob is a constant beside the device library, all of whose names have a small letter.
  if (!is_knob || std::ranges::none_of(name, [](unsigned char c) { return std::islower(c) != 0; }))
    return false;
  static const std::set<std::string> of_library = [] {
    std::set<std::string> words;
    for (const std::string& path : embedded_paths()) {
      if (path.ends_with(".cuh") || path.ends_with(".h") || path.ends_with(".in"))
        words.merge(words_in(embedded_file(path)));
    }
    return words;
  }();
  return is_taken_in_roles(name) || is_declared_by_libraries(name) || words_in(of_roles).contains(name) ||
         of_library.contains(name);
}

}  // namespace wsmodel::compiler
