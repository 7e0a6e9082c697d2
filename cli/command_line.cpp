#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <set>

#include "cli/arguments.h"
#include "wsmodel/spelling.h"

namespace wsmodel::cli {
namespace {

/// By itself CLI11 would take 010 for eight, and nan for a number.
void read_numbers_as_files_do(CLI::Option& option) {
  const std::string type = option.get_type_name();
  const bool is_whole = type == "N" || type == "N,...";
  if (!is_whole && type != "US" && type != "SECONDS" && type != "PERCENT") return;
  option.transform([is_whole, key = option.get_lnames().at(0)](const std::string& text) {
    return is_whole ? std::to_string(whole_number_of(key, text)) : fmt::format("{}", number_of(key, text));
  });
}

class Grammar {
 public:
  /// The commands take the settings and knobs of `kernels` as flags.
  Grammar(Arguments& arguments, const std::vector<std::string>& kernels) : args_(arguments) {
    for (const std::string& kernel : kernels) {
      for (const SettingInfo& setting : describe(kernel)) settings_.push_back(setting);
    }
    app_.set_version_flag("--version", "wsmodel " + version());
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n"
        "  wsmodel solve gemm --m 4096 --n 4096 --k 4096\n"
        "  wsmodel predict --help\n\n"
        "Exit status: 0 done; 1 a check failed; 2 bad input or no legal config; 3 no GPU, CUDA library or "
        "disk.");
    add_predict();
    add_simulate();
    add_solve();
    add_cover();
    add_generate();
    add_export();
    add_validate();
    add_tune();
    add_cache();
    add_llm();
    add_calibrate();
    add_sweep();
    add_merge();
    add_score();
    for (CLI::App* sub : app_.get_subcommands({})) {
      for (CLI::Option* option : sub->get_options()) read_numbers_as_files_do(*option);
    }
  }

  /// Returns whether a command is to run.
  bool parse(int argc, const char* const* argv) {
    if (argc > 1 && argv[1][0] != '-' && std::find(names_.begin(), names_.end(), argv[1]) == names_.end()) {
      const std::optional<std::string> meant = likely_word(argv[1], names_);
      throw InputError(
          meant ? fmt::format("unknown command '{}'; did you mean {}?", argv[1], *meant)
                : fmt::format("unknown command '{}'; expected {}", argv[1], fmt::join(names_, ", ")));
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return false;
    } catch (const CLI::ExtrasError&) {
      const std::string word = app_.remaining(true).at(0);
      const std::optional<std::string> meant = flag_like(word);
      throw InputError(fmt::format("unexpected argument '{}'; {}", word,
                                   meant ? "did you mean --" + *meant + "?" : "see --help"));
    } catch (const CLI::ParseError& error) {
      throw InputError(error.what());
    }
    if (args_.command == nullptr)
      throw InputError(fmt::format("expected a command: {}; see --help", fmt::join(names_, ", ")));
    return true;
  }

 private:
  [[nodiscard]] std::optional<std::string> flag_like(const std::string& word) const {
    const std::size_t start = word.find_first_not_of('-');
    if (start == 0 || start == std::string::npos) return std::nullopt;
    std::vector<std::string> flags;
    for (const CLI::App* sub : app_.get_subcommands()) {
      for (const CLI::Option* option : sub->get_options())
        flags.insert(flags.end(), option->get_lnames().begin(), option->get_lnames().end());
    }
    return likely_word(word.substr(start, word.find('=') - start), flags);
  }

  CLI::App& bare_command(const char* name, const char* summary, void (*run)(const Arguments&),
                         const std::string& examples) {
    CLI::App& sub = *app_.add_subcommand(name, summary);
    names_.emplace_back(name);
    sub.footer("Examples:\n" + examples);
    sub.callback([this, run] { args_.command = run; });
    sub.add_flag("--json", args_.json, "print one JSON object");
    return sub;
  }

