#include "calibrate/measure/compile_queue.h"

#include "tests/support.h"

namespace wsmodel::test {
namespace {

TEST(CompileQueue, CompilesAKernelOnceForAllSizesAndKeepsFailures) {
  SKIP_IF(lacks_nvrtc());
  const Pipeline& pipeline = gemm().pipeline;
  const Values small = gemm_values(512, 512, 512, {{"tile", "64x64x64"}, {"split_k", 1}});
  const Values large = gemm_values(1024, 512, 512, settings_of(pipeline, SymbolKind::Knob, small));
  Family broken = {pipeline, DemandModel(pipeline), nullptr, nullptr, nullptr};
  broken.draft = [](const Pipeline&, const Values&, const std::string&) {
    return SourceDraft{"", [] { return "nonsense"; }};
  };

  CompileQueue queue;
  queue.add({{&gemm(), small}, {&gemm(), large}, {&broken, small}});
  queue.hurry({{&broken, small}});
  EXPECT_THAT(queue.wait_for({&broken, small}).failure, HasSubstr("does not compile"));
  const CompileQueue::Compiled& compiled = queue.wait_for({&gemm(), small});
  EXPECT_THAT(compiled.cubin, HasSubstr(CompileQueue::kernel_symbol));
  EXPECT_EQ(&queue.wait_for({&gemm(), large}), &compiled);
}

}  // namespace
}  // namespace wsmodel::test
