#include <fmt/format.h>

#include "calibrate/measure/bench.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

TEST(AttentionOnGpu, RandomConfigsAreCorrectOnAwkwardProblems) {
  SKIP_IF(lacks_gpu());
  std::mt19937_64 random(1);
  Bench bench;
  for (Problem problem :
       {attention_problem(1, 2, 200, 128, {{"seq_kv", 72}, {"causal", "yes"}}),
        attention_problem(
            3, 14, 333, 256,
            {{"kv_heads", 2}, {"seq_kv", 1500}, {"causal", "yes"}, {"causal_align", "top_left"}}),
        attention_problem(3, 4, 96, 64,
                          {{"seq_kv", 128}, {"min_seq_kv", 32}, {"layout", "bshd"}, {"dtype", "fp16"}}),
        attention_problem(9, 8, 700, 128, {{"min_seq", 0}, {"lengths", "packed"}, {"causal", "yes"}}),
        attention_problem(5, 71, 2, 64,
                          {{"kv_heads", 1}, {"seq_kv", 3000}, {"min_seq_kv", 0}, {"page_size", 24}}),
        attention_problem(2, 6, 300, 128, {{"seq_kv", 5000}, {"dtype", "e4m3"}, {"dtype_o", "fp16"}})}) {
    problem.settings["lse"] = "yes";
    std::vector<Trial> trials;
    for (const Values& values : Request(problem, {}, h100()).draw(12, random))
      trials.push_back({&attention_family(), values});
    const BenchResult result = bench.run(trials, 1);
    for (std::size_t i = 0; i < trials.size(); ++i) {
      EXPECT_TRUE(result.trials[i].verdict.correct)
          << result.trials[i].verdict.fault << "\n"
          << attention_family().source(attention_family().pipeline, trials[i].values, "k").substr(0, 900);
    }
  }
}

TEST(AttentionOnGpu, TheCheckFailsAKernelWithTheWrongMask) {
  SKIP_IF(lacks_gpu());
  const auto trial = [](const char* align) {
    const Request request(
        attention_problem(1, 2, 300, 128, {{"seq_kv", 301}, {"causal", "yes"}, {"causal_align", align}}), {},
        h100());
    return Trial{&attention_family(), request.pick({.engine = "analytic"}, Legality::Generatable).values};
  };
  const BenchResult result = Bench().run({trial("top_left"), trial("bottom_right")}, 1);
  EXPECT_TRUE(result.trials[0].verdict.correct);
  EXPECT_THAT(result.trials[1].verdict.fault, HasSubstr("elements are wrong"));
}

TEST(AttentionOnGpu, CudnnIsTheBaselineUnderEveryMask) {
  SKIP_IF(lacks_gpu());
  Bench bench;
  for (const Problem& problem :
       {attention_problem(2, 4, 300, 64, {{"dtype", "fp16"}, {"layout", "bshd"}}),
        attention_problem(2, 8, 1000, 128, {{"kv_heads", 2}, {"causal", "yes"}, {"lse", "yes"}}),
        attention_problem(1, 4, 200, 256, {{"seq_kv", 900}, {"causal", "yes"}}),
        attention_problem(1, 4, 200, 128, {{"seq_kv", 900}, {"causal", "yes"}, {"causal_align", "top_left"}}),
        attention_problem(1, 4, 700, 128, {{"seq_kv", 900}, {"causal", "yes"}, {"window", 100}}),
        attention_problem(5, 8, 1, 128, {{"kv_heads", 2}, {"seq_kv", 3000}})}) {
    const Values values =
        Request(problem, {}, h100()).pick({.engine = "analytic"}, Legality::Generatable).values;
    const BenchResult result = bench.run({{&attention_family(), values}}, BenchOptions{});
    SKIP_IF(result.baseline_gap.find("not installed") == std::string::npos ? "" : result.baseline_gap);
    EXPECT_EQ(result.baseline_name, "cudnn") << result.baseline_gap;
  }
}

TEST(AttentionOnGpu, AProgramBuildsAndCallsTheGeneratedFunction) {
  SKIP_IF(lacks_nvcc());
  const Scratch scratch;
  const Problem problem = attention_problem(1, 2, 300, 64, {{"causal", "yes"}});
  const std::string kernel = scratch.write(
      "attend.cu",
      generate(problem, {{"split_k", 2}, {"tile_n", 64}}, "attend", {.engine = "analytic"}).source);
  const Outcome built = shell(
      fmt::format("nvcc -gencode=arch=compute_90a,code=sm_90a -I{} {} tests/gpu/attention_caller.cu -o {}",
                  scratch.path(""), kernel, scratch.path("caller")));
  ASSERT_EQ(built.status, 0) << built.err;
  EXPECT_EQ(built.err, "");
  SKIP_IF(lacks_gpu());
  const Outcome ran = shell(scratch.path("caller"));
  EXPECT_EQ(ran.status, 0) << ran.out;
}

}  // namespace
}  // namespace wsmodel::test
