#include "tests/support.h"
#include "wsmodel/sweeps.h"

namespace wsmodel::test {
namespace {

std::string lacks_node() { return shell("node --version").status == 0 ? "" : "needs Node.js"; }

std::string drawn(const std::string& page) {
  const Outcome outcome = shell("node tests/workflows/draw_plots.js " + page);
  return outcome.out + outcome.err;
}

std::string plots_of(const std::string& sweep) {
  const Scratch scratch;
  sweep_to_files(scratch.write("s.yaml", sweep), scratch.path("s.csv"), {.html = scratch.path("s.html")},
                 closed_form);
  return drawn(scratch.path("s.html"));
}

TEST(Plots, EachAxisHasAPlotWithALineForEachProblemInAMergeToo) {
  SKIP_IF(lacks_node());
  const std::string sweep = R"(problems: [{kernel: gemm, m: [16, 256, 4096], n: 6144, k: 4096}]
machine: {sms: [108, 132, 160], dram_gb_per_s: [3000, 6000]})";
  const std::string expected =
      "predicted_us by m: 3 3 3 3 3 3\n"
      "predicted_us by machine_sms: 3 3 3 3 3 3\n"
      "predicted_us by machine_dram_gb_per_s: 2 2 2 2 2 2 2 2 2\n";
  EXPECT_EQ(plots_of(sweep), expected);

  const Scratch scratch;
  const std::vector<std::string> shards = {scratch.path("0.csv"), scratch.path("1.csv")};
  for (std::size_t i = 0; i < 2; ++i)
    sweep_to_files(scratch.write("s.yaml", sweep), shards[i], {.shard = Shard{i, 2}}, closed_form);
  merge_shards(shards, scratch.path("all.csv"), scratch.path("all.html"));
  EXPECT_EQ(drawn(scratch.path("all.html")), expected);
}

TEST(Plots, APinnedKnobIsAnAxisAndUnrelatedShapesAreNotJoined) {
  SKIP_IF(lacks_node());
  EXPECT_EQ(
      plots_of(R"(problems: [{kernel: gemm, m: 64, n: 256, k: 512}, {kernel: gemm, m: 128, n: 512, k: 512}]
configs: {stages: [2, 3, 4], best: 2})"),
      "predicted_us by m: 1 1 1 1 1 1\n"
      "predicted_us by n: 1 1 1 1 1 1\n"
      "predicted_us by stages: 3 3\n");
}

}  // namespace
}  // namespace wsmodel::test
