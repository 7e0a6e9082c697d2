#include "wsmodel/explain.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

double part_us(const Prediction& p, const std::string& name) {
  return std::map<std::string, double>(p.breakdown_us.begin(), p.breakdown_us.end()).at(name);
}

TEST(Explain, ThePartsSumToTheTimeAndTheFloorLiesBelow) {
  std::mt19937_64 random(5);
  for (const Problem& problem :
       {gemm_problem(1, 8, 8), gemm_problem(16, 6144, 4096), gemm_problem(1100, 2000, 520),
        gemm_problem(2048, 4096, 1024, {{"dtype", "e4m3"}})}) {
    const Request request(problem, {}, h100());
    std::vector<Values> configs = request.draw(6, random);
    configs.push_back(request.pick({}, Legality::Generatable).values);
    for (const Values& values : configs) {
      for (const Engine engine : {Engine::Sim, Engine::Ode, Engine::Analytic}) {
        const Prediction p = request.describe(values, engine, estimate(engine, request.subject(), values));
        SCOPED_TRACE(p.engine + " " + problem_flags(p) + " " + config_flags(p));
        double sum_us = 0;
        for (const auto& [name, us] : p.breakdown_us) {
          EXPECT_GE(us, 0) << name;
          sum_us += us;
        }
        EXPECT_NEAR(sum_us, p.predicted_us, 1e-6 * p.predicted_us);
        EXPECT_LT(p.floor_us, p.predicted_us);
      }
    }
  }
}

TEST(Explain, ALastWaveOfOneTileIsIdleTime) {
  const Config pins = {{"tile", "128x256x64"}, {"split_k", 1}, {"cluster", "1x1"}, {"swap", "no"}};
  for (const char* engine : {"sim", "ode", "analytic"}) {
    const Prediction full =
        predict(gemm_problem(Int{12} * 128, Int{11} * 256, 4096), pins, {.engine = engine});
    const Prediction over =
        predict(gemm_problem(Int{19} * 128, Int{7} * 256, 4096), pins, {.engine = engine});
    EXPECT_LT(part_us(full, "idle"), 0.05 * full.predicted_us) << engine;
    EXPECT_NEAR(part_us(over, "idle"), 0.45 * over.predicted_us, 0.05 * over.predicted_us) << engine;
  }
}

TEST(Explain, TheFloorIsOfTheProblemAlone) {
  const Options quick = {.engine = "analytic"};
  const Problem square = gemm_problem(4096, 4096, 4096);
  EXPECT_EQ(predict(square, {}, quick).floor_us, predict(square, {{"tile", "64x72x64"}}, quick).floor_us);
  EXPECT_EQ(predict(square, {}, quick).floor_bound, "tensor");
  EXPECT_EQ(predict(gemm_problem(1, 8192, 8192), {}, quick).floor_bound, "dram");
  EXPECT_EQ(predict(gemm_problem(8, 8, 8), {}, quick).floor_bound, "launch");
}

TEST(Explain, EachGainIsThatOfPredictingTheChange) {
  const Problem problem = gemm_problem(2048, 2048, 2048);
  const Explanation explanation = explain(problem, {{"tile", "128x128x64"}, {"stages", 2}}, {.changes = 4});
  ASSERT_EQ(explanation.changes.size(), 4U);
  double previous = 1;
  bool deepens = false;
  for (const Change& change : explanation.changes) {
    const double after_us = predict(problem, with(explanation.prediction.config, change.knobs)).predicted_us;
    EXPECT_DOUBLE_EQ(change.gain, 1 - after_us / explanation.prediction.predicted_us);
    EXPECT_LE(change.gain, std::exchange(previous, change.gain));
    deepens |= change.knobs.contains("stages") && !change.is_solvers_pick;
  }
  EXPECT_TRUE(deepens);
}

TEST(Explain, SuggestsPaddingAMisalignedPitch) {
  const Explanation explanation = explain(gemm_problem(2048, 2048, 2047), {}, {}, {.engine = "analytic"});
  ASSERT_FALSE(explanation.changes.empty());
  EXPECT_FALSE(explanation.changes[0].settings.empty());
  EXPECT_GT(explanation.changes[0].gain, 0.3);
}

