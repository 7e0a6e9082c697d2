#include "base/files.h"
#include "base/text.h"
#include "codegen/runtime/compiler.h"
#include "tests/kernels/gemm_cases.h"
#include "wsmodel/pipelines.h"

namespace wsmodel::test {
namespace {

/// The sources differ in which constants have names, and those are listed ahead of the kernel.
std::string ptx_of(const Problem& problem, const Config& pins) {
  const std::string ptx =
      compile_cuda_fully(generate(problem, pins, "k", {.engine = "analytic"}).source, Spills::Allowed).ptx;
  return ptx.substr(ptx.find(".entry"));
}

void expect_round_trip(const Problem& problem, const Values& values, bool compiles) {
  const Scratch scratch;
  const Config config = settings_of(gemm().pipeline, SymbolKind::Knob, values);
  const ExportedPipeline exported = export_pipeline(problem, config, {.engine = "analytic"});
  SCOPED_TRACE(problem_flags(exported.prediction) + " " + config_flags(exported.prediction));
  const Problem read = {scratch.write("exported.yaml", exported.text), {}};
  for (const char* engine : {"analytic", "ode", "sim"}) {
    const Prediction p = predict(read, {}, {.engine = engine});
    EXPECT_EQ(p.config, config);
    EXPECT_EQ(p.predicted_us, predict(problem, config, {.engine = engine}).predicted_us) << engine;
  }
  EXPECT_TRUE(!compiles || ptx_of(read, {}) == ptx_of(problem, config));
}

TEST(Export, RandomConfigsReadBackToTheSamePredictionAndCode) {
  std::mt19937_64 random(2);
  for (const Problem& problem :
       {gemm_problem(1000, 1500, 1400),
        gemm_problem(7, 520, 4096, {{"dtype", "fp16"}, {"epilogue", "bias+swiglu"}}),
        gemm_problem(265, 263, 329, {{"layout_a", "km"}, {"layout_b", "kn"}}),
        gemm_problem(384, 384, 1024, {{"dtype", "e4m3"}, {"scale", "row"}, {"gather", "yes"}}),
        gemm_problem(1001, 2008, 200, {{"batch", 2}, {"epilogue", "alpha+beta+gelu"}}),
        gemm_problem(24, 520, 1096, {{"dtype_b", "uint3"}, {"zero_points", "yes"}, {"group_size", 32}}),
        gemm_problem(200, 392, 528, {{"dtype", "e4m3"}, {"scale", "block"}}),
        gemm_problem(700, 392, 200, {{"group_rows", "100,0,599,1"}}),
        gemm_problem(333, 256, 256, {{"dtype_b", "int4"}, {"groups", 8}, {"skew", 100}})}) {
    const std::vector<Values> configs = Request(problem, {}, h100()).draw(12, random);
    for (std::size_t i = 0; i < configs.size(); ++i)
      expect_round_trip(problem, configs[i], i < 2 && lacks_nvrtc().empty());
  }
}

TEST(Export, ItsNumbersStayParameters) {
  const Scratch scratch;
  const ExportedPipeline exported = export_pipeline(gemm_problem(4096, 4096, 4096), {{"stagger", 0}});
  const Config changes = {{"tile_n", 96}, {"stages", 5}, {"cluster_m", 2}};
  const Prediction p = predict({scratch.write("e.yaml", exported.text), {{"m", 1000}, {"k", 776}}}, changes);
  EXPECT_THAT(p.config, testing::IsSupersetOf(changes));
  EXPECT_EQ(p.predicted_us, predict(gemm_problem(1000, 4096, 776), p.config).predicted_us);
}

TEST(Export, TheRowsAndGroupsFollowAnotherList) {
  const Scratch scratch;
  const Problem first = {"gemm", {{"n", 512}, {"k", 512}, {"group_rows", "100,0,3000"}}};
  const Prediction p =
      predict({scratch.write("e.yaml", export_pipeline(first).text), {{"group_rows", "700,900"}}});
  EXPECT_EQ(p.predicted_us,
            predict(gemm_problem(1600, 512, 512, {{"group_rows", "700,900"}}), p.config).predicted_us);
}

TEST(Export, RefusesAVariantThatItsStepsAreNotFor) {
  const Scratch scratch;
  const std::string path = scratch.write("e.yaml", export_pipeline(gemm_problem(512, 512, 512)).text);
  EXPECT_THAT(message_of<InputError>([&] {
                predict({path, {}}, {{"loader", "cp_async"}});
              }),
              HasSubstr("are written for tma"));
}

TEST(Export, AnEditWithAFaultIsNotGenerated) {
  const Scratch scratch;
  const std::string text =
      export_pipeline(gemm_problem(512, 512, 512), {{"store", "tma"}, {"split_k", 1}}).text;
  const std::string path = scratch.write("e.yaml", replace_all(text, "- fence", "- sync"));
  EXPECT_THAT(message_of<CheckFailed>([&] {
                generate({path, {}});
              }),
              AllOf(HasSubstr("without a fence"), HasSubstr("e.yaml:")));
}

TEST(Export, AFilesKernelNamesTheCommandThatPrintsItAgain) {
  const Scratch scratch;
  const std::string path =
      scratch.write("it's $mine.yaml", read_text_file("configs/pipelines/round_robin.yaml"));
  const std::string source = generate({path, {{"m", 512}}}, {}, "k").source;
  const std::size_t begin = source.find("generate '");
  ASSERT_NE(begin, std::string::npos);
  const std::string command = source.substr(begin, source.find("\n//\n", begin) - begin);
  const Outcome again = run_wsmodel(replace_all(command, "\n//", "") + " --name k");
  EXPECT_EQ(again.out, source) << again.err;
}

TEST(Export, ANameThatTheGeneratedCodeUsesIsPredictedButNotGenerated) {
  const Scratch scratch;
  const std::string text = read_text_file("configs/pipelines/round_robin.yaml");
  for (const std::string& edited : {text + "define: {smem: 3}\n", text + "define: {float: 3}\n",
                                    replace_all(text, "  turn: turns", "  turn: turns\n  cluster: turns")}) {
    const Problem problem = {scratch.write("e.yaml", edited), {{"m", 512}}};
    EXPECT_GT(predict(problem).predicted_us, 0);
    EXPECT_THAT(message_of<InputError>([&] { generate(problem); }),
                AllOf(HasSubstr("another use for the name"), HasSubstr("e.yaml:")));
  }
}

TEST(Export, TheEditedExampleCompilesWithoutSpills) {
  SKIP_IF(lacks_nvrtc());
  const GeneratedKernel kernel =
      generate({"configs/pipelines/round_robin.yaml", {}}, {{"math_warpgroups", 3}, {"tile_n", 192}}, "k");
  EXPECT_EQ(kernel.prediction.threads, 512);
  EXPECT_NO_THROW(compile_cuda(kernel.source));
}

}  // namespace
}  // namespace wsmodel::test
