// First picks where registers are scarce.

#include "base/parallel.h"
#include "codegen/runtime/compiler.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

TEST(GemmRegisters, FirstPicksCompileWithNoSpillOrSerialization) {
  SKIP_IF(lacks_nvrtc());
  const std::vector<Problem> problems = {
      // The loads of other parts' sums.
      gemm_problem(2304, 2048, 32768, {{"gather", "yes"}, {"epilogue", "swiglu+bias"}}),
      // The activations of later chunks.
      gemm_problem(2048, 2560, 8192, {{"layout_b", "kn"}, {"epilogue", "gelu"}}),
      gemm_problem(384, 11008, 32768,
                   {{"dtype", "fp16"}, {"dtype_d", "bf16"}, {"gather", "yes"}, {"epilogue", "alpha+silu"}}),
      // Unpacked weights.
      gemm_problem(16384, 2048, 32768, {{"dtype_b", "uint4"}, {"group_size", 0}, {"epilogue", "bias+gelu"}}),
      gemm_problem(
          8192, 6144, 7168,
          {{"dtype_a", "fp16"}, {"dtype_b", "int4"}, {"group_size", 32}, {"epilogue", "bias+gelu"}})};
  parallel_for(problems.size(), [&](std::size_t i) {
    const std::string source = generate(problems[i], {}, "k", {.engine = "analytic"}).source;
    EXPECT_EQ(message_of<CheckFailed>([&] { compile_cuda(source); }), "(nothing was thrown)")
        << source.substr(0, 1000);
  });
}

TEST(GemmRegisters, TheWidestPackedMmaThatIsLegalCompiles) {
  SKIP_IF(lacks_nvrtc());
  const auto source_of = [](const char* tile) {
    return generate(gemm_problem(4096, 4096, 4096, {{"dtype_b", "int4"}}),
                    {{"tile", tile}, {"math_warpgroups", 3}, {"split_k", 1}}, "k", {.engine = "analytic"})
        .source;
  };
  EXPECT_THAT(message_of<InputError>([&] { source_of("200x192x64"); }), HasSubstr("130 registers"));
  EXPECT_FALSE(compile_cuda(source_of("192x192x64")).empty());
}

}  // namespace
}  // namespace wsmodel::test