TEST(Explain, ALongKernelGetsItsChangesFromTheEngineToo) {
  const Problem problem = gemm_problem(65536, 65536, 16392);
  const Config pins = {{"tile", "128x128x64"}, {"stages", 2}};
  const Explanation explanation = explain(problem, pins, {.changes = 10}, {.engine = "ode"});
  ASSERT_GT(explanation.prediction.predicted_us, 100'000);
  bool deepens = false;
  bool pads = false;
  for (const Change& change : explanation.changes) {
    const Prediction after = predict(change.prediction.problem, change.prediction.config, {.engine = "ode"});
    EXPECT_DOUBLE_EQ(change.gain, 1 - after.predicted_us / explanation.prediction.predicted_us);
    EXPECT_GE(change.gain, 0.01);
    deepens |= change.settings.empty() && change.knobs.contains("stages") && !change.is_solvers_pick;
    pads |= change.settings.contains("lda");
  }
  EXPECT_TRUE(deepens);
  EXPECT_TRUE(pads);
}

MeasuredComparison compared(const Problem& problem, const Options& true_conditions, double factor = 1) {
  const Config config = predict(problem).config;
  const double measured_us = factor * predict(problem, config, true_conditions).predicted_us;
  return explain(problem, config, {.changes = 0, .measured_us = measured_us}).measured.value();
}

TEST(Explain, AMeasuredTimeIsPutDownToItsConditions) {
  const Problem decode = gemm_problem(16, 2048, 4096);
  EXPECT_EQ(compared(decode, {}).in_interval, true);

  const MeasuredComparison warm = compared(decode, {.l2 = "warm"});
  EXPECT_EQ(warm.in_interval, false);
  EXPECT_EQ(warm.explained_by.at(0).l2, "warm");
  EXPECT_EQ(compared(gemm_problem(4096, 4096, 4096), {.regime = "sustained"}).explained_by.at(0).regime,
            "sustained");

  const MeasuredComparison slow = compared(decode, {}, 3);
  EXPECT_EQ(slow.in_interval, false);
  EXPECT_TRUE(slow.explained_by.empty());
  EXPECT_THROW(compared(decode, {}, -1), InputError);
}

TEST(SimulationFiles, TheTracesSlicesNeverOverlapOnATrack) {
  const Scratch scratch;
  const Simulation simulation =
      simulate_to_files(gemm_problem(2048, 4096, 512), {{"stages", 3}}, {.trace = scratch.path("t.json")});
  const auto trace = nlohmann::json::parse(read_text_file(scratch.path("t.json")));
  std::map<int, double> ends;
  std::set<std::string> names;
  for (const auto& event : trace["traceEvents"]) {
    names.insert(event["ph"] == "M" ? event["args"]["name"] : event["name"]);
    if (event["ph"] != "X") continue;
    const double begin = event["ts"];
    EXPECT_GE(begin, std::exchange(ends[event["tid"]], begin + event["dur"].get<double>()));
    EXPECT_LE(begin, simulation.prediction.predicted_us);
  }
  EXPECT_THAT(names, testing::IsSupersetOf({"dma 0", "math 0", "ring", "ring 2", "clock", "wait_tensor"}));
}

TEST(SimulationFiles, ThePageIsSelfContainedWhateverThePipelineIsCalled) {
  const Scratch scratch;
  const std::string path =
      scratch.write("<!--<script>&.yaml", read_text_file("configs/pipelines/two_dma_warps.yaml"));
  simulate_to_files({path, {{"m", 512}, {"k", 512}}}, {}, {.html = scratch.path("page.html")});
  const std::string page = read_text_file(scratch.path("page.html"));
  EXPECT_THAT(page, HasSubstr("b_ring"));
  for (const char* absent : {"<!--<script>", "src=", "href=\"http", "url(", "@import", "fetch("})
    EXPECT_EQ(page.find(absent), std::string::npos) << absent;
}

}  // namespace
}  // namespace wsmodel::test
