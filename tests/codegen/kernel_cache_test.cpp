#include "codegen/runtime/kernel_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/files.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

namespace fs = std::filesystem;

const KernelRecipe recipe = {"code", [] { return "// For m = 1\ncode"; }, "a kernel", "NVRTC 13.0 -O3",
                             "h100"};

class Cache : public testing::Test {
 protected:
  [[nodiscard]] CachedCubin get(const KernelRecipe& wanted = recipe,
                                const std::string& folder = "cache") const {
    return KernelCache(scratch.path(folder)).get(wanted, [](const std::string& source) {
      return Compilation{std::string("\0cubin of ", 10) + source, "the ptx", "the log"};
    });
  }
  [[nodiscard]] fs::path entry() const { return fs::path(scratch.path("cache")) / get().key; }

  /// Runs `get` in a new process, which succeeds if it gets the right cubin.
  pid_t start(const KernelCache::Compile& compile) const {
    const pid_t child = fork();
    if (child == 0) _exit(KernelCache(scratch.path("cache")).get(recipe, compile).cubin == "right" ? 0 : 1);
    return child;
  }
  static int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  Scratch scratch;
};

TEST_F(Cache, AnEntryKeepsTheSourceThePtxAndTheLog) {
  const CachedCubin first = get();
  EXPECT_TRUE(first.was_compiled);
  EXPECT_FALSE(get().was_compiled);
  EXPECT_EQ(get().cubin, first.cubin);
  EXPECT_EQ(read_text_file(entry() / "kernel.cu"), recipe.source());
  EXPECT_EQ(read_text_file(entry() / "kernel.ptx"), "the ptx");
  EXPECT_EQ(read_text_file(entry() / "compiler.log"), "the log");
  EXPECT_EQ(KernelCache::description_of(entry()), "a kernel");
}

TEST_F(Cache, EachChangeMissesAndAMoveHits) {
  EXPECT_TRUE(get().was_compiled);
  EXPECT_TRUE(get({recipe.identity, recipe.source, "", "NVRTC 13.0 -O2", recipe.machine}).was_compiled);
  EXPECT_TRUE(get({recipe.identity, recipe.source, "", "NVRTC 12.8 -O3", recipe.machine}).was_compiled);
  EXPECT_TRUE(get({"other code", recipe.source, "", recipe.compiler, recipe.machine}).was_compiled);
  EXPECT_TRUE(get({recipe.identity, recipe.source, "", recipe.compiler, "h200"}).was_compiled);
  EXPECT_FALSE(get({recipe.identity, nullptr, "", recipe.compiler, recipe.machine}).was_compiled);
  fs::rename(scratch.path("cache"), scratch.path("moved"));
  EXPECT_FALSE(get(recipe, "moved").was_compiled);
}

TEST_F(Cache, DamageIsAMiss) {
  const std::string cubin = get().cubin;
  for (const char* file : {"kernel.cubin", "entry.yaml"}) {
    for (const bool is_gone : {false, true}) {
      const fs::path path = entry() / file;
      is_gone ? static_cast<void>(fs::remove(path)) : fs::resize_file(path, fs::file_size(path) - 5);
      EXPECT_EQ(KernelCache::description_of(path.parent_path()), "");
      EXPECT_TRUE(get().was_compiled) << file;
      EXPECT_EQ(get().cubin, cubin);
      EXPECT_FALSE(get().was_compiled);
    }
  }
}

TEST_F(Cache, SixteenProcessesCompileOnce) {
  std::vector<pid_t> children(16);
  for (pid_t& child : children) {
    child = start([&](const std::string& /*source*/) {
      std::ofstream(scratch.path("compilations"), std::ios::app) << "x";
      usleep(50'000);
      return Compilation{"right", "", ""};
    });
  }
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(read_text_file(scratch.path("compilations")), "x");
}

TEST_F(Cache, AWriterThatIsKilledBlocksNoOther) {
  const pid_t killed = start([](const std::string& /*source*/) { return raise(SIGKILL), Compilation{}; });
  EXPECT_TRUE(WIFSIGNALED(status_of(killed)));
  EXPECT_EQ(status_of(start([](const std::string& /*source*/) { return Compilation{"right", "", ""}; })), 0);
}

TEST_F(Cache, AFailingCompilerLeavesNoEntry) {
  const auto fail = [](const std::string& /*source*/) -> Compilation { throw CheckFailed("line 3: error"); };
  EXPECT_EQ(message_of<CheckFailed>(
                [&] { static_cast<void>(KernelCache(scratch.path("cache")).get(recipe, fail)); }),
            "line 3: error");
  EXPECT_TRUE(get().was_compiled);
}

TEST_F(Cache, AFolderThatCannotBeMadeStillGivesTheKernel) {
  scratch.write("file", "");
  const CachedCubin result = get(recipe, "file/cache");
  EXPECT_EQ(result.cubin, get().cubin);
  EXPECT_THAT(result.trouble, HasSubstr("file/cache"));
}

}  // namespace
}  // namespace wsmodel::test
