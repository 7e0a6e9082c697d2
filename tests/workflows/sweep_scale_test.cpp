// Ranges, machines, other outputs, shards, and sweeps that are interrupted.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/csv.h"
#include "base/files.h"
#include "base/text.h"
#include "tests/support.h"
#include "workflows/sweep/losses.h"
#include "wsmodel/bulk.h"
#include "wsmodel/sweeps.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;
using Column = std::vector<std::string>;

const std::string usual_pins = "tile: 128x128x64, cluster: 1x1, math_warpgroups: 2, swap: no, split_k: 1";
/// Its choices overlap, and some of its points are illegal.
const std::string mixed =
    "problems: [{kernel: gemm, m: [64, 200, 4096], n: 512, k: [64, 1000]}]\nl2: [cold, warm]\n"
    "configs: [{" +
    usual_pins + ", stages: [3, 9]}, {" + usual_pins + ", stages: [3, 4], best: 2, random: 2}]";

class Sweeps : public testing::Test {
 protected:
  std::string run(const std::string& yaml, const std::string& output, const SweepOptions& how = {},
                  const Options& options = closed_form) {
    summary = sweep_to_files(scratch.write("s.yaml", yaml), scratch.path(output), how, options);
    return read_text_file(scratch.path(output));
  }
  static Column column(const std::string& csv, const std::string& name) {
    Column cells;
    for (const CsvRow& row : parse_csv(csv, "rows")) cells.push_back(cell(row, name));
    return cells;
  }
  std::string error(const std::string& yaml, const SweepOptions& how = {}) {
    return message_of<InputError>([&] { run(yaml, "s.csv", how); });
  }
  void interrupt_after(std::size_t points, const std::string& yaml) {
    Options options = closed_form;
    options.on_progress = [points](const std::string& /*task*/, std::size_t done, std::size_t /*total*/) {
      if (done >= points) throw MissingResource("interrupted");
    };
    EXPECT_THROW(run(yaml, "s.csv", {}, options), MissingResource);
  }

  Scratch scratch;
  SweepSummary summary;
};

TEST_F(Sweeps, RangesAndPowersStandAloneOrInLists) {
  const std::string csv =
      run("problems: [{kernel: gemm, m: [3, {from: 8, to: 40, times: 2}], n: 64, k: 64}]\n"
          "configs: {" +
              usual_pins + ", stages: {from: 2, to: 5, step: 2}}",
          "s.csv");
  EXPECT_THAT(column(csv, "m"), ElementsAre("3", "3", "8", "8", "16", "16", "32", "32"));
  EXPECT_THAT(column(csv, "stages"), ElementsAre("2", "4", "2", "4", "2", "4", "2", "4"));
  const auto with_m = [&](const std::string& m) {
    return error("problems:\n- {kernel: gemm, n: 8, k: 8, m: " + m + "}");
  };
  EXPECT_THAT(with_m("{from: 9, to: 8}"), HasSubstr("s.yaml:2: m: the range from 9 to 8 is empty"));
  EXPECT_THAT(with_m("{from: 1, to: 8, times: 1}"), HasSubstr("times: expected a number"));
  EXPECT_THAT(with_m("{from: 1, to: 8, step: 0.5}"), HasSubstr("m: expected a whole number"));
  EXPECT_THAT(with_m("{from: 1, to: 1e9}"), HasSubstr("more than"));
}

TEST_F(Sweeps, AMachinesValuesAreAxes) {
  const std::string problem = "problems: [{kernel: gemm, m: 16, n: 8192, k: 4096}]\n";
  const std::string csv = run(
      problem + "machine: {name: [h100, h200], dram_gb_per_s: {from: 1000, to: 2000, times: 2}}", "s.csv");
  EXPECT_THAT(column(csv, "machine"), ElementsAre("h100", "h100", "h200", "h200"));
  EXPECT_THAT(column(csv, "machine_dram_gb_per_s"), ElementsAre("1000", "2000", "1000", "2000"));
  const std::string machine = scratch.write("m.yaml", "extends: h200\nrates: {dram_gb_per_s: 1000}");
  EXPECT_NEAR(
      std::stod(column(csv, "predicted_us")[2]),
      predict(gemm_problem(16, 8192, 4096), {}, {.machine = machine, .engine = "analytic"}).predicted_us,
      1e-3);
  EXPECT_THAT(error(problem + "machine: {dram_gb_per_z: 1}"),
              HasSubstr("s.yaml:2: dram_gb_per_z: neither a limit nor a rate"));
  EXPECT_THAT(error(problem + "machine: {mma_issue_cycles: 50}"), HasSubstr("no longer a rate"));
  EXPECT_THAT(error(problem + "machine: {sms: 100}", {.measure = true}), HasSubstr("cannot be measured"));
}

