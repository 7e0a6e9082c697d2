#include "formats/cutlass.h"

#include <fmt/format.h>

#include "base/csv.h"
#include "base/files.h"
#include "base/text.h"
#include "tests/support.h"
#include "wsmodel/pipelines.h"

namespace wsmodel::test {
namespace {

using testing::IsSupersetOf;

const std::string prefix = "cutlass3x_sm90_tensorop_gemm_";
const std::string cooperative =
    prefix + "bf16_bf16_f32_void_bf16_128x256x64_2x1x1_0_tnt_align8_warpspecialized_cooperative_epi_tma";

Prediction predicted(const std::string& name) {
  const PinnedProblem named = from_cutlass(name, {gemm_problem(2048, 2048, 2048), {}});
  return predict(named.problem, named.pins, {.engine = "analytic"});
}

TEST(Cutlass, ANameSetsTheTypesLayoutsAndKnobs) {
  const Prediction p = predicted(
      prefix +
      "e4m3_e5m2_f32_f16_f16_64x128x128_1x2x1_5_tnn_align16_warpspecialized_pingpong_fp8_fastaccum_epi_tma");
  EXPECT_THAT(p.problem.settings, IsSupersetOf(Settings{{"dtype_a", "e4m3"},
                                                        {"dtype_b", "e5m2"},
                                                        {"dtype_d", "fp16"},
                                                        {"accumulation", "fast"},
                                                        {"layout_d", "nm"},
                                                        {"source_c", "yes"}}));
  EXPECT_THAT(
      p.config,
      IsSupersetOf(Config{
          {"tile_m", 64}, {"tile_k", 128}, {"cluster_n", 2}, {"stages", 5}, {"schedule", "pingpong"}}));
  EXPECT_THAT(
      predicted(prefix +
                "f16_f16_f32_f16_f16_128x128x64_1x1x1_0_ntt_align8_stream_k_warpspecialized_cooperative")
          .config,
      IsSupersetOf(Config{{"reduction", "stream_k"}, {"store", "direct"}}));
}

TEST(Cutlass, ZeroStagesAreAsManyAsItsBuilderTook) {
  const std::vector<CsvRow> rows = parse_csv(read_text_file("data/h100/cutlass.csv"), "cutlass.csv");
  ASSERT_GE(rows.size(), 12U);
  for (std::size_t i = 0; i < 12; ++i) {
    const std::string& name = rows[i].cells.at("operation");
    EXPECT_EQ(to_string(predicted(name).config.at("stages")), rows[i].cells.at("stages")) << name;
  }
}

TEST(Cutlass, ANameThatIsNotModelledSaysWhy) {
  const auto refusal = [](const std::string& from, const std::string& to) {
    return message_of<InputError>([&] { predicted(replace_all(cooperative, from, to)); });
  };
  EXPECT_THAT(refusal("sm90", "sm80"), HasSubstr("expected cutlass3x_sm90"));
  EXPECT_THAT(refusal("bf16_bf16", "s8_s8"), HasSubstr("'s8' is not modelled"));
  EXPECT_THAT(refusal("align8", "align2"), HasSubstr("without TMA"));
  EXPECT_THAT(refusal("_epi_tma", "_2sm"), HasSubstr("'2sm' in the name"));
  EXPECT_THAT(run_wsmodel("predict gemm --m 8 --n 8 --k 8 --dtype fp16 --cutlass " + cooperative).err,
              HasSubstr("contradicts"));
}

TEST(Cutlass, ANameAlsoStandsForTheKnobsOfGemm) {
  EXPECT_THAT(run_wsmodel("generate gemm --m 4096 --n 4096 --k 4096 --cutlass " + cooperative).out,
              HasSubstr("--tile-m 128 --tile-n 256 --cluster-m 2"));
}

TEST(Cutlass, AProfilersRowsAreScoredInMillisecondsIfTheyRan) {
  const Scratch scratch;
  const std::string time = std::to_string(2e-3 * predicted(cooperative).predicted_us);
  std::string text =
      "Problem,Provider,Operation,Disposition,Status,m,n,k,A,beta,raster_order,swizzle_size,Runtime\n";
  for (const std::string& head :
       {"CUTLASS," + cooperative + ",passed", "CUTLASS," + cooperative + ",not_verified",
        "CUTLASS," + cooperative + ",incorrect", "cuBLAS," + cooperative + ",passed",
        std::string("CUTLASS,cutlass_simt_sgemm_128x128_8x2_nn_align1,passed")})
    text += fmt::format("1,{},success,2048,2048,2048,bf16:row,0,heuristic,1,{}\n", head, time);
  std::string warnings;
  const std::vector<Accuracy> scores = score(
      scratch.write("p.csv", text), {.on_warning = [&](const std::string& message) { warnings += message; }});
  const auto analytic =
      std::find_if(scores.begin(), scores.end(), [](const Accuracy& a) { return a.engine == "analytic"; });
  ASSERT_NE(analytic, scores.end());
  EXPECT_EQ(analytic->measurements, 2U);
  EXPECT_NEAR(analytic->mean_error, 0.5, 1e-3);
  EXPECT_THAT(warnings, HasSubstr("3"));
}

TEST(Cutlass, OnlyAStreamKKernelTakesTheProfilersSlices) {
  const auto split_of = [](const std::string& name) {
    const std::string text = "Operation,m,n,k,split_k_slices,Runtime\n" + name + ",256,512,16384,4,0.074";
    return as_sweep_row(parse_csv(text, "p.csv").at(0), h100().limits).value().cells.at("split_k");
  };
  EXPECT_EQ(split_of(cooperative), "1");
  EXPECT_EQ(split_of(replace_all(cooperative, "_warpspecialized", "_stream_k_warpspecialized")), "4");
}

double mean_error(const std::string& path) {
  for (const Accuracy& accuracy : score(path)) {
    if (accuracy.engine == "sim") return accuracy.mean_error;
  }
  return 1;
}

TEST(OthersKernels, CutlassIsPredictedWithinEightPercent) {
  EXPECT_LT(mean_error("data/h100/cutlass.csv"), 0.08);
}
TEST(OthersKernels, ThePilotIsPredictedWithinSixPercent) {
  EXPECT_LT(mean_error("data/h100/pilot_gemm.csv"), 0.06);
}

}  // namespace
}  // namespace wsmodel::test
