#include <set>

#include "base/csv.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/sweep_results.h"
#include "tests/support.h"
#include "workflows/sweep/lines.h"
#include "workflows/sweep/plan.h"

namespace wsmodel::test {
namespace {

std::vector<CsvRow> rows_of(const std::string& yaml) {
  const Scratch scratch;
  sweep(scratch.write("s.yaml", yaml), scratch.path("s.csv"), false, {.engine = "analytic"});
  return parse_csv(read_text_file(scratch.path("s.csv")), "s.csv");
}

std::vector<std::string> column(const std::vector<CsvRow>& rows, const std::string& name) {
  std::vector<std::string> cells;
  cells.reserve(rows.size());
  for (const CsvRow& row : rows) cells.push_back(row.cells.contains(name) ? row.cells.at(name) : "");
  return cells;
}

using testing::ElementsAre;

TEST(Sweep, ListsAreAxesAndOnlyTheBestAreRanked) {
  const auto rows = rows_of(
      "problems:\n  - {kernel: gemm, m: [16, 512], n: 512, k: 512, dtype: fp16}\nconfigs: {best: 2, random: "
      "1}\n");
  EXPECT_THAT(column(rows, "m"), ElementsAre("16", "16", "16", "512", "512", "512"));
  EXPECT_THAT(column(rows, "rank"), ElementsAre("1", "2", "", "1", "2", ""));
  EXPECT_THAT(column(rows, "origin"), ElementsAre("best", "best", "random", "best", "best", "random"));
  EXPECT_THAT(column(rows, "dtype_d"), testing::Each("fp16"));
  EXPECT_THAT(column(rows, "status"), testing::Each("ok"));
}

TEST(Sweep, AGridKeepsItsIllegalPointsWithTheReason) {
  const auto rows = rows_of(
      "problems: [{kernel: gemm, m: 512, n: 512, k: 512}]\nconfigs: {tile: [128x128x64, 128x256x64], stages: "
      "[3, 6]}\n");
  EXPECT_THAT(column(rows, "stages"), ElementsAre("3", "6", "3", "6"));
  EXPECT_THAT(column(rows, "status"), ElementsAre("ok", "ok", "ok", HasSubstr("shared_memory")));
  EXPECT_EQ(column(rows, "predicted_us")[3], "");
  EXPECT_THAT(column(rows, "origin"), testing::Each("grid"));
}

TEST(Sweep, AClimbNeedsMeasuring) {
  EXPECT_THAT(message_of<InputError>(
                  [] { rows_of("problems: [{kernel: gemm, m: 8, n: 8, k: 8}]\nconfigs: {climb: 5}"); }),
              HasSubstr("needs --measure"));
}

TEST(Sweep, RandomConfigsFollowTheSeedAndNotTheOtherProblems) {
  const auto widths = [](const std::string& m, int seed) {
    auto all = column(rows_of("problems: [{kernel: gemm, m: " + m +
                              ", n: 512, k: 512}]\nconfigs: {random: 8, seed: " + std::to_string(seed) + "}"),
                      "tile_n");
    return std::vector(all.end() - 8, all.end());
  };
  EXPECT_EQ(widths("512", 1), widths("[64, 512]", 1));
  EXPECT_NE(widths("512", 1), widths("512", 2));
}

TEST(Sweep, AProblemMayHaveItsOwnConfigsAndAListOfThemGivesEachRowOnce) {
  const auto rows = rows_of(R"(
    problems:
      - {kernel: gemm, m: 64, n: 512, k: 512}
      - {kernel: gemm, m: 128, n: 512, k: 512, configs: [{stages: 3}, {stages: [3, 5]}]}
    configs: {stages: 2})");
  EXPECT_THAT(column(rows, "stages"), ElementsAre("2", "3", "5"));
}

TEST(Sweep, ASampleHoldsDistinctProblemsThatAreWellPosed) {
  const std::string axes = "kernel: gemm, m: [8, 16], n: 64, k: 128, dtype: [bf16, e4m3], layout_b: [nk, kn]";
  const auto rows = rows_of("problems: [{sample: 6, " + axes + "}]");
  EXPECT_THAT(column(rows, "status"), AllOf(testing::SizeIs(6), testing::Each("ok")));
  EXPECT_THAT(message_of<InputError>([&] { rows_of("problems: [{sample: 7, " + axes + "}]"); }),
              HasSubstr("s.yaml:1: sample: found only 6"));
}

TEST(Sweep, ConditionsComeFromTheProblemThenTheFileThenTheOptions) {
  const Scratch scratch;
  const std::string yaml = R"(
    l2: [cold, warm]
    problems:
      - {kernel: gemm, m: 64, n: 64, k: 64}
      - {kernel: gemm, m: 64, n: 64, k: 64, l2: warm, regime: burst, configs: {stages: 999}})";
  const SweepSummary summary = sweep(scratch.write("s.yaml", yaml), scratch.path("s.csv"), false,
                                     {.engine = "analytic", .regime = "sustained"});
  const auto rows = parse_csv(read_text_file(scratch.path("s.csv")), "s.csv");
  EXPECT_EQ(summary.problems, 3U);
  EXPECT_THAT(column(rows, "l2"), ElementsAre("cold", "warm", "warm"));
  EXPECT_THAT(column(rows, "regime"), ElementsAre("sustained", "sustained", "burst"));
}

TEST(Sweep, AProblemMayOverrideTheFilesBaseline) {
  const SweepPlan plan = parse_sweep(
      "baseline: no\nproblems: [{kernel: gemm, m: 8, n: 8, k: 8}, {kernel: gemm, m: 8, n: 8, k: 8, baseline: "
      "yes}]",
      "s.yaml", h100());
  EXPECT_FALSE(plan.blocks.at(0).baseline);
  EXPECT_TRUE(plan.blocks.at(1).baseline);
}

TEST(Sweep, ReadsAnchorsAndMergeKeys) {
  EXPECT_THAT(
      column(rows_of("problems:\n  - &base {kernel: gemm, m: 64, n: 64, k: 64}\n  - {<<: *base, k: 128}\n"),
             "k"),
      ElementsAre("64", "128"));
}

TEST(Sweep, ErrorsNameTheFileLineAndKey) {
  const auto error = [](const std::string& yaml) {
    return message_of<InputError>([&] { parse_sweep(yaml, "s.yaml", h100()); });
  };
  const std::string good = "problems:\n  - {kernel: gemm, m: 1, n: 8, k: 8}\n";
  EXPECT_THAT(error(good + "  - {kernel: gemm, m: [8, 1.5], n: 8, k: 8}"),
              HasSubstr("s.yaml:3: m: expected a whole number"));
  EXPECT_THAT(error(good + "  - {kernel: gemm, m: 8, n: 8}"), HasSubstr("s.yaml:3: k: missing"));
  EXPECT_THAT(error(good + "  - {kernel: conv}"), HasSubstr("s.yaml:3: kernel: expected gemm"));
  EXPECT_THAT(error(good + "configs:\n  best: 1\n  stagez: 3"),
              HasSubstr("s.yaml:5: stagez: not a knob of gemm"));
  EXPECT_THAT(error(good + "configs: {tile: 128x128}"), HasSubstr("s.yaml:3: tile: expected MxNxK"));
  EXPECT_THAT(error(good + "configs: {best: 0}"), HasSubstr("s.yaml:3: configs: asks for no config"));
  EXPECT_THAT(error(good + "l2: [cold, hot]"), HasSubstr("s.yaml:3: l2: expected cold or warm"));
  EXPECT_THAT(error(good + "baseline: maybe"), HasSubstr("s.yaml:3: baseline: expected yes or no"));
  EXPECT_THAT(error(good + "---\n" + good), HasSubstr("a second YAML document"));
  EXPECT_THAT(error("# nothing\n"), HasSubstr("s.yaml: the file is empty"));
}

TEST(Sweep, NoCalibrationShapeIsJudged) {
  const auto shapes = [](const std::string& name) {
    std::set<std::vector<Value>> all;
    const std::string path = "configs/sweeps/" + name + ".yaml";
    const SweepPlan plan = parse_sweep(read_text_file(path), path, h100());
    PointFinder points(plan);
    for (std::size_t i = 0; i < plan.points; ++i) {
      const SweepPoint point = points.at(i);
      const Settings s = settings_of(point.family->pipeline, SymbolKind::Size, point.binding.values);
      all.insert(s.contains("m") ? std::vector{s.at("m"), s.at("n"), s.at("k")}
                                 : std::vector{s.at("seq"), s.at("seq_kv")});
    }
    return all;
  };
  auto fitted = shapes("calibration");
  fitted.merge(shapes("quantized_calibration"));
  for (const char* name : {"gemm", "held_out", "random_pairs", "fp8", "fused", "gather", "tiny",
                           "attention_held_out", "quantized_held_out", "weight_widths"}) {
    for (const auto& shape : shapes(name)) EXPECT_FALSE(fitted.contains(shape)) << name;
  }
}

TEST(Sweep, TheChecksForAGpuHaveAllTheirRows) {
  const std::string stress = "configs/sweeps/stress.yaml";
  EXPECT_GT(parse_sweep(read_text_file(stress), stress, h100()).points, 2000U);
  const Scratch scratch;
  const SweepSummary summary =
      sweep("configs/sweeps/sanitizer.yaml", scratch.path("s.csv"), false, {.engine = "analytic"});
  EXPECT_GT(summary.rows, 50U);
  EXPECT_EQ(summary.refused, 0U);
}

TEST(Csv, QuotedCellsSurviveARoundTrip) {
  const CsvRow row = {{{"a", "x, \"y\"\nz"}, {"b", "1"}}};
  EXPECT_EQ(parse_csv(format_csv({"a", "b"}, {row}), "f").at(0).cells, row.cells);
}

TEST(Csv, ReadsWhatSpreadsheetsSave) {
  const std::map<std::string, std::string> expected = {{"m", "1"}, {"status", "a, b"}};
  for (const char* text :
       {"M;Status\r\n1;a, b\r\n;\r\n", "m\tstatus\r1\ta, b", "\"m\", \"status\"\n\n1, \"a, b\"\n"}) {
    const std::vector<CsvRow> rows = parse_csv(text, "f");
    ASSERT_EQ(rows.size(), 1U);
    EXPECT_EQ(rows[0].cells, expected);
  }
}

TEST(Sweep, AColumnOfKernelsCountsOnlyIfEachRowNamesOne) {
  const Scratch scratch;
  const auto kernels = [&](const std::string& rows) {
    sweep(scratch.write("s.csv", "Kernel,m,n,k\n" + rows), scratch.path("o.csv"), false,
          {.engine = "analytic"});
    return column(parse_csv(read_text_file(scratch.path("o.csv")), "o.csv"), "kernel");
  };
  EXPECT_THAT(kernels("CUTLASS,512,512,512\nTotal,512,512,512\n"), testing::ElementsAre("cutlass"));
  EXPECT_THAT(kernels("attention,512,512,512\nmlp,64,64,64\n"), testing::ElementsAre("gemm", "gemm"));
}

TEST(Measurements, EventTimesAreNotMixedWithCuptis) {
  const Scratch scratch;
  const std::string row = "gemm,64,64,64,64x64x64,1x1,4,1,1,3.1,";
  const std::string csv = scratch.write(
      "m.csv", "kernel,m,n,k,tile,cluster,stages,math_warpgroups,dma_warps,measured_us,timer\n" + row +
                   "cuda_events\n" + row + "cupti\n");
  std::string warning;
  EXPECT_EQ(score(csv, {.on_warning = [&](const std::string& text) { warning = text; }})[0].measurements, 1U);
  EXPECT_THAT(warning, HasSubstr("left out 1 rows"));
}

TEST(Measurements, SeveralFilesAreScoredRowByRowUnderEachRowsConditions) {
  const Scratch scratch;
  const std::string header = "kernel,m,n,k,tile,cluster,stages,math_warpgroups,dma_warps,measured_us,gpu";
  const std::string row = "\ngemm,512,512,512,64x64x64,1x1,4,1,1,5,";
  const std::string cold = scratch.write("cold.csv", header + row + "A");
  const std::string warm = scratch.write("warm.csv", header + ",l2,regime" + row + "A,warm,sustained");
  EXPECT_EQ(score_files({cold, warm}, scratch.path("rows.csv")).accuracy[0].measurements, 2U);

  const auto rows = parse_csv(read_text_file(scratch.path("rows.csv")), "rows.csv");
  EXPECT_THAT(column(rows, "l2"), ElementsAre("", "warm"));
  EXPECT_THAT(column(rows, "kind"), testing::Each("scored_rows"));
  const SavedMeasurements saved = read_measurement_files({cold, warm}, h100().limits);
  EXPECT_EQ(saved.provenance.method, "unknown timer, cold and warm L2, burst and sustained");
  Machine machine = h100();
  machine.conditions = {true, true};
  EXPECT_EQ(saved.measurements[1].conditions, machine.conditions);
  EXPECT_NEAR(std::stod(column(rows, "ode_us")[1]),
              gemm_us(Engine::Ode, saved.measurements[1].values, machine), 1e-3);

  const std::string other = scratch.write("other.csv", header + row + "B");
  EXPECT_THAT(message_of<InputError>([&] {
                score_files({cold, other});
              }),
              HasSubstr("other.csv:2: gpu: 'B' differs"));
}

TEST(Sweep, RefusesASettingThatWouldShareAColumnsName) {
  const Scratch scratch;
  scratch.write("own.yaml",
                replace_all(read_text_file("configs/pipelines/dequantize.yaml"), "widened_stages", "sm_mhz"));
  const SweepPlan plan = parse_sweep("problems: [{kernel: own.yaml}]", scratch.path("s.yaml"), h100());
  EXPECT_THAT(LineWriter(plan, Engine::Analytic, false).header(), HasSubstr(",sm_mhz,"));
  EXPECT_THAT(message_of<InputError>([&] { return LineWriter(plan, Engine::Analytic, true); }),
              HasSubstr("the setting sm_mhz"));
}

TEST(Measurements, BadRowsAreNamed) {
  const Scratch scratch;
  const auto error = [&](const std::string& rows) {
    const std::string header =
        "kernel,m,n,k,tile,cluster,stages,math_warpgroups,dma_warps,measured_us,version\r\n";
    return message_of<InputError>([&] { score(scratch.write("m.csv", header + rows)); });
  };
  const std::string good = "gemm,64,64,64,64x64x64,1x1,4.0,1,1,3.1,1\r\n";
  EXPECT_EQ(error(good), "(nothing was thrown)");
  EXPECT_THAT(error(good + "gemm,64,64,64,64x64x64,1x1,4,1,1,0,1"),
              HasSubstr("m.csv:3: measured_us: expected a number"));
  EXPECT_THAT(error(good + "gemm,64,64,64,64x64x64,1x1,,1,1,3.1,1"), HasSubstr("m.csv:3: stages: missing"));
  EXPECT_THAT(error(good + "gemm,64,64,64,64x64x64,1x1,4,1,1,3.1,2"),
              HasSubstr("m.csv:3: version: 2 needs a newer wsmodel"));
  EXPECT_THAT(error(good + "gemm,64,64"), HasSubstr("m.csv:3: 3 cells, and the header has 11"));
  EXPECT_THAT(error(""), HasSubstr("no row has a measured_us"));
}

}  // namespace
}  // namespace wsmodel::test