TEST_F(Sweeps, ProblemsComeFromACsv) {
  scratch.write("shapes.csv", "M,n,dtype\n16,64,fp16\n32,128,\n");
  const std::string csv = run("problems: [{kernel: gemm, csv: shapes.csv, k: [64, 128]}]", "s.csv");
  EXPECT_THAT(column(csv, "m"), ElementsAre("16", "16", "32", "32"));
  EXPECT_THAT(column(csv, "dtype_d"), ElementsAre("fp16", "fp16", "bf16", "bf16"));
  EXPECT_THAT(error("problems: [{kernel: gemm, csv: shapes.csv}]"), HasSubstr("k: missing"));
  EXPECT_THAT(error("problems: [{kernel: gemm, csv: shapes.csv, k: 8, n: 8}]"),
              HasSubstr("n: is a column of the CSV too"));
}

TEST_F(Sweeps, JsonAndThePageHaveTheCsvsRows) {
  const std::string csv = run(mixed, "s.csv");
  const auto rows = nlohmann::json::parse(run(mixed, "s.json", {.html = scratch.path("s.html")})).at("rows");
  const Column times = column(csv, "predicted_us");
  ASSERT_EQ(rows.size(), times.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(rows[i].at("predicted_us"),
              times[i].empty() ? nlohmann::json() : nlohmann::json(std::stod(times[i])));
    EXPECT_EQ(rows[i].at("status"), column(csv, "status")[i]);
  }
  EXPECT_THAT(read_text_file(scratch.path("s.html")),
              HasSubstr(fmt::format("\"plotted\":{},", summary.rows - summary.refused)));
}

TEST_F(Sweeps, AStatusThatBeginsWithAFigureStaysTextInJson) {
  const std::string shard = run(mixed, "0.csv", {.shard = Shard{0, 1}});
  merge_shards({scratch.write("0.csv", replace_all(shard, ",ok,", ",12,"))}, scratch.path("s.json"));
  EXPECT_EQ(nlohmann::json::parse(read_text_file(scratch.path("s.json"))).at("rows").at(0).at("status"),
            "12");
}

TEST_F(Sweeps, ANameIsNoFormulaToASpreadsheet) {
  Options options = closed_form;
  options.machine = scratch.write("mine.yaml", "{extends: h100, name: '=1+1'}");
  const std::string csv = run(mixed, "s.csv", {}, options);
  EXPECT_THAT(csv, AllOf(HasSubstr(",'=1+1,"), Not(HasSubstr(",=1+1,"))));
  EXPECT_EQ(column(csv, "machine").at(0), "=1+1");
  EXPECT_EQ(nlohmann::json::parse(run(mixed, "s.json", {}, options)).at("rows").at(0).at("machine"), "=1+1");
  EXPECT_EQ(csv_cell("-1.5e-3"), "-1.5e-3");
}

TEST_F(Sweeps, NoOutputReplacesAMachineThatTheSweepNames) {
  const std::string machine = scratch.write("mine.yaml", "extends: h100");
  EXPECT_THROW(run(mixed + "\nmachine: mine.yaml", "mine.yaml"), InputError);
  EXPECT_THROW(run(mixed + "\nmachine: {name: [h100, mine.yaml]}", "s.csv", {.html = machine}), InputError);
  EXPECT_EQ(read_text_file(machine), "extends: h100");
}

TEST_F(Sweeps, MergedShardsEqualASingleRun) {
  const std::string whole = run(mixed, "whole.csv");
  const SweepSummary expected = summary;
  EXPECT_GT(expected.refused, 0U);
  for (const std::size_t count : {1, 5, 50}) {
    std::vector<std::string> shards;
    for (std::size_t index = count; index-- > 0;) {
      run(mixed, fmt::format("{}.csv", index), {.shard = Shard{index, count}});
      shards.push_back(scratch.path(fmt::format("{}.csv", index)));
    }
    const SweepSummary merged = merge_shards(shards, scratch.path("merged.csv"));
    EXPECT_EQ(read_text_file(scratch.path("merged.csv")), whole) << count;
    EXPECT_EQ(std::tie(merged.problems, merged.rows, merged.refused),
              std::tie(expected.problems, expected.rows, expected.refused));
  }
}

