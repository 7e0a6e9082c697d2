// The commands that pick one config, and then predict it, print it as CUDA or print it as a pipeline.

#include "codegen/names.h"
#include "formats/edited_source.h"
#include "formats/families.h"
#include "formats/pipeline_file/pipeline_file.h"
#include "workflows/clean_pick.h"
#include "wsmodel/pipelines.h"

namespace wsmodel {

Prediction predict(const Problem& problem, const Config& pins, const Options& options) {
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  return request.describe(request.pick(options, Legality::Hardware), parse_engine(options.engine));
}

GeneratedKernel generate(const Problem& problem, const Config& pins, const std::string& name,
                         const Options& options) {
  check_function_name(name);
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  const Family& family = request.family();
  const Ranked best = pick_to_generate(request, options);
  // No kernel is printed that the protocol checker has not passed. The search has seen to a pipeline file's.
  if (family.base == nullptr) require_sound(family, best.values);
  std::string source = family.source(family.pipeline, best.values, name);
  if (family.base != nullptr) check_edited_source(family, source, options);
  return {request.describe(best, parse_engine(options.engine)), std::move(source)};
}

ExportedPipeline export_pipeline(const Problem& problem, const Config& pins, const Options& options) {
  const Machine machine = machine_for(options);
  const Request request(problem, pins, machine);
  const Family& family = request.family();
  if (family.is_program() && !(problem.settings.empty() && pins.empty()))
    throw InputError(
        "a program's file holds the sizes that it was captured with and every knob's values, so `export` "
        "takes no others");
  if (family.is_from_file() && !family.is_program()) {
    throw InputError(
        problem.kernel + " is a pipeline file already" +
        (builtin_files().contains(problem.kernel) ? ": " + builtin_files().at(problem.kernel) : ""));
  }
  const Ranked best = request.pick(options, Legality::Hardware);
  return {request.describe(best, parse_engine(options.engine)),
          family.is_program() ? family.program_text : pipeline_file::write(family, best.values)};
}

}  // namespace wsmodel
