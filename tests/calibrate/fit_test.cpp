#include "calibrate/fit.h"

#include "api/sweep_results.h"
#include "kernels/gemm/terms.h"
#include "model/files.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

TEST(Fit, RecoversAMachineFromItsTimesDespiteOutliers) {
  Machine truth = h100();
  truth.rates.dram_gb_per_s *= 1.5;
  truth.rates.launch_us *= 0.7;
  truth.rates.clock_mhz *= 0.9;
  std::mt19937_64 random(1);
  std::vector<Measurement> measurements;
  for (const auto& [m, n, k] : {std::tuple{64, 16384, 4096},
                                {128, 128, 64},
                                {256, 256, 4096},
                                {2048, 2048, 2048},
                                {4096, 4096, 256}}) {
    for (const Values& values : Request(gemm_problem(m, n, k), {}, truth).draw(150, random)) {
      const Estimate exact = estimate(Engine::Analytic, {gemm().pipeline, gemm().demand, truth}, values);
      const double outlier = measurements.size() % 40 == 0 ? 3 : 1;
      measurements.push_back({&gemm(), values, exact.time_us * outlier, exact.clock_mhz});
    }
  }
  const Rates fitted = fit_machine(h100(), measurements, {.simulator_rounds = 0}).rates;
  EXPECT_NEAR(fitted.dram_gb_per_s / truth.rates.dram_gb_per_s, 1, 0.05);
  EXPECT_NEAR(fitted.launch_us / truth.rates.launch_us, 1, 0.1);
  EXPECT_NEAR(fitted.clock_mhz / truth.rates.clock_mhz, 1, 0.01);
  EXPECT_EQ(fitted.tensor_flop_per_cycle, 4096);
}

TEST(Calibrate, RefitsSavedMeasurementsWithoutAGpu) {
  const Scratch scratch;
  const std::string all = read_text_file("data/h100/calibration.csv");
  const std::string csv = scratch.write("some.csv", all.substr(0, all.find('\n', 40'000) + 1));
  Machine wrong = h100();
  wrong.rates.launch_us *= 3;
  const Options start = {.machine = scratch.write("wrong.yaml", machine_yaml(wrong))};

  const Calibration calibration = calibrate(scratch.path("mine.yaml"), {.from = csv}, start);
  EXPECT_GT(score(csv, start)[0].mean_error, 0.3);
  EXPECT_LT(calibration.accuracy[0].mean_error, 0.1);
  const Machine written = load_machine(scratch.path("mine.yaml"));
  EXPECT_EQ(written.name, "mine");
  EXPECT_EQ(written.calibration.gpu, h100().calibration.gpu);
}

TEST(Accuracy, GoodConfigsOutsideTheFitAreWithinTenPercent) {
  for (const Accuracy& accuracy : score("data/h100/held_out.csv")) {
    EXPECT_GT(accuracy.measurements, 300U);
    if (accuracy.engine == "paper") continue;
    EXPECT_LT(accuracy.ranked_mean_error.value_or(1), 0.10) << accuracy.engine;
    if (accuracy.engine != "sim") continue;
    // Random configs bring the simulator above a tenth: this bound holds the documented figure.
    EXPECT_LT(accuracy.mean_error, 0.11);
  }
}

TEST(Accuracy, TheGapToTheBlockingLoaderIsPredictedWithinAFifth) {
  std::map<std::pair<Int, Int>, std::pair<double, double>> measured_and_predicted;
  for (const Measurement& m : read_measurements("data/h100/gather.csv", h100().limits).measurements) {
    const auto at = [&](const char* name) { return gemm().pipeline.value_of(name, m.values); };
    if (at("tma_warps") == 0)
      measured_and_predicted[{at("dma_warps"), at("loader")}] = {m.time_us, gemm_us(Engine::Sim, m.values)};
  }
  for (const Int warps : {4, 8}) {
    const auto [free, free_prediction] = measured_and_predicted.at({warps, wsmodel::gemm::CpAsync});
    const auto [blocking, blocking_prediction] =
        measured_and_predicted.at({warps, wsmodel::gemm::CpAsyncWait});
    EXPECT_NEAR(blocking_prediction - free_prediction, blocking - free, (blocking - free) / 5) << warps;
  }
}

}  // namespace
}  // namespace wsmodel::test
