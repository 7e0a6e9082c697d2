#include "base/files.h"
#include "calibrate/score/accuracy.h"
#include "calibrate/score/coverage.h"
#include "calibrate/score/residuals.h"
#include "tests/support.h"

// Intervals, and the notes on what lies outside a calibration.

namespace wsmodel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Config tma = {{"tile", "64x64x64"}, {"split_k", 1}, {"loader", "tma"}};
const Config copies = with(tma, {{"loader", "cp_async"}});

/// Rows that take 1.01, 1.02, ... times as long as the closed form says.
void add_rows(std::vector<Measurement>& rows, const Config& pins, int count) {
  const Values values = gemm_values(128, 128, 128, pins);
  for (int i = 1; i <= count; ++i)
    rows.push_back({&gemm(), values, gemm_us(Engine::Analytic, values) * (1 + 0.01 * i), 0});
}

Prediction predict_on(const Machine& machine, const Problem& problem, const Config& pins,
                      Options options = {}) {
  const Scratch scratch;
  options.machine = scratch.write("m.yaml", machine_yaml(machine));
  options.engine = "analytic";
  return predict(problem, pins, options);
}

TEST(Residuals, AreConformalQuantilesAndASmallGroupTakesThePooledOnes) {
  std::vector<Measurement> rows;
  add_rows(rows, tma, 59);
  add_rows(rows, copies, 14);
  Machine machine = h100();
  machine.residuals = residuals_of(machine, rows);
  const auto& groups = machine.residuals.at("analytic");
  EXPECT_EQ(machine.residuals.size(), 4U);
  EXPECT_FALSE(groups.contains(ResidualGroup::Copies));
  EXPECT_EQ(groups.at(ResidualGroup::Pooled).count, 73);

  const Prediction by_tma = predict_on(machine, gemm_problem(512, 512, 512), tma);
  EXPECT_NEAR(by_tma.low_us.value_or(0) / by_tma.predicted_us, 1.03, 1e-4);
  EXPECT_NEAR(by_tma.high_us.value_or(0) / by_tma.predicted_us, 1.57, 1e-4);
  const Prediction by_threads = predict_on(machine, gemm_problem(512, 512, 512), copies);
  EXPECT_NEAR(by_threads.low_us.value_or(0) / by_threads.predicted_us, 1.02, 1e-4);

  rows.resize(14);
  machine.residuals = residuals_of(machine, rows);
  EXPECT_FALSE(predict_on(machine, gemm_problem(512, 512, 512), tma).low_us);
}

TEST(Residuals, SustainedCallsAreAGroupWhateverLoadsThem) {
  const Demand demand = gemm().demand.evaluate(gemm_values(128, 128, 128, copies));
  EXPECT_EQ(group_of(demand, {.warm_l2 = true}), ResidualGroup::Copies);
  EXPECT_EQ(group_of(demand, {.sustained = true}), ResidualGroup::Sustained);
}

TEST(Residuals, RowsThatStraddleLinesAreAGroup) {
  const auto group_with = [](Int k) {
    return group_of(gemm().demand.evaluate(gemm_values(128, 128, k, tma)), {});
  };
  EXPECT_EQ(group_with(128), ResidualGroup::Tma);
  EXPECT_EQ(group_with(136), ResidualGroup::Straddling);
}

TEST(Residuals, AttentionSplitOverSeveralWavesHasItsOwnIntervalOrElseAttentions) {
  Machine machine = h100();
  machine.residuals = {{"analytic",
                        {{ResidualGroup::Softmax, {0.9, 1.1, 20}},
                         {ResidualGroup::SplitSoftmax, {0.5, 1.1, 20}},
                         {ResidualGroup::Pooled, {0.7, 1.1, 40}}}}};
  const auto low_share = [&](const Config& pins) {
    const Problem problem = {"attention", {{"batch", 2}, {"heads", 16}, {"seq", 2048}, {"head_dim", 128}}};
    const Prediction p = predict_on(machine, problem, pins);
    return p.low_us.value_or(0) / p.predicted_us;
  };
  const Config split = {{"reduction", "workspace"}, {"split_k", 4}};
  EXPECT_NEAR(low_share({{"split_k", 1}}), 0.9, 1e-9);
  EXPECT_NEAR(low_share(split), 0.5, 1e-9);
  machine.residuals.at("analytic").erase(ResidualGroup::SplitSoftmax);
  EXPECT_NEAR(low_share(split), 0.9, 1e-9);
}