  CLI::App& command(const char* name, const char* summary, void (*run)(const Arguments&),
                    const std::string& examples) {
    CLI::App& sub = bare_command(name, summary, run, examples);
    sub.add_option("--machine", args_.options.machine,
                   fmt::format("{}, or a machine file (default: h100, or when measuring, the GPU's own)",
                               fmt::join(machines(), ", ")))
        ->type_name("NAME|FILE");
    sub.add_option("--l2", args_.options.l2, "state of L2 before the call: cold (default) or warm")
        ->type_name("STATE");
    sub.add_option("--regime", args_.options.regime,
                   "how calls follow each other: burst (default) or sustained")
        ->type_name("NAME");
    return sub;
  }

  void add_engine(CLI::App& sub) {
    sub.add_option("--engine", args_.options.engine, "sim (default), ode, analytic or paper")
        ->type_name("NAME");
  }
  void add_repetitions(CLI::App& sub) {
    sub.add_option("--repetitions", args_.options.repetitions, "timed runs of each kernel")->type_name("N");
  }
  CLI::Option* add_output(CLI::App& sub, const char* help) {
    return sub.add_option("-o,--output", args_.output, help)->type_name("FILE");
  }

  void add_problem(CLI::App& sub) {
    sub.add_option("problem", args_.subject,
                   fmt::format("{}, {}, or a YAML file with a problem, a pipeline or a program",
                               fmt::join(kernels(), ", "), fmt::join(shipped_kernels(), ", ")))
        ->type_name("")
        ->required();
    add_engine(sub);
    const char* knob_group = "Knobs (one that is given is pinned, and the rest are solved for)";
    for (const SettingInfo& setting : settings_) {
      if (sub.get_option_no_throw(flag_of(setting.name)) != nullptr) continue;
      Settings* into = setting.is_knob ? &args_.knobs : &args_.sizes;
      const auto store = [into, key = setting.name](const std::string& text) { (*into)[key] = text; };
      CLI::Option* option = sub.add_option_function<std::string>(flag_of(setting.name), store, setting.help)
                                ->type_name("VALUE")
                                ->group(setting.is_knob ? knob_group : "Problem");
      if (setting.is_switch) option->expected(0, 1)->default_str("yes");
    }
    sub.add_option("--cutlass", args_.cutlass,
                   "the types, layouts and knobs that a CUTLASS sm90 kernel's name stands for")
        ->type_name("NAME")
        ->group(knob_group);
    sub.add_option("--config", args_.config_file, "pin the config that --json printed")
        ->type_name("FILE")
        ->group(knob_group);
  }

  void add_predict() {
    CLI::App& sub = command(
        "predict", "Time, where it goes, and what to change", run_predict,
        "  wsmodel predict gemm --m 4096 --n 4096 --k 4096\n"
        "  wsmodel predict gemm --m 16 --n 6144 --k 4096 --tile 64x48x128 --stages 4 --measured-us 19\n"
        "  wsmodel predict configs/pipelines/dequantize.yaml --m 32");
    add_problem(sub);
    sub.add_option("--changes", args_.explanation.changes, "the most changes to list (default 3)")
        ->type_name("N");
    sub.add_option("--measured-us", args_.explanation.measured_us,
                   "a time of your own, to hold against the prediction")
        ->type_name("US");
  }

  void add_simulate() {
    CLI::App& sub =
        command("simulate", "Timeline, waits by cause, and the protocol check", run_simulate,
                "  wsmodel simulate gemm --m 2048 --n 2048 --k 2048 --tile 128x128x64 --stages 3\n"
                "  wsmodel simulate configs/pipelines/two_dma_warps.yaml --html report.html");
    add_problem(sub);
    sub.add_option("--trace", args_.trace, "write the timeline for Perfetto")->type_name("FILE");
    sub.add_option("--html", args_.html,
                   "write a page with the timeline, buffers, clock, roofline and alternatives")
        ->type_name("FILE");
  }

  void add_search(CLI::App& sub) {
    sub.add_option("--require", args_.search.requirements,
                   "a condition such as 'smem_bytes <= 100000'; may be repeated")
        ->allow_extra_args(false)
        ->type_name("CONDITION");
    sub.add_option("--method", args_.search.method, "smt (default) or enumerate")->type_name("NAME");
    sub.add_option("--timeout-s", args_.search.timeout_s, "limit on Z3's search (default 60)")
        ->type_name("SECONDS");
    sub.add_option("--emit-smt2", args_.search.smt2_path, "write Z3's query")->type_name("FILE");
  }

