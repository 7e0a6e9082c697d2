#include <fmt/format.h>

#include <cstdlib>

#include "base/csv.h"
#include "base/files.h"
#include "base/parallel.h"
#include "base/text.h"
#include "calibrate/measure/bench.h"
#include "codegen/runtime/compiler.h"
#include "tests/kernels/gemm_cases.h"

namespace wsmodel::test {
namespace {

class OnGpu : public testing::Test {
 protected:
  void SetUp() override { SKIP_IF(lacks_gpu()); }

  static void expect_correct(Bench& bench, const std::vector<Trial>& trials) {
    const BenchResult result = bench.run(trials, 1);
    for (std::size_t i = 0; i < trials.size(); ++i) {
      EXPECT_TRUE(result.trials[i].verdict.correct)
          << result.trials[i].verdict.fault << "\n"
          << gemm().source(gemm().pipeline, trials[i].values, "k").substr(0, 900);
    }
  }
};

TEST_F(OnGpu, EachKnownKindOfFaultIsAbsent) {
  std::vector<std::vector<Trial>> by_case(gemm_cases().size());
  parallel_for(by_case.size(), [&](std::size_t i) {
    for (const Values& values : gemm_cases()[i].configs()) by_case[i].push_back({&gemm(), values});
  });
  std::vector<Trial> all;
  for (const std::vector<Trial>& trials : by_case) all.insert(all.end(), trials.begin(), trials.end());
  Bench bench;
  bench.compile(all);
  for (std::size_t i = 0; i < by_case.size(); ++i) {
    SCOPED_TRACE(gemm_cases()[i].kind);
    expect_correct(bench, by_case[i]);
  }
}

TEST_F(OnGpu, RandomConfigsAreCorrectOnAwkwardShapes) {
  std::mt19937_64 random(1);
  Bench bench;
  for (const Problem& problem :
       {gemm_problem(1, 8, 8), gemm_problem(7, 24, 4096, {{"dtype", "fp16"}, {"epilogue", "bias+swiglu"}}),
        gemm_problem(65, 264, 72, {{"dtype_d", "fp16"}, {"layout_a", "km"}}),
        gemm_problem(384, 384, 256, {{"dtype", "e4m3"}, {"scale", "row"}, {"gather", "yes"}}),
        gemm_problem(1001, 2008, 200, {{"batch", 2}, {"epilogue", "alpha+beta+gelu"}})}) {
    std::vector<Trial> trials;
    for (const Values& values : Request(problem, {}, h100()).draw(16, random))
      trials.push_back({&gemm(), values});
    expect_correct(bench, trials);
  }
}

TEST_F(OnGpu, AKernelThatFaultsOrHangsCostsASweepOnlyItsRow) {
  const Scratch scratch;
  scratch.write("faulty.yaml", replace_all(read_text_file("configs/pipelines/round_robin.yaml"),
                                           "'epilogue.locate(item, member)'",
                                           "'epilogue.locate(item, member); if (stages == 3) __trap(); while "
                                           "(stages == 4) __nanosleep(1000)'"));
  const std::string sweep = scratch.write(
      "s.yaml",
      "problems: [{kernel: faulty.yaml, m: 512, n: 512, k: 256}, {kernel: gemm, m: 64, n: 512, k: 256}]\n"
      "configs: {tile: 64x128x64, stages: [2, 3, 4, 5]}");
  const Outcome outcome =
      run_wsmodel("sweep " + sweep + " --measure --repetitions 1 -o " + scratch.path("s.csv"));
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  std::vector<std::string> statuses;
  for (const CsvRow& row : parse_csv(read_text_file(scratch.path("s.csv")), "s.csv"))
    statuses.push_back(cell(row, "status"));
  EXPECT_THAT(statuses, testing::ElementsAre("ok", HasSubstr("failed"), HasSubstr("hangs"), "ok", "ok", "ok",
                                             "ok", "ok"));
}

TEST_F(OnGpu, AnEditedExportIsCorrect) {
  for (const Int warpgroups : {2, 3}) {
    const Validation result =
        validate({"configs/pipelines/round_robin.yaml", {{"m", 7777}, {"n", 1000}, {"k", 200}}},
                 {{"math_warpgroups", warpgroups}}, {.repetitions = 1});
    EXPECT_TRUE(result.correct) << result.fault;
  }
}

TEST_F(OnGpu, ARoleThatFillsItsOwnRingAndStagesOverItIsCorrect) {
  for (const Int k : {8, 128, 1000}) {
    const Validation result = validate(
        {"configs/pipelines/multistage.yaml", {{"m", 7777}, {"n", 1000}, {"k", k}}}, {}, {.repetitions = 1});
    EXPECT_TRUE(result.correct) << result.fault;
  }
}

TEST_F(OnGpu, PinsBeyondTheSearchedValuesAreCorrect) {
  Bench bench;
  std::vector<Trial> trials;
  for (const Config& pins :
       {Config{{"tile", "64x32x256"}, {"cluster", "4x1"}}, Config{{"tile", "128x64x192"}, {"cluster", "2x4"}},
        Config{{"tile", "64x8x64"}, {"stages", 24}}, Config{{"tile", "512x48x64"}, {"raster_group", 3}},
        Config{{"tile", "192x96x64"}, {"cluster", "3x1"}, {"store_buffers", 4}}}) {
    trials.push_back({&gemm(), gemm_values(3001, 1400, 1000, with(pins, {{"split_k", 1}}))});
  }
  expect_correct(bench, trials);
}

TEST_F(OnGpu, AnOutputOfOverTwoBillionElementsIsCorrect) {
  const Validation validation = validate(gemm_problem(65540, 32768, 64), {}, {.repetitions = 1});
  EXPECT_TRUE(validation.correct) << validation.fault;
}

/// The verdict on a kernel with one piece of its source replaced.
Verdict verdict_after(const std::string& from, const std::string& to, const char* cluster = "1x1",
                      Rounding rounding = Rounding::AtTheEnd) {
  const Values values = gemm_values(
      300, 264, 4096, {{"tile", "128x128x64"}, {"cluster", cluster}, {"split_k", 1}, {"swap", "no"}});
  const std::string original = gemm().source(gemm().pipeline, values, "k");
  const std::string source = replace_all(original, from, to);
  EXPECT_NE(source, original);
  const auto workload = gemm().workload(gemm().pipeline, values);
  const Job job = workload->bind(DeviceFunction(compile_cuda(source), "k_kernel"), values);
  workload->poison();
  job();
  return workload->check(rounding);
}

TEST_F(OnGpu, TheCheckCatchesWrongAndMissingElements) {
  EXPECT_TRUE(verdict_after("step > 0", "0 < step").correct);
  EXPECT_THAT(verdict_after("step > 0", "step > 1").fault, HasSubstr("elements are wrong"));
  EXPECT_THAT(verdict_after("if (!leads_warpgroup()) return;",
                            "if (!leads_warpgroup() || (row == 256 && column == 256)) return;")
                  .fault,
              HasSubstr("352 of 79200 elements are wrong, the last at row 299, column 263"));
}

TEST_F(OnGpu, ABaselineMayRoundThePartsOfItsSumsButNotDropOne) {
  EXPECT_FALSE(verdict_after("step > 0", "step > 1", "1x1", Rounding::OnTheWay).correct);
  // cuBLAS splits this K, and adds the parts up in BF16.
  const Values values = gemm_values(7, 1001, 2048, {});
  const BenchResult result = Bench().run({{&gemm(), values}}, BenchOptions{});
  EXPECT_TRUE(result.baseline);
  EXPECT_EQ(result.baseline_gap, "");
}

TEST_F(OnGpu, CublasLtIsTheBaselineOfBlockScales) {
  // The second K has a count of blocks that cuBLASLt wants padded.
  for (const Int k : {2048, 1408}) {
    const Problem problem =
        gemm_problem(200, 1024, k, {{"dtype", "e4m3"}, {"scale_a", "block"}, {"scale_b", "block"}});
    const Values values =
        Request(problem, {}, h100()).pick({.engine = "analytic"}, Legality::Generatable).values;
    const BenchResult result = Bench().run({{&gemm(), values}}, BenchOptions{});
    EXPECT_EQ(result.baseline_name, "cublaslt") << result.baseline_gap;
  }
}

TEST_F(OnGpu, ASlowPeerChangesNothing) {
  for (const char* cluster : {"2x1", "1x2"}) {
    // It stays one statement, as it may be a loop's whole body.
    for (const std::string step : {"ring.acquire();", "ring.get();"})
      EXPECT_TRUE(verdict_after(step, "__nanosleep(blockIdx.x % 2 * 3000), " + step, cluster).correct);
  }
}

TEST_F(OnGpu, TheTimerMeasuresAKernelOfKnownLength) {
  const DeviceFunction spin(compile_cuda(R"(extern "C" __global__ void spin() {
    unsigned long long begin, now;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(begin));
    do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now)); while (now - begin < 100000);
  })"),
                            "spin");
  Timer timer;
  const std::vector<Timing> timings =
      timer.time({[&] { spin.launch({}); }, [&] { spin.launch({}), spin.launch({}); }}, 5);
  EXPECT_EQ(timer.method(), "cupti") << timer.cupti_failure();
  EXPECT_NEAR(timings[0].median_us, 101, 1.5);
  EXPECT_NEAR(timings[1].median_us, 204, 4);

  const Job twice = [&] { spin.launch({}), spin.launch({}); };
  for (const Conditions conditions : {Conditions{.warm_l2 = true}, Conditions{.sustained = true}}) {
    const Timing timing = timer.time({twice}, 5, conditions).front();
    EXPECT_EQ(timer.method(), "cupti") << timer.cupti_failure();
    EXPECT_NEAR(timing.median_us, 204, 4);
    EXPECT_GT(timing.sm_mhz, 1000);
  }
}