TEST(Score, GivesCoverageTheErrorNearTheBestAndThePicks) {
  const Scratch scratch;
  const std::string row = "\ngemm,64,64,64,64x64x64,1x1,4,1,1,";
  const std::string csv = scratch.write(
      "m.csv", "kernel,m,n,k,tile,cluster,stages,math_warpgroups,dma_warps,measured_us,rank,origin" + row +
                   "4,1,best" + row + "3,,climb" + row + "5,,random" + row + "1000,,random");
  const std::string machine =
      scratch.write("m.yaml", "extends: h100\nresiduals: {sim: {pooled: {low: 0.1, high: 10, count: 20}}}");
  const Score result = score_files({csv}, scratch.path("rows.csv"), {.machine = machine});
  EXPECT_EQ(result.accuracy[0].interval_coverage, 0.75);
  EXPECT_FALSE(result.accuracy[1].interval_coverage);
  EXPECT_EQ(result.accuracy[0].near_best_measurements, 2U);
  EXPECT_LT(result.accuracy[0].near_best_worst_error, result.accuracy[0].worst_error);
  EXPECT_DOUBLE_EQ(result.picks.value_or(PickQuality{}).first_pick, 0.75);
  const auto cells = parse_csv(read_text_file(scratch.path("rows.csv")), "rows.csv").at(0).cells;
  EXPECT_NEAR(std::stod(cells.at("high_us")), 10 * std::stod(cells.at("sim_us")), 0.01);
}

TEST(Coverage, NotesOnlyWhatIsWellBeyondTheMeasurements) {
  const Values small = gemm_values(128, 128, 128, tma);
  const Config pins = settings_of(gemm().pipeline, SymbolKind::Knob, small);
  Machine machine = h100();
  machine.calibrated_over =
      coverage_of({{&gemm(), small, 2, 0}, {&gemm(), gemm_values(512, 512, 512, pins), 20, 0}});
  EXPECT_EQ(parse_machine(machine_yaml(machine), "m.yaml").calibrated_over, machine.calibrated_over);
  const auto notes = [&](const Problem& problem, const Config& changes = {}, const Options& options = {}) {
    return predict_on(machine, problem, with(pins, changes), options).outside_calibration;
  };

  const Problem inside = gemm_problem(1024, 64, 256, {{"lda", 65536}, {"batch", 3}});
  EXPECT_THAT(notes(inside), IsEmpty());
  EXPECT_THAT(notes(gemm_problem(1025, 64, 256)), ElementsAre("m is 1025, and was measured from 128 to 512"));
  EXPECT_THAT(notes(gemm_problem(512, 512, 512, {{"batch", 1000}})),
              ElementsAre(HasSubstr("measured calls took 2.0 to 20.0")));
  EXPECT_THAT(notes(gemm_problem(128, 128, 128, {{"bias", "yes"}}), {}, {.l2 = "warm"}),
              ElementsAre("bias yes was never measured", "l2 warm was never measured"));
  EXPECT_THAT(notes(inside, {{"dma_warps", 4}}), ElementsAre(HasSubstr("cannot be generated")));

  machine.calibrated_over = {{"attention", machine.calibrated_over.at("gemm")}};
  EXPECT_THAT(notes(inside), ElementsAre("no gemm kernel was measured"));
  machine.calibrated_over.clear();
  EXPECT_THAT(notes(inside), ElementsAre(HasSubstr("has no record")));
}

}  // namespace
}  // namespace wsmodel::test