  void add_solve() {
    CLI::App& sub = command(
        "solve", "The best tile, schedule, warp counts, depth, cluster and split", run_solve,
        "  wsmodel solve gemm --m 4096 --n 4096 --k 4096\n"
        "  wsmodel solve attention --batch 4 --heads 32 --seq 4096 --head-dim 128 --causal\n"
        "  wsmodel solve gemm --m 16 --n 28672 --k 4096 --dtype e4m3 --epilogue swiglu\n"
        "  wsmodel solve gemm --m 777 --n 5120 --k 1280 --require 'stages <= 3 or tile_n >= 192' --json\n"
        "  wsmodel solve gemm --m 2048 --n 2048 --k 2048 --minimize smem_bytes --budget-percent 10");
    add_problem(sub);
    add_search(sub);
    sub.add_option("--top", args_.search.top, "candidates to list (default 5)")->type_name("N");
    sub.add_option("--minimize", args_.search.minimize, "time (default), math_wait or smem_bytes")
        ->type_name("WHAT");
    sub.add_option("--budget-us", args_.search.budget_us, "the most time that a config may take")
        ->type_name("US");
    sub.add_option("--budget-percent", args_.search.budget_percent,
                   "the same beyond the fastest config's (default 5, for math_wait and smem_bytes)")
        ->type_name("PERCENT");
    sub.add_flag("--pareto", args_.search.pareto, "list the front of time against shared memory");
  }

  void add_cover() {
    CLI::App& sub = command("cover", "The few kernels that serve a weighted list of shapes best", run_cover,
                            "  wsmodel cover gemm --shapes configs/shapes/llama3_8b.csv --kernels 4");
    add_problem(sub);
    add_search(sub);
    sub.get_option("--timeout-s")
        ->description("limit on the proof (default 5, and 1 more for each 100 shapes)")
        ->each([this](const std::string& /*text*/) { args_.has_timeout = true; });
    sub.add_option("--shapes", args_.shapes_file,
                   "a column for each setting that varies, and optionally weight")
        ->type_name("CSV")
        ->required();
    sub.add_option("--kernels", args_.kernel_count, "the most kernels to take")->type_name("N")->required();
  }

  void add_export() {
    CLI::App& sub =
        command("export", "Write a built-in kernel as a pipeline file, to edit", run_export,
                "  wsmodel export gemm --m 4096 --n 4096 --k 512 --schedule pingpong -o mine.yaml\n"
                "  wsmodel simulate mine.yaml");
    add_problem(sub);
    add_output(sub, "the YAML file (default: standard output)");
  }

  void add_generate() {
    CLI::App& sub = command("generate", "Write the kernel as one CUDA file", run_generate,
                            "  wsmodel generate gemm --m 4096 --n 4096 --k 4096 -o linear.cu --name linear\n"
                            "  nvcc -O3 -gencode=arch=compute_90a,code=sm_90a -c linear.cu");
    add_problem(sub);
    add_output(sub, "the .cu file (default: standard output)");
    sub.add_option("--name", args_.name,
                   "of the C launch function (default wsmodel_gemm, wsmodel_attention or wsmodel_pipeline)")
        ->type_name("NAME");
  }

  void add_validate() {
    CLI::App& sub =
        command("validate", "On the GPU: check the kernel, and time it beside cuBLAS or cuDNN", run_validate,
                "  wsmodel validate gemm --m 4096 --n 4096 --k 4096 --dtype fp16\n"
                "  wsmodel validate gemm --m 2048 --n 2048 --k 2048 --trace trace.json");
    add_problem(sub);
    add_repetitions(sub);
    sub.add_option("--trace", args_.trace,
                   "compare each step's measured and simulated time, and write both timelines for Perfetto")
        ->type_name("FILE");
  }

