#include "base/files.h"
#include "base/parallel.h"
#include "calibrate/probes/probe_kernels.h"
#include "codegen/runtime/compiler.h"
#include "solver/walker.h"
#include "tests/support.h"
#include "workflows/sweep/plan.h"

namespace wsmodel::test {
namespace {

using testing::ContainsRegex;
using testing::Not;

std::string source_of(const Values& values) { return gemm().source(gemm().pipeline, values, "kernel"); }

/// Random problems and configs, and the widest tile of each height and schedule, where registers are
/// scarcest.
std::vector<Values> spread_of_configs() {
  std::mt19937_64 random(1);
  std::vector<Values> spread;
  for (const std::string path : {"configs/sweeps/random_pairs.yaml", "configs/sweeps/quantized_pairs.yaml"}) {
    const SweepPlan plan = parse_sweep(read_text_file(path), path, h100());
    for (std::size_t i = 0; i < plan.points; i += 16)
      spread.push_back(Request(gemm(), PointFinder(plan).at(i).binding, h100()).draw(1, random).at(0));
  }

  const Config pins = {{"stages", 2},  {"cluster", "1x2"}, {"dma_warps", 1},  {"tile_k", 64},
                       {"swap", "no"}, {"split_k", 1},     {"ctas_per_sm", 1}};
  const Space space = Request(gemm_problem(4096, 4096, 4096), pins, h100()).space(Legality::Generatable);
  std::map<std::array<Int, 3>, Values> widest;
  Walker(space, space.open()).for_each(space.base(), [&](const Values& values) {
    const auto at = [&](const char* name) { return gemm().pipeline.value_of(name, values); };
    widest.try_emplace({at("tile_m"), at("math_warpgroups"), at("schedule")}, space.derived(values));
  });
  for (const auto& entry : widest) spread.push_back(entry.second);
  return spread;
}

TEST(Nvrtc, ASpreadOfConfigsCompilesWithNoSpillOrSerialization) {
  SKIP_IF(lacks_nvrtc());
  const std::vector<Values> spread = spread_of_configs();
  ASSERT_GT(spread.size(), 40U);
  parallel_for(spread.size(), [&](std::size_t i) {
    const std::string source = source_of(spread[i]);
    EXPECT_EQ(message_of<CheckFailed>([&] { compile_cuda(source); }), "(nothing was thrown)")
        << source.substr(0, 600);
  });
}

TEST(Printer, AKernelHasEveryParameterThatItsCodeReads) {
  const std::string path = "configs/sweeps/stress.yaml";
  const SweepPlan plan = parse_sweep(read_text_file(path), path, h100());
  constexpr std::size_t stride = 13;
  parallel_for(plan.points / stride, [&](std::size_t i) {
    std::mt19937_64 random(i);
    const auto point = PointFinder(plan).at(i * stride);
    const Family& family = *point.family;
    for (const Values& values : Request(family, point.binding, h100()).draw(1, random)) {
      const std::string source = family.source(family.pipeline, values, "kernel");
      const std::size_t begin = source.find("struct Params {");
      const std::string declared = source.substr(begin, source.find('}', begin) - begin);
      for (const std::string use : {"params.", "params_.", "params_->"}) {
        for (std::size_t at = 0; (at = source.find(use, at)) != std::string::npos;) {
          at += use.size();
          const std::string name =
              source.substr(at, source.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at) - at);
          EXPECT_THAT(declared, ContainsRegex("[ *]" + name + "[,;]")) << source.substr(0, begin);
        }
      }
    }
  });
}

TEST(Nvrtc, TheMicrobenchmarksCompileWithNoSpillOrSerialization) {
  SKIP_IF(lacks_nvrtc());
  EXPECT_EQ(message_of<CheckFailed>([] { compile_cuda(probe_source()); }), "(nothing was thrown)");
}

// The compiler may move such a load ahead of the wait for the kernel that writes its data.
TEST(Nvrtc, NoKernelTakesItsInputsForReadOnly) {
  SKIP_IF(lacks_nvrtc());
  for (const Problem& problem :
       {attention_problem(2, 4, 1, 128, {{"seq_kv", 900}, {"page_size", 16}, {"dtype", "e4m3"}}),
        gemm_problem(300, 256, 256,
                     {{"groups", 4}, {"gather", "yes"}, {"dtype", "e4m3"}, {"scale", "row"}})}) {
    const std::string ptx = compile_cuda_fully(generate(problem, {}, "k", {.engine = "analytic"}).source).ptx;
    EXPECT_THAT(ptx, AllOf(HasSubstr("griddepcontrol.wait"), testing::Not(HasSubstr("ld.global.nc"))));
  }
}

TEST(Nvrtc, TwoWarpsGatherATallSplitTileWithNoSpill) {
  SKIP_IF(lacks_nvrtc());
  const Values values =
      gemm_values(gemm_problem(384, 384, 256, {{"dtype", "e4m3"}, {"scale", "row"}, {"gather", "yes"}}),
                  {{"tile", "256x56x128"},
                   {"swap", "no"},
                   {"reduction", "workspace"},
                   {"split_k", 12},
                   {"loader", "cp_async_wait"},
                   {"tma_operand", "none"},
                   {"math_warpgroups", 2},
                   {"dma_warps", 2},
                   {"stages", 3},
                   {"cluster", "1x1"}});
  EXPECT_EQ(message_of<CheckFailed>([&] { compile_cuda(source_of(values)); }), "(nothing was thrown)");
}

TEST(Nvrtc, ASpillIsAFailure) {
  SKIP_IF(lacks_nvrtc());
  Values values = gemm_values(
      512, 512, 512, {{"tile", "128x128x64"}, {"math_warpgroups", 1}, {"stages", 2}, {"swap", "no"}});
  values[*gemm().pipeline.find("tile_n")] = 256;
  EXPECT_THAT(message_of<CheckFailed>([&] { compile_cuda(source_of(values)); }),
              HasSubstr("would run slowly"));
}

TEST(PtxasLog, SerializationIsAFailure) {
  EXPECT_EQ(performance_fault("ptxas : 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"),
            "");
  EXPECT_NE(performance_fault("ptxas : 0 bytes stack frame, 40 bytes spill stores, 40 bytes spill loads\n"),
            "");
  EXPECT_NE(performance_fault("ptxas info : (C7510) Potential Performance Loss\n"), "");
}

TEST(Nvcc, TwoKernelsLinkIntoOneProgramWithACCaller) {
  SKIP_IF(lacks_nvcc());
  const Scratch scratch;
  scratch.write("one.cu", generate(gemm_problem(4096, 4096, 4096), {}, "one").source);
  scratch.write("two.cu",
                generate(gemm_problem(16, 512, 515, {{"gather", "yes"}, {"epilogue", "beta+swiglu"}}),
                         {{"reduction", "workspace"}}, "two")
                    .source);
  scratch.write("main.c", R"(
    #define one_DECLARATIONS_ONLY
    #define two_DECLARATIONS_ONLY
    #include "one.cu"
    #include "two.cu"
    #include <stdio.h>
    int main(void) {
      one_args empty = {sizeof empty, 0, 8, 8};
      two_args unsized = {0};
      one_args misaligned = {sizeof misaligned, 8, 8, 8, (void*)16, (void*)16, (void*)18};
      printf("%d %d\n", one(&empty, 0), (int)one_workspace_bytes(&empty));
      puts(two_status_text(two(&unsized, 0)));
      puts(one_status_text(one(&misaligned, 0)));
    })");
  // -arch=sm_90a adds a pass for plain sm_90, which must compile too.
  const Outcome outcome = shell("cd " + scratch.path("") +
                                " && nvcc -arch=sm_90a -Werror all-warnings -Xcompiler -Wunused-parameter "
                                "one.cu two.cu main.c && ./a.out");
  EXPECT_EQ(outcome.err, "");
  // A unique global symbol would be shared with a kernel of the same name in another library.
  EXPECT_EQ(shell("nm " + scratch.path("a.out") + " | grep -c ' u .*_detail'").out, "0\n");
  EXPECT_THAT(outcome.out, AllOf(testing::StartsWith("0 0\n"), HasSubstr("args->size"),
                                 HasSubstr("aligned as the kernel was generated for")));
}

TEST(Printer, PrintsThePipelinesOwnSteps) {
  const Values values = gemm_values(512, 512, 512, {{"store", "tma"}});
  Pipeline changed = gemm().pipeline;
  changed.roles[1].body.push_back(Wait{Unit::Tensor, 7});
  EXPECT_THAT(gemm().source(changed, values, "kernel"),
              HasSubstr("wait_for_stores<0>();\n  wait_for_mmas<7>();\n}"));
  changed.roles[1].body.emplace_back(AtomicArrive{});
  EXPECT_THROW(static_cast<void>(gemm().source(changed, values, "kernel")), InputError);
}

TEST(Printer, LanesThatAlsoStorePlainlyAreCountedTwice) {
  const auto source = [](Int k, const char* loader) {
    return gemm().source(gemm().pipeline, gemm_values(512, 512, k, {{"loader", loader}}), "kernel");
  };
  EXPECT_THAT(source(513, "cp_async"), AllOf(ContainsRegex(R"(put_on_landing\(\);\s+ring.put_lanes\(\);)"),
                                             ContainsRegex(R"(initialize\(warp,[^;]* 64[,)])")));
  for (const std::string& once : {source(514, "cp_async"), source(513, "cp_async_wait")}) {
    EXPECT_THAT(once, ContainsRegex(R"(initialize\(warp,[^;]* 32[,)])"));
    EXPECT_THAT(once, Not(ContainsRegex(R"(ring.put_\w+\(\);\s+ring.put_)")));
  }
}

TEST(Printer, TheCommandInTheHeaderPrintsTheSameFile) {
  const std::string source = generate(gemm_problem(777, 5120, 1280)).source;
  const std::size_t begin = source.find("generate gemm");
  std::string command = source.substr(begin, source.find("//\n", begin) - begin);
  std::erase_if(command, [](char c) { return c == '/' || c == '\n'; });
  EXPECT_EQ(run_wsmodel(command).out, source);
}

}  // namespace
}  // namespace wsmodel::test