TEST_F(OnGpu, OperandsThatFitL2AreFasterWarmInBothRegimes) {
  const Values values = gemm_values(16, 3072, 4096, {{"tile", "8x64x128"}});
  Bench bench;
  for (const bool sustained : {false, true}) {
    const auto us = [&](bool warm_l2) {
      const BenchResult result = bench.run({{&gemm(), values}}, BenchOptions{7, {warm_l2, sustained}, false});
      EXPECT_FALSE(result.baseline);
      return result.trials[0].timing.value_or(Timing{}).median_us;
    };
    EXPECT_LT(us(true), 0.9 * us(false)) << "sustained: " << sustained;
  }
}

TEST_F(OnGpu, EveryJobTakesTurnsAmongCopiesAndIsStillChecked) {
  const Values values = gemm_values(512, 512, 512, {});
  const auto workload = gemm().workload(gemm().pipeline, values);
  workload->rotate_over(4 << 20);
  const DeviceFunction kernel(compile_cuda(gemm().source(gemm().pipeline, values, "k")), "k_kernel");
  std::vector<Job> jobs = {workload->bind(kernel, values)};
  for (const Baseline& baseline : workload->baselines()) jobs.push_back(baseline.job);
  for (const Job& job : jobs) {
    workload->poison();
    for (int call = 0; call < 3; ++call) job();
    EXPECT_TRUE(workload->check(Rounding::AtTheEnd).correct);
  }
}