TEST_F(Sweeps, AMergeNeedsEachShardOfOneSweepOnce) {
  const std::string problem = "problems: [{kernel: gemm, m: [8, 16], n: 64, k: 64}]";
  run(problem, "0.csv", {.shard = Shard{0, 2}});
  run(problem, "other.csv", {.shard = Shard{1, 2}}, {.engine = "paper"});
  run(problem, "whole.csv");
  const auto merging = [&](const std::string& other) {
    std::vector paths = {scratch.path("0.csv")};
    if (!other.empty()) paths.push_back(scratch.path(other));
    return message_of<InputError>([&] { merge_shards(paths, scratch.path("m.csv")); });
  };
  EXPECT_THAT(merging(""), HasSubstr("1 of the 2 shards are missing, among them 1"));
  const std::string last = run(problem, "1.csv", {.shard = Shard{1, 2}});
  scratch.write("1.csv", last.substr(0, last.find('\n') + 1));
  EXPECT_THAT(merging("1.csv"), HasSubstr("1.csv was cut short"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path("m.csv")));
  EXPECT_THAT(merging("0.csv"), HasSubstr("both shard 0"));
  EXPECT_THAT(merging("other.csv"), HasSubstr("different sweeps"));
  EXPECT_THAT(merging("whole.csv"), HasSubstr("whole.csv:1: expected a file as `sweep --shard` wrote it"));
}

TEST_F(Sweeps, AShardFollowsSlurmsArray) {
  const std::string sweep =
      scratch.write("s.yaml", "problems: [{kernel: gemm, m: [8, 16, 24], n: 64, k: 64}]");
  const auto task = [&](const std::string& variables) {
    return run_wsmodel(
        fmt::format("sweep {} --engine analytic --shard slurm -o {}", sweep, scratch.path("s.csv")),
        variables);
  };
  const std::string array =
      "SLURM_ARRAY_TASK_MIN=10 SLURM_ARRAY_TASK_MAX=30 SLURM_ARRAY_TASK_STEP=10 SLURM_ARRAY_TASK_ID=20";
  EXPECT_EQ(task(array + " SLURM_ARRAY_TASK_COUNT=3").status, 0);
  EXPECT_THAT(column(read_text_file(scratch.path("s.csv")), "m"), ElementsAre("16"));
  EXPECT_THAT(task(array + " SLURM_ARRAY_TASK_COUNT=2").err, HasSubstr("has gaps"));
  EXPECT_THAT(task("-u SLURM_ARRAY_TASK_ID").err, HasSubstr("needs a job array"));
  EXPECT_THAT(
      task("SLURM_ARRAY_TASK_MIN=2 SLURM_ARRAY_TASK_MAX=2 SLURM_ARRAY_TASK_ID=2 SLURM_ARRAY_TASK_COUNT=1")
          .err,
      HasSubstr("such as 2/N"));
  EXPECT_THROW(parse_shard("4/4"), InputError);
}

TEST_F(Sweeps, ATaskThatIsSubmittedAgainIsTheSameShard) {
  const std::string text = "problems: [{kernel: gemm, m: [8, 16, 24, 32, 40], n: 64, k: 64}]";
  // It returns the shard's title.
  const auto task = [&](const Scratch& folder, int id, int first, int last, int count) {
    folder.write("s.yaml", text);
    const Outcome outcome = shell(fmt::format(
        "cd {} && PATH={}:$PATH SLURM_ARRAY_TASK_ID={} SLURM_ARRAY_TASK_MIN={} SLURM_ARRAY_TASK_MAX={} "
        "SLURM_ARRAY_TASK_COUNT={} bash {} s.yaml --engine analytic",
        folder.path(""), std::filesystem::canonical("/proc/self/exe").parent_path().string(), id, first, last,
        count, std::filesystem::absolute("configs/sweeps/array.sbatch").string()));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_text_file(folder.path(fmt::format("shard-{}.csv", id))).substr(0, 9);
  };
  EXPECT_EQ(task(Scratch(), 2, 2, 2, 1), "shard 2/4");
  EXPECT_EQ(task(Scratch(), 3, 1, 3, 2), "shard 3/4");

  EXPECT_EQ(task(scratch, 3, 1, 3, 3), "shard 2/3");
  EXPECT_EQ(task(scratch, 1, 1, 2, 2), "shard 0/3");
  EXPECT_EQ(task(scratch, 2, 2, 2, 1), "shard 1/3");
  merge_shards({scratch.path("shard-1.csv"), scratch.path("shard-2.csv"), scratch.path("shard-3.csv")},
               scratch.path("all.csv"));
  EXPECT_EQ(read_text_file(scratch.path("all.csv")), run(text, "whole.csv"));
}

