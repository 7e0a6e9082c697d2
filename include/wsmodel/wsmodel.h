#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "wsmodel/error.h"
#include "wsmodel/settings.h"

// The headers in this folder are wsmodel's only stable C++ interface. Later releases add fields at the ends
// of these structs. Every function throws the errors of error.h.

namespace wsmodel {

std::string version();

struct Options {
  /// A built-in machine's name, or a machine file. Empty means h100, or when measuring, the GPU's own.
  std::string machine{};
  /// paper, analytic, ode or sim.
  std::string engine = "sim";
  /// cold, or warm if L2 holds what the same call left there.
  std::string l2 = "cold";
  /// burst, or sustained if calls follow each other without rest.
  std::string regime = "burst";
  /// Timed runs of each kernel; 0 means the command's default.
  int repetitions = 0;
  std::function<void(const std::string& task, std::size_t done, std::size_t total)> on_progress{};
  std::function<void(const std::string& message)> on_warning{};
};

// ---- Without a GPU ----

struct Prediction {
  /// With every default filled in.
  Problem problem;
  Config config;
  std::string machine;
  std::string engine;
  double predicted_us = 0;
  double tflops = 0;
  /// What most of the time goes to, as a word and as a phrase.
  std::string bound;
  std::string bound_meaning;
  /// 0 from the paper engine, which has no clock.
  double clock_mhz = 0;
  std::int64_t smem_bytes = 0;
  std::int64_t threads = 0;
  std::int64_t ctas = 0;
  /// Tiles over resident CTAs.
  double waves = 0;
  /// The share of the tiles' work that lies inside the matrices; the rest is lanes idle at ragged edges.
  double lane_utilization = 0;
  /// Why `generate` would refuse this config, if it would.
  std::vector<std::string> generator_limits;
  /// The settings and knobs whose values go without saying.
  std::vector<std::string> usual_settings;
  /// As in `Options`.
  std::string l2 = "cold";
  std::string regime = "burst";
  /// Nine in ten measured times lie between these. Absent if the machine has no residuals.
  std::optional<double> low_us{};
  std::optional<double> high_us{};
  /// Each way in which the request goes beyond what the machine was calibrated on, as a short sentence.
  std::vector<std::string> outside_calibration{};
  /// The mean SM's time in launch, fill, steady, epilogue and idle, which sum to `predicted_us`. Empty from
  /// the paper engine.
  std::vector<std::pair<std::string, double>> breakdown_us{};
  /// No kernel for this problem is faster, and what sets that: tensor, dram, alu or launch.
  double floor_us = 0;
  std::string floor_bound{};
  /// By the closed form: for how long the busiest SM's compute units wait for operands.
  double math_wait_us = 0;
  /// Of the ALU and SFU lanes that warps issue for, those that no divergent branch has switched off.
  double active_lane_share = 1;
  /// The bytes of the inputs and the outputs, each counted once, over the time.
  double gb_per_s = 0;
};

/// Open knobs are solved for. Only the hardware's limits are enforced.
Prediction predict(const Problem& problem, const Config& pins = {}, const Options& options = {});

struct SolveOptions {
  std::size_t top = 5;
  /// smt or enumerate.
  std::string method = "smt";
  double timeout_s = 60;
  /// Conditions over settings, knobs and derived values, such as "stages <= 3 or tile_n >= 192".
  std::vector<std::string> requirements{};
  /// time, math_wait or smem_bytes.
  std::string minimize = "time";
  /// The most time that a config may take, or the most beyond the fastest config's. Without either, math_wait
  /// and smem_bytes are minimized within 5%.
  std::optional<double> budget_us{};
  std::optional<double> budget_percent{};
  /// Lists every config that is faster than all with no more shared memory, whatever `top` is.
  bool pareto = false;
  /// Where to write Z3's query, if anywhere.
  std::string smt2_path{};
};

struct Solution {
  /// Best first, and never empty. A front begins with its fastest.
  std::vector<Prediction> candidates;
  /// The least closed-form time, or wait, and whether it was proved so before time ran out.
  double objective_us = 0;
  bool optimal = false;
  std::size_t configs_scored = 0;
  /// time, math_wait, smem_bytes or pareto.
  std::string minimized = "time";
  std::optional<double> budget_us{};
};

Solution solve(const Problem& problem, const Config& pins = {}, const SolveOptions& search = {},
               const Options& options = {});

struct RoleTime {
  std::string role;
  std::int64_t copies = 0;
  /// The share of the role's time in each state, largest first.
  std::vector<std::pair<std::string, double>> states;
  /// For a program: the same by `file:line` of its source, in the first CTA.
  std::vector<std::pair<std::string, double>> lines{};
};

/// A stretch of one role's time in the first CTA, from the kernel's entry.
struct TimelineSpan {
  std::string role;
  int copy = 0;
  std::string state;
  double begin_us = 0;
  double end_us = 0;
  /// For a program: `file:line` of its source.
  std::string line{};
};

struct Simulation {
  Prediction prediction;
  std::vector<RoleTime> roles;
  std::vector<TimelineSpan> timeline;
  /// The share of all main-loop steps that ran, as a sample from which the time was extrapolated.
  double simulated_share = 1;
  /// Otherwise the protocol was checked with the longest loops shortened.
  bool is_checked_whole = true;
};

/// A role's state as a phrase.
std::string state_meaning(const std::string& state);

/// Throws `CheckFailed` on a deadlock or a race.
Simulation simulate(const Problem& problem, const Config& pins = {}, const Options& options = {});

struct GeneratedKernel {
  Prediction prediction;
  /// A self-contained .cu file that exports the C function `name`.
  std::string source;
};

GeneratedKernel generate(const Problem& problem, const Config& pins = {},
                         const std::string& name = "wsmodel_gemm", const Options& options = {});

// ---- On a GPU ----

struct Validation {
  Prediction prediction;
  bool correct = false;
  /// What is wrong, if anything is.
  std::string fault;
  /// The largest error, as a share of its element's tolerance.
  double worst_error = 0;
  /// Only a correct kernel is timed. `spread` is the interquartile range over the median.
  std::optional<double> measured_us;
  std::optional<double> spread;
  std::optional<double> sm_mhz;
  std::optional<std::string> baseline;
  std::optional<double> baseline_us;
  std::string gpu;
  std::string driver;
  /// cupti, or cuda_events where CUPTI fails.
  std::string timer;
};

Validation validate(const Problem& problem, const Config& pins = {}, const Options& options = {});

/// From one of a role's stamps to its next, which names the step. Times count from the kernel's entry.
struct TraceSpan {
  std::string step;
  double begin_us = 0;
  double end_us = 0;
  double cycles = 0;
};

/// One copy of a role in the first CTA.
struct TraceTrack {
  std::string role;
  int copy = 0;
  std::vector<TraceSpan> measured;
  std::vector<TraceSpan> simulated;
};

/// The spans of one step, over all copies of its role in the first CTA.
struct StepComparison {
  std::string role;
  std::string step;
  std::size_t measured_count = 0;
  std::size_t simulated_count = 0;
  /// Means, absent where the count is 0.
  std::optional<double> measured_cycles{};
  std::optional<double> simulated_cycles{};
  /// Measured less simulated time, in total for one copy. Where both have the step, at the measured count.
  double difference_us = 0;
};

struct TimeSpread {
  double first_us = 0;
  double median_us = 0;
  double last_us = 0;
};

/// When the CTAs get past their prologue, and when their last role exits.
struct CtaTimes {
  std::size_t count = 0;
  std::optional<TimeSpread> start{};
  /// Over the CTAs that had room for all their stamps.
  std::optional<TimeSpread> end{};
};

/// One call of a kernel that stamps its steps, beside the simulation of the same.
struct Trace {
  /// The stamps slow the kernel, so this exceeds the plain kernel's `measured_us`.
  double instrumented_us = 0;
  /// As in `Simulation`.
  double simulated_share = 1;
  std::vector<TraceTrack> tracks;
  std::vector<StepComparison> steps;
  CtaTimes measured_ctas;
  CtaTimes simulated_ctas;
  /// Each way in which the two sides do not cover the same work, as a short sentence.
  std::vector<std::string> notes;
};

struct TracedValidation {
  /// Of the plain kernel.
  Validation validation;
  /// Absent unless the plain and the instrumented kernel are both correct.
  std::optional<Trace> trace;
  /// What is wrong with the instrumented kernel, if anything is.
  std::string trace_fault;
};

/// Validates, and then traces an instrumented build of the same kernel. Unless `trace_path` is empty, writes
/// the trace's tracks there as Chrome trace JSON.
TracedValidation validate_traced(const Problem& problem, const Config& pins = {},
                                 const std::string& trace_path = {}, const Options& options = {});

// ---- Sweeps and calibration ----

/// How far one engine is from measured times, each as a share of the measured time.
struct Accuracy {
  std::string engine;
  std::size_t measurements = 0;
  double mean_error = 0;
  double median_error = 0;
  double p95_error = 0;
  double worst_error = 0;
  /// The mean over the rows that the solver ranked, if there are any.
  std::optional<double> ranked_mean_error;
  /// Over the rows within 1.5 times their problem's least measured time.
  std::size_t near_best_measurements = 0;
  double near_best_mean_error = 0;
  double near_best_p95_error = 0;
  double near_best_worst_error = 0;
  /// The share of measured times inside their 90% interval, if the machine has residuals.
  std::optional<double> interval_coverage{};
};

/// The speed of the solver's picks as a share of the best measured, over the problems that have a climb.
struct PickQuality {
  std::size_t problems = 0;
  /// Geometric means, and the least of any problem.
  double first_pick = 0;
  double first_pick_worst = 0;
  double top_five = 0;
  double top_five_worst = 0;
};

struct SweepSummary {
  std::size_t problems = 0;
  std::size_t rows = 0;
  /// Rows without a legal config, or that the GPU has no room for.
  std::size_t refused = 0;
  /// Rows whose kernel failed to compile or gave a wrong result.
  std::size_t failed = 0;
  std::optional<Accuracy> accuracy;
  /// Geometric mean, over the first picks, of the baseline's time over the kernel's.
  std::optional<double> speedup;
  /// The same over each problem's fastest config, timed again, if some problem had several.
  std::optional<double> best_speedup;
  std::optional<PickQuality> picks{};
};

/// Runs a sweep file, and writes its CSV. When measuring, the CSV is rewritten as problems finish. sweeps.h
/// has more.
SweepSummary sweep(const std::string& sweep_path, const std::string& csv_path, bool measure,
                   const Options& options = {});

/// Every engine's error on the measurements in a sweep's CSV, or in the CUTLASS profiler's.
std::vector<Accuracy> score(const std::string& csv_path, const Options& options = {});

struct Score {
  std::vector<Accuracy> accuracy;
  std::optional<PickQuality> picks{};
};

/// The same over several CSVs of one GPU. Unless `rows_path` is empty, writes there each scored row with
/// every engine's prediction.
Score score_files(const std::vector<std::string>& csv_paths, const std::string& rows_path = {},
                  const Options& options = {});

struct CalibrateOptions {
  /// A sweep's CSV to fit to, with no GPU. If empty, the built-in calibration sweep is measured.
  std::string from{};
  /// Where new measurements go. If empty, beside the machine file, with `.csv` added.
  std::string measurements{};
  /// If empty, the machine file's stem.
  std::string name{};
  /// More CSVs of the same GPU, beside `from`.
  std::vector<std::string> also_from{};
  /// Fits nothing, and takes only the intervals from the measurements, which the machine must not have seen.
  bool keep_rates = false;
  /// Other CSVs of the GPU, which give the intervals. All of `from` is then fitted.
  std::vector<std::string> intervals_from{};
};

struct Calibration {
  std::string machine;
  std::string measurements_path;
  /// On `intervals_from`, or else on all the measurements, of which three quarters were fitted.
  std::vector<Accuracy> accuracy;
};

/// Fits the rates of `options.machine`, and writes a machine file.
Calibration calibrate(const std::string& machine_path, const CalibrateOptions& how = {},
                      const Options& options = {});

// ---- Names and files ----

struct SettingInfo {
  std::string name;
  std::string help;
  bool is_knob = false;
  /// Whether it is yes or no, so that its flag alone means yes.
  bool is_switch = false;
};

/// The built-in machines.
std::vector<std::string> machines();
std::vector<std::string> kernels();
/// The pipelines and the programs that go by a name too, each with settings of its own.
std::vector<std::string> shipped_kernels();
/// A kernel family's problem settings and knobs, shorthands included.
std::vector<SettingInfo> describe(const std::string& kernel);

/// `math_warpgroups` as `--math-warpgroups`.
std::string flag_of(const std::string& key);
/// The kernel's name and the flags that state the problem, and the flags that pin the config.
std::string problem_flags(const Prediction& prediction);
std::string config_flags(const Prediction& prediction);

/// `base` with the settings of `overrides` in place of its own, however each spells them.
Settings override_settings(const std::string& kernel, const Settings& base, const Settings& overrides);

/// Each reads a YAML or JSON mapping of settings, or that part of a result printed by `--json`. A pipeline
/// file is a problem too.
Problem read_problem(const std::string& path);
Config read_config(const std::string& kernel, const std::string& path);

/// Replaces a file in one step, so that a failure leaves its old content whole.
void write_file(const std::string& path, const std::string& text);

/// The format version of the results that `--json` prints.
constexpr int result_version = 1;

}  // namespace wsmodel