TEST_F(OnGpu, AClimbAddsItsRowsAndJudgesThePicks) {
  const Scratch scratch;
  const std::string file = scratch.write(
      "s.yaml",
      "problems: [{kernel: gemm, m: 512, n: 512, k: 512}]\nconfigs: {best: 2, random: 4, climb: 8}");
  const SweepSummary summary = sweep(file, scratch.path("s.csv"), true);
  EXPECT_EQ(summary.rows, 14U);
  // The climb goes by measured times, and may stray onto one of the few configs that spill.
  for (const CsvRow& row : parse_csv(read_text_file(scratch.path("s.csv")), "s.csv"))
    EXPECT_THAT(cell(row, "status"), testing::AnyOf("ok", HasSubstr("would run slowly")));
  EXPECT_LE(summary.failed, 2U);
  EXPECT_THAT(summary.picks.value_or(PickQuality{}).first_pick, AllOf(testing::Gt(0.5), testing::Le(1)));
}

void wait_briefly_for_a_long_kernel() {
  // It ends by itself, so that no test leaves the GPU busy.
  const char* source =
      R"(extern "C" __global__ void slow() { for (const auto t = clock64(); clock64() - t < 4000000000;) {} })";
  const DeviceFunction slow(compile_cuda(source), "slow");
  slow.launch({});
  Gpu::get().set_patience(std::chrono::milliseconds(200));
  std::fputs(message_of<GpuLost>([] { Gpu::get().finish(); }).c_str(), stderr);
  std::_Exit(1);
}

