#include "codegen/specialize/specialize.h"

#include <regex>

#include "codegen/runtime/compiler.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

/// What `f` needs of the code, on one line.
std::string cut_for_f(const char* code) {
  specialize::Block block = specialize::parse(code);
  specialize::cut_down(block, {{"on", 1}, {"off", 0}}, {}, {"f"});
  return std::regex_replace(specialize::print(block), std::regex(R"(\s+)"), " ");
}

TEST(Specializer, DropsDeadBranchesAndWhatOnlyTheyCall) {
  EXPECT_EQ(cut_for_f("int g() { return 1; }\nint h() { return 2; }\n"
                      "int f(int x) {\n  if (off && x > 0) return g();\n  return on ? h() : g();\n}"),
            "int h() { return 2; } int f(int x) { return h(); } ");
}

TEST(Specializer, FollowsAConstantThroughCallsThatAllPassIt) {
  const std::string g = "int g(bool b) {\n  if (b) return 7;\n  return 8;\n}\n";
  EXPECT_THAT(cut_for_f((g + "int f() { return g(off) + g(!on); }").c_str()), testing::Not(HasSubstr("7")));
  EXPECT_THAT(cut_for_f((g + "int f() { return g(off) + g(on); }").c_str()), HasSubstr("if (b) return 7;"));
}

TEST(Specializer, ALocalHidesAConstant) {
  EXPECT_THAT(cut_for_f("int f(int off) {\n  if (off) return 7;\n  return 8;\n}"),
              HasSubstr("if (off) return 7;"));
}

TEST(Specializer, KeepsWhatHasAnEffect) {
  EXPECT_THAT(cut_for_f("void f(int x) {\n  const Lock lock(mutex);\n  if (g(x++) && off) h();\n}"),
              AllOf(HasSubstr("const Lock lock(mutex);"), HasSubstr("g(x++)")));
}

TEST(Specializer, KeepsAConstantThatOnlyAPragmaReads) {
  EXPECT_THAT(
      cut_for_f("void f(int x) {\n  constexpr int n = 2;\n#pragma unroll(n)\n  for (; x > 0; --x) g();\n}"),
      HasSubstr("constexpr int n = 2;"));
}

std::string plain_gemm() {
  return generate(gemm_problem(4096, 4096, 4096), {}, "k", {.engine = "analytic"}).source;
}

TEST(GeneratedFile, HoldsOnlyWhatItsKernelUses) {
  const std::string source = plain_gemm();
  EXPECT_LE(std::ranges::count(source, '\n'), 1010);
  for (const char* other :
       {"swiglu", "gelu", "GroupOrder", "unpack", "cp.async.cg", "multicast", "SplitKPlan", "Arrivals"})
    EXPECT_THAT(source, testing::Not(HasSubstr(other)));
  EXPECT_THAT(source, HasSubstr("lock(mutex);"));
}

TEST(GeneratedFile, AnEditedConstantFailsToCompile) {
  SKIP_IF(lacks_nvrtc());
  const std::string edited = std::regex_replace(plain_gemm(), std::regex(R"(\bstages = \d+)"), "stages = 1");
  EXPECT_THAT(message_of<CheckFailed>([&] { compile_cuda(edited); }),
              HasSubstr("the code is cut to these values"));
}

}  // namespace
}  // namespace wsmodel::test