  void add_tune() {
    CLI::App& sub = command("tune", "On the GPU: time the short list, and have launches use the winner",
                            run_tune, "  wsmodel tune gemm --m 256 --n 6144 --k 4096");
    add_problem(sub);
    add_repetitions(sub);
    sub.add_option("--top", args_.tuned_count, "configs to time (default 8)")->type_name("N");
  }

  void add_cache() {
    CLI::App& sub =
        bare_command("cache", "List or clear the compiled kernels and the winners of tune", run_cache,
                     "  wsmodel cache list\n  WSMODEL_CACHE_DIR=/scratch/kernels wsmodel cache clear");
    sub.add_option("action", args_.subject, "list (default) or clear")->type_name("");
    sub.add_flag("--tuning", args_.clears_tuning, "with clear: also remove the winners of tune");
  }

  void add_llm() {
    CLI::App& sub =
        command("llm", "A language model's time and memory, and the few kernels that serve it", run_llm,
                "  wsmodel llm config.json --prefill 512,4096 --decode 1,16 --context 8192 --tp 2\n"
                "  wsmodel llm config.json --prefill 8192 --decode 64 -o kernels");
    sub.preparse_callback([this](std::size_t /*left*/) { args_.options.regime = "sustained"; });
    sub.get_option("--regime")->description("how calls follow each other: sustained (default) or burst");
    sub.add_option("config", args_.subject, "a Hugging Face config.json, or its folder")
        ->type_name("")
        ->required();
    const auto add_counts = [&](const char* flag, std::vector<std::int64_t>& counts, const char* help) {
      sub.add_option(flag, counts, help)->delimiter(',')->allow_extra_args(false)->type_name("N,...");
    };
    add_counts("--prefill", args_.llm.prefill, "tokens in a prompt (default 2048, unless --decode is given)");
    add_counts("--decode", args_.llm.decode,
               "sequences decoded together (default 1, unless --prefill is given)");
    sub.add_option("--context", args_.llm.context,
                   "keys of each decoded sequence, and those before a prefill")
        ->type_name("N");
    sub.add_option("--tp", args_.llm.tp, "tensor-parallel GPUs (default 1)")->type_name("N");
    sub.add_option("--ep", args_.llm.ep, "expert-parallel GPUs: a divisor of --tp, or a multiple (default 1)")
        ->type_name("N");
    sub.add_option("--dtype", args_.llm.dtype, "bf16 or fp16 (default: the file's)")->type_name("TYPE");
    sub.add_option("--skew", args_.llm.skew,
                   "of the experts' load, in percent: 0 (default) is even, 100 Zipf's")
        ->type_name("N");
    add_engine(sub);
    CLI::Option* output =
        add_output(sub, "write kernels for up to that many tokens, a dispatch function and a CMake file")
            ->type_name("FOLDER");
    sub.add_option("--kernels", args_.kernel_count,
                   "the most kernels to write (default 6, or 3 more than its kinds of layer)")
        ->type_name("N")
        ->needs(output);
    sub.add_option("--name", args_.name, "the prefix of their functions and files (default llm)")
        ->type_name("NAME")
        ->needs(output);
  }

  void add_calibrate() {
    CLI::App& sub = command("calibrate", "Measure the GPU, and fit a machine file", run_calibrate,
                            "  wsmodel calibrate -o mine.yaml\n"
                            "  wsmodel calibrate -o mine.yaml --from mine.yaml.csv     (needs no GPU)");
    add_output(sub, "the machine file")->required();
    sub.add_option_function<std::vector<std::string>>(
           "--from",
           [this](const std::vector<std::string>& paths) {
             args_.calibration.from = paths.front();
             args_.calibration.also_from.assign(paths.begin() + 1, paths.end());
           },
           "fit to saved measurements of one GPU")
        ->type_name("CSV");
    sub.add_option("--intervals-from", args_.calibration.intervals_from,
                   "take the intervals from these, and fit to all of the others")
        ->type_name("CSV");
    sub.add_flag("--keep-rates", args_.calibration.keep_rates,
                 "with --from: fit nothing, and renew the intervals");
    sub.add_option("--measurements", args_.calibration.measurements, "where to save them (default: FILE.csv)")
        ->type_name("CSV");
    sub.add_option("--name", args_.calibration.name, "of the machine (default: the file's stem)")
        ->type_name("NAME");
    add_repetitions(sub);
  }