TEST_F(OnGpu, TheWatchdogGivesUpOnAKernel) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(wait_briefly_for_a_long_kernel(), testing::ExitedWithCode(1), "a kernel hangs");
}

Outcome build_and_run(const Scratch& scratch, const std::string& program) {
  return shell(fmt::format(
      "nvcc -O2 -gencode=arch=compute_90a,code=sm_90a -I{0} tests/gpu/{1}.cu -o {0}{1} && timeout 60 {0}{1}",
      scratch.path(""), program));
}

TEST_F(OnGpu, TheLaunchFunctionKeepsItsContract) {
  SKIP_IF(lacks_nvcc());
  const std::vector<Config> pins = {
      {{"tile", "128x256x64"}, {"cluster", "2x1"}, {"split_k", 1}},
      {{"tile", "128x184x64"}, {"cluster", "2x1"}, {"split_k", 1}, {"schedule", "pingpong"}},
      {{"tile", "128x128x64"}, {"cluster", "1x1"}, {"split_k", 4}, {"reduction", "stream_k"}},
      {{"tile", "128x128x64"}, {"cluster", "1x2"}, {"split_k", 5}, {"reduction", "workspace"}},
      {{"tile", "72x128x64"}, {"cluster", "1x1"}, {"split_k", 3}, {"reduction", "cluster"}},
      {{"tile", "128x128x64"}, {"split_k", 1}, {"loader", "cp_async"}, {"persistent", "no"}}};
  parallel_for(pins.size(), [&](std::size_t i) {
    const Scratch scratch;
    const Values values = gemm_values(4096, 4096, 4096, pins[i]);
    const auto at = [&](const char* name) { return gemm().pipeline.value_of(name, values); };
    scratch.write("linear.cu",
                  gemm().source(gemm().pipeline, values, "linear") +
                      fmt::format("constexpr int cluster_size = {}, ctas_per_sm = {}, persistent = {};\n",
                                  gemm().pipeline.schedule.cluster_size().evaluate(values), at("ctas_per_sm"),
                                  at("persistent")));
    const Outcome outcome = build_and_run(scratch, "caller");
    EXPECT_EQ(outcome.status, 0) << "config " << i << ": " << outcome.out << outcome.err;
  });
}

TEST_F(OnGpu, AStoreThatAddsKeepsWhatTheOutputHeld) {
  SKIP_IF(lacks_nvcc());
  const Scratch scratch;
  const std::string text = replace_all(read_text_file("configs/pipelines/multistage.yaml"), "from: staging",
                                       "from: staging\n                      add: yes");
  scratch.write("adding.cu", generate({scratch.write("adding.yaml", text), {}}, {}, "adding").source);
  const Outcome outcome = build_and_run(scratch, "adding_caller");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST_F(OnGpu, PromotionKeepsALongPositiveSumThatFastAccumulationLoses) {
  SKIP_IF(lacks_nvcc());
  const Scratch scratch;
  for (const std::string mode : {"fast", "promoted"}) {
    const Settings settings = {
        {"dtype", "e4m3"}, {"dtype_d", "fp32"}, {"accumulation", mode}, {"epilogue", "alpha+beta+bias+relu"}};
    scratch.write(mode + ".cu",
                  generate(gemm_problem(128, 128, 16384, settings), {{"split_k", 1}}, mode).source);
  }
  const Outcome outcome = build_and_run(scratch, "fp8_caller");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  RecordProperty("errors", outcome.out);
}

}  // namespace
}  // namespace wsmodel::test
