// What a computer may lack, each with a stand-in for the driver or a real limit.

#include <fmt/format.h>

#include "base/files.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

using testing::ElementsAre;

TEST(Faults, EachLackOfTheGpuIsOneLineThatSaysWhatToDo) {
  const Scratch scratch;
  const std::string toolkit = stand_in_toolkit(scratch, "-DcuStreamCreate=absent");
  const std::vector<std::array<std::string, 3>> cases = {
      {"INIT=100", "cannot use the GPU", "check nvidia-smi"},
      {"INIT=803", "cannot use the GPU", "update the driver"},
      {"MAJOR=8", "compute capability 8.0", "pick an H100"},
      {"CONTEXT=2", "out of memory", "take a smaller problem"},
      {"", "too old: it lacks cuStreamCreate", "CUDA 12.4 or later"}};
  for (const auto& [environment, cause, remedy] : cases) {
    const Outcome outcome = run_wsmodel("validate gemm --m 64 --n 64 --k 64",
                                        fmt::format("{} CUDA_HOME={}", environment, toolkit));
    EXPECT_EQ(outcome.status, 3) << environment;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(cause), HasSubstr(remedy)));
    EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
  }
}

TEST(Faults, ADiskThatFillsLeavesTheOldFileAndNoOther) {
  for (const char* command :
       {"generate gemm --m 64 --n 64 --k 64 -o", "export gemm --m 64 --n 64 --k 64 -o",
        "simulate gemm --m 64 --n 64 --k 64 --html", "simulate gemm --m 64 --n 64 --k 4096 --trace",
        "score data/h100/fused.csv -o"}) {
    const Scratch scratch;
    const std::string path = scratch.write("kept", "old");
    const Outcome outcome = run_wsmodel(fmt::format("{} {}", command, path), "prlimit --fsize=1000");
    EXPECT_EQ(outcome.status, 3) << command;
    EXPECT_THAT(outcome.err, HasSubstr("cannot write " + path));
    EXPECT_EQ(read_text_file(path), "old");
    const std::filesystem::directory_iterator files(scratch.path(""));
    EXPECT_THAT(std::vector<std::filesystem::path>(begin(files), end(files)), ElementsAre(path));
  }
}

}  // namespace
}  // namespace wsmodel::test