  void add_sweep() {
    CLI::App& sub =
        command("sweep", "Predict, and perhaps measure, many problems and configs", run_sweep,
                "  wsmodel sweep configs/sweeps/gemm.yaml -o gemm.csv --measure\n"
                "  wsmodel sweep configs/sweeps/bandwidth.yaml -o rows.json --html plots.html\n\n"
                "A sweep file:\n"
                "  problems:\n"
                "    - {kernel: gemm, m: {from: 1, to: 4096, times: 2}, n: [4096, 6144], k: 4096}\n"
                "    - {kernel: gemm, csv: shapes.csv}\n"
                "  configs: {best: 5, random: 20, seed: 1}\n"
                "  machine: {sms: {from: 100, to: 140, step: 20}}\n\n"
                "In configs, `climb: N` measures N more by a hill-climb that ignores the model.\n"
                "The file or a problem may set l2, regime and `baseline: no`.\n"
                "After an interruption, the same command goes on where it stopped.");
    sub.add_option("file", args_.subject, "the sweep file, or a CSV of shapes")->type_name("")->required();
    add_results(sub);
    sub.add_flag("--measure", args_.sweep.measure, "also check and time each row on the GPU");
    sub.add_option_function<std::string>(
           "--shard", [this](const std::string& text) { args_.sweep.shard = parse_shard(text); },
           "do part I (from 0) of N, or with slurm, this array task's; see merge")
        ->type_name("I/N|slurm");
    sub.add_flag("--restart", args_.sweep.restart, "drop the rows that an interrupted sweep left");
    add_engine(sub);
    add_repetitions(sub);
  }

  void add_results(CLI::App& sub) {
    add_output(sub, "the rows, as CSV, or as JSON if it ends in .json")->required();
    sub.add_option("--html", args_.html, "write a page of plots")->type_name("FILE");
  }

  void add_merge() {
    CLI::App& sub = bare_command("merge", "Join a sweep's shards into what a single run writes", run_merge,
                                 "  wsmodel merge shard-*.csv -o all.csv");
    sub.add_option("files", args_.files, "one from each `sweep --shard`")->type_name("")->required();
    add_results(sub);
  }

  void add_score() {
    CLI::App& sub = command("score", "Each engine's error on saved measurements", run_score,
                            "  wsmodel score gemm.csv --machine mine.yaml\n"
                            "  wsmodel score gemm.csv fp8.csv -o rows.csv");
    sub.add_option("files", args_.files, "CSVs from sweep --measure or the CUTLASS profiler, all of one GPU")
        ->type_name("")
        ->required();
    add_output(sub, "a CSV of the scored rows, with each engine's prediction");
  }

  Arguments& args_;
  CLI::App app_{"Predicts, solves for, generates and validates warp-specialized kernels for the H100.",
                "wsmodel"};
  std::vector<std::string> names_;
  std::vector<SettingInfo> settings_;
};

/// A pipeline file has flags of its own, so it must be found before the flags are parsed.
std::vector<std::string> kernels_in_question(int argc, const char* const* argv) {
  const std::set<std::string> with_a_problem = {"predict",  "simulate", "solve",    "cover",
                                                "generate", "export",   "validate", "tune"};
  const std::set<std::string> without_a_value = {"--json", "--pareto", "--help", "-h", "--"};
  for (int i = 2; i < argc && with_a_problem.contains(argv[1]); ++i) {
    const std::string word = argv[i];
    if (!word.starts_with('-')) return {problem_named(word).kernel};
    const bool has_its_value = word.starts_with("--") ? word.find('=') != std::string::npos : word.size() > 2;
    if (!has_its_value && !without_a_value.contains(word)) ++i;
  }
  return kernels();
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  if (!Grammar(arguments, kernels_in_question(argc, argv)).parse(argc, argv)) return std::nullopt;
  return arguments;
}

}  // namespace wsmodel::cli
