// What wsmodel does to the CUDA state of a program that embeds it, against stand-ins for the libraries.

#include <cstdio>
#include <cstdlib>

#include "calibrate/measure/activity.h"
#include "codegen/runtime/launcher.h"
#include "tests/support.h"
#include "wsmodel/launch.h"

namespace wsmodel::test {
namespace {

/// A process loads each library once, so `action` gets a new one. It returns what is to be matched on stderr.
void with_stand_ins(const std::function<std::string()>& action, const char* expected,
                    const std::map<std::string, std::string>& environment = {}) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  const auto run = [&] {
    {
      const Scratch scratch;
      setenv("CUDA_HOME", stand_in_toolkit(scratch).c_str(), 1);
      for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
      std::fputs(action().c_str(), stderr);
    }
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), expected);
}

void* current_context() {
  void* context = nullptr;
  driver::call("cuCtxGetCurrent", &context);
  return context;
}

TEST(HostState, EachMeasuringCallLeavesTheHostsContextCurrent) {
  with_stand_ins(
      [] {
        const Scratch scratch;
        const Problem problem = gemm_problem(64, 64, 64);
        const Options options = {.engine = "analytic"};
        const std::string file = scratch.write("s.yaml", "problems: [{kernel: gemm, m: 64, n: 64, k: 64}]");
        setenv("WSMODEL_CACHE_DIR", scratch.path("cache").c_str(), 1);
        int host = 0;
        driver::call("cuCtxSetCurrent", static_cast<void*>(&host));
        std::string log;
        // The stand-in lacks what each needs once it has taken the GPU.
        for (const std::function<void()>& call : std::vector<std::function<void()>>{
                 [&] { validate(problem, {}, options); }, [&] { tune(problem, {}, 1, options); },
                 [&] { sweep(file, scratch.path("s.csv"), true, options); },
                 [&] { calibrate(scratch.path("m.yaml"), {}, options); }}) {
          message_of<MissingResource>(call);
          log += current_context() == &host ? "kept;" : "lost;";
        }
        Gpu::get();
        return log + (current_context() == &host ? "kept;" : "taken;");
      },
      "^kept;kept;kept;kept;taken;$");
}

TEST(HostState, ALaunchStaysInAGreenContextAndIsSizedForIt) {
  with_stand_ins(
      [] {
        const Values values =
            gemm_values(4096, 4096, 4096, {{"tile", "128x256x64"}, {"cluster", "1x1"}, {"split_k", 1}});
        const Launcher launcher(gemm().pipeline, values, gemm().signature(gemm().pipeline, values), {}, 0);
        alignas(16) char memory = 0;
        wsmodel_gemm_arguments x{};
        x.size = sizeof x, x.m = x.n = x.k = 4096, x.a = x.b = x.d = &memory;
        int green = 24;
        int green_stream = 40;
        int other_gpu = 0;
        std::string log;
        for (void* context : std::vector<void*>{nullptr, &green, &other_gpu}) {
          driver::call("cuCtxSetCurrent", context);
          launcher.launch(&x, nullptr);
          launcher.launch(&x, &green_stream);
          if (current_context() != context) log += "lost;";
        }
        return log;
      },
      "^132 in primary;40 in primary;24 in own;40 in own;132 in primary;40 in primary;$");
}

std::string trace_once() {
  return message_of<TraceFailed>([] { const ActivityTrace trace; });
}

TEST(HostState, ATraceSubscribesAndUndoesAllThatItDid) {
  with_stand_ins(trace_once, "^subscribe;register;(enable;){3}(disable;){3}unsubscribe;.nothing was thrown");
}

TEST(HostState, ATraceThatFailsHalfwayUndoesItsPart) {
  with_stand_ins(trace_once, "^subscribe;register;enable;disable;unsubscribe;this user may not profile",
                 {{"REFUSED_KIND", std::to_string(abi::cupti_memset)}});
}

TEST(HostState, AnotherProfilersCallbacksAreLeftInPlace) {
  with_stand_ins(trace_once, "^subscribe;another profiler", {{"SUBSCRIBE", "39"}});
}

TEST(HostState, ADriverForCuda12GetsNoLibraryOf13) {
  with_stand_ins([] { return testing::PrintToString(driver::usable_files("libx")); }, "^. .libx.so.12. .$",
                 {{"VERSION", "12040"}});
}

TEST(HostState, OnlyAFatalErrorLosesTheGpu) {
  with_stand_ins(
      [] {
        return message_of<MissingResource>([] { driver::check(701, "f"); }) +
               message_of<GpuLost>([] { driver::check(226, "f"); });
      },
      "^cannot use the GPU.*701.a kernel failed.*226");
}

}  // namespace
}  // namespace wsmodel::test