TEST_F(Sweeps, AnInterruptedOneGoesOnWhereItStopped) {
  const std::string whole = run(mixed, "whole.csv");
  scratch.write("s.csv", "earlier results");
  interrupt_after(20, mixed);
  EXPECT_EQ(read_text_file(scratch.path("s.csv")), "earlier results");
  // As a kill in the middle of a write leaves it.
  scratch.write("s.csv.partial",
                read_text_file(scratch.path("s.csv.partial")) + "40:1:1:o,gemm,1,2\n41:1:1:o,ge");
  EXPECT_THAT(error(mixed + "\nregime: sustained"), HasSubstr("--restart"));

  Options options = closed_form;
  std::vector<std::size_t> progress;
  options.on_progress = [&](const std::string& /*task*/, std::size_t done, std::size_t /*total*/) {
    progress.push_back(done);
  };
  EXPECT_EQ(run(mixed, "s.csv", {}, options), whole);
  EXPECT_GT(progress.at(0), 20U);
  EXPECT_FALSE(std::filesystem::exists(scratch.path("s.csv.partial")));
}

TEST_F(Sweeps, ARestartDropsAnotherSweepsRows) {
  interrupt_after(1, mixed);
  EXPECT_THAT(column(run("problems: [{kernel: gemm, m: 8, n: 8, k: 8}]", "s.csv", {.restart = true}), "m"),
              ElementsAre("8"));
}

TEST_F(Sweeps, TwoCannotWriteOneFile) {
  const Journal running(scratch.path("s.csv.partial"), "shard", false);
  EXPECT_THAT(error(mixed), HasSubstr("another sweep is writing"));
}

TEST_F(Sweeps, EachLossOfTheGpuNarrowsTheBlame) {
  const auto in_a_new_process = [&](const std::function<void(Losses&)>& action, std::size_t unit = 3) {
    Journal journal(scratch.path("j"), "shard", false);
    Losses losses(journal, unit);
    action(losses);
  };
  in_a_new_process([](Losses& losses) { losses.record(7, "it hangs"); });
  in_a_new_process([](Losses& losses) {
    EXPECT_EQ(losses.of(7), "it hangs");
    EXPECT_FALSE(losses.of(8) || losses.runs_alone());
    losses.record({}, "a fault");
  });
  in_a_new_process([](Losses& losses) {
    EXPECT_TRUE(losses.runs_alone() && !losses.of(8));
    losses.record({}, "another");
  });
  in_a_new_process([](Losses& losses) { EXPECT_EQ(losses.of(8), "another"); });
  in_a_new_process([](Losses& losses) { EXPECT_FALSE(losses.of(7) || losses.runs_alone()); }, 4);
}

TEST(Bulk, AgreesWithTheSearchWhicheverKnobsAreOpen) {
  std::mt19937_64 random(6);
  for (const Problem& problem : {gemm_problem(4096, 4096, 4096), gemm_problem(20, 3000, 2001),
                                 gemm_problem(300, 512, 8192, {{"dtype", "e4m3"}})}) {
    std::vector<Config> configs;
    for (const Values& values : Request(problem, {}, h100()).draw(40, random)) {
      Config& config = configs.emplace_back(settings_of(gemm().pipeline, SymbolKind::Knob, values));
      std::erase_if(config,
                    [&](const auto& knob) { return !knob.first.starts_with("tile") && random() % 3 == 0; });
      if (random() % 4 == 0) config["stages"] = 16;
    }
    const std::vector<ConfigTime> times = predict_many(problem, configs);
    std::size_t refused = 0;
    for (std::size_t i = 0; i < configs.size(); ++i) {
      const Request request(problem, configs[i], h100());
      const Space space = request.space(Legality::Hardware);
      if (times[i].predicted_us) {
        EXPECT_EQ(times[i].predicted_us, predict(problem, configs[i], closed_form).predicted_us);
      } else {
        EXPECT_TRUE(rank_configs(request.subject(), space, {Engine::Analytic}).candidates.empty());
        EXPECT_THAT(times[i].refusal, HasSubstr("no legal config: "));
        ++refused;
      }
    }
    EXPECT_THAT(refused, AllOf(testing::Gt(0), testing::Lt(20)));
  }
  EXPECT_THAT(message_of<InputError>([] {
                predict_many(gemm_problem(8, 8, 8), {{}, {{"stagez", 2}}});
              }),
              HasSubstr("configs[1]: stagez"));
}

}  // namespace
}  // namespace wsmodel::test
