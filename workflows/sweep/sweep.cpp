#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/shapes_file.h"
#include "model/machine/conditions.h"
#include "workflows/on_gpu.h"
#include "workflows/sweep/output.h"
#include "workflows/sweep/work.h"

namespace wsmodel {
namespace {

void check_plan(const SweepPlan& plan, bool measure, Engine engine) {
  if (measure && plan.names_machines)
    throw InputError("a sweep over machines cannot be measured, as the GPU is only one of them");
  if (measure && plan.most_rows > most_listed)
    throw InputError(fmt::format("a sweep that measures has at most {} rows; split it", most_listed));
  for (const SweepBlock& block : plan.blocks) {
    check_engine(*block.family, engine);
    if (measure) check_generatable(*block.family);
    for (const ConfigChoice& choice : block.choices) {
      if (choice.climb > 0 && !measure)
        throw InputError("the sweep has a climb, which goes by measured times and so needs --measure");
    }
  }
}

void check_outputs(const std::string& output, const std::string& html,
                   const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    check_output(output, input);
    if (!html.empty()) check_output(html, input);
  }
  if (!html.empty()) check_output(html, output);
}

/// All that the rows depend on.
std::string identity_of(const SweepPlan& plan, bool measure, const Options& options) {
  return digest(fmt::format("{} {} {} {} {} {} {}", version(), plan.digest, options.engine, options.l2,
                            options.regime, measure, options.repetitions));
}

/// A stream has no folder, so its journal is a temporary file that the processes of one command share.
std::string journal_path(const std::string& output, const std::string& title) {
  if (!is_stream(output)) return output + ".partial";
  return std::filesystem::temp_directory_path() /
         fmt::format("wsmodel-{}-{}.partial", getpgrp(), digest(title));
}

/// A CSV of shapes is a sweep of their first picks.
std::string text_of_sweep(const std::string& path) {
  if (!lower_case(path).ends_with(".csv")) return read_text_file(path);
  return fmt::format("problems: [{{kernel: {}, csv: {}}}]", yaml_string(kernel_of_shapes(path)),
                     yaml_string(std::filesystem::path(path).filename()));
}

}  // namespace

SweepSummary run_sweep(const SweepPlan& plan, const std::string& output, const SweepOptions& how,
                       const Options& options) {
  const Shard shard = how.shard.value_or(Shard{});
  const LineWriter writer(plan, parse_engine(options.engine), how.measure);
  const std::string title = shard_title(shard, identity_of(plan, how.measure, options));
  Journal journal(journal_path(output, title), title + "," + writer.header(), how.restart);
  if (journal.done() > 0) warn(options, "going on from the rows in " + journal.path());
  const std::vector<std::string> axes = axes_of(plan);
  const auto write = [&](const std::string& html) {
    ShardReader lines({journal.path()}, false);
    return write_results(lines, output, html, axes,
                         how.shard ? finished_title(title, journal.path(), axes) : "");
  };

  const SweepWork work = {plan, shard, writer, journal, options};
  if (!how.measure) {
    predict_sweep(work);
  } else {
    using HostClock = std::chrono::steady_clock;
    HostClock::time_point next_save;
    measure_sweep(work, [&] {
      // A shard's file appears only whole, so that no merge takes a part for it.
      const auto began = HostClock::now();
      if (how.shard || is_stream(output) || began < next_save) return;
      write("");
      // However long the file is, rewriting it takes a fiftieth of the time at most.
      next_save = began + 50 * (HostClock::now() - began);
    });
  }
  SweepSummary summary = write(how.html);
  journal.discard();
  return summary;
}

SweepSummary sweep_to_files(const std::string& sweep_path, const std::string& output, const SweepOptions& how,
                            const Options& options) {
  if (how.shard) parse_shard(fmt::format("{}/{}", how.shard->index, how.shard->count));
  if (how.shard && is_json_path(output))
    throw InputError("output", "a shard is a CSV, and `merge` writes JSON");
  const ContextKeeper keeper;
  const Machine machine = how.measure ? machine_for_this_gpu(options) : machine_for(options);
  SweepPlan plan = parse_sweep(text_of_sweep(sweep_path), sweep_path, machine, options);
  plan.inputs.push_back(options.machine);
  check_outputs(output, how.html, plan.inputs);
  check_plan(plan, how.measure, parse_engine(options.engine));
  if (how.measure) warn_before_measuring(machine, options);
  return run_sweep(plan, output, how, options);
}

SweepSummary sweep(const std::string& sweep_path, const std::string& csv_path, bool measure,
                   const Options& options) {
  return sweep_to_files(sweep_path, csv_path, {.measure = measure}, options);
}

SweepSummary merge_shards(const std::vector<std::string>& shard_paths, const std::string& output,
                          const std::string& html) {
  ShardReader lines(shard_paths, true);
  check_outputs(output, html, shard_paths);
  return write_results(lines, output, html, lines.axes());
}

}  // namespace wsmodel
