#include "codegen/specialize/specialize.h"

#include <regex>

#include "base/text.h"
#include "codegen/runtime/compiler.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

/// What `f` needs of the code, on one line.
std::string cut_for_f(const char* code, const specialize::Functions& functions = {{"f"}}) {
  specialize::Block block = specialize::parse(code);
  specialize::cut_down(block, {{"on", 1}, {"off", 0}}, functions);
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

TEST(Specializer, DropsParametersThatNothingReads) {
  EXPECT_EQ(cut_for_f("int twice(int x) { return 2 * x; }\n"
                      "template <bool B>\nint g(int a, int b) { return B ? a : b; }\n"
                      "int f(int x, int y) { return g<off>(twice(x), y); }"),
            "int g(int b) { return b; } int f(int x, int y) { return g(y); } ");
}

TEST(Specializer, KeepsAParameterThatSomethingDependsOn) {
  for (const auto& [code, call] :
       {std::pair{"int g(int a) { return 1; }\nint f(int x) { return g(x++); }", "g(x++)"},
        {"int g(int a) { return 1; }\nint f(int x) { return g(x) + apply(g); }", "g(x)"},
        {"#define FIRST a\nint g(int a) { return FIRST; }\nint f(int x) { return g(x); }", "g(x)"},
        {"int g(int a) { return 1; }\nint g(float a) { return 2; }\nint f(int x) { return g(x); }", "g(x)"},
        {"template <class T>\nint g(T a) { return sizeof(T); }\nint f(int x) { return g(x); }", "g(x)"},
        {"struct A {\n  int g(int a) { return 1; }\n};\nstruct B {\n  int g(int a) { return a; }\n};\n"
         "int f(A a, B b, int x) { return a.g(x) + b.g(x); }",
         "a.g(x) + b.g(x)"}})
    EXPECT_THAT(cut_for_f(code), HasSubstr(call)) << code;
}

TEST(Specializer, LeavesAVerbatimRoleAndWhatItCalls) {
  const char* const code = "void g(int a) {}\nvoid f(int x) {\n  const int y = h();\n  g(x+1 * off);\n}";
  EXPECT_EQ(cut_for_f(code, {{"f"}, {"f"}, {"f"}}),
            "void g(int a) {} void f(int x) { const int y = h(); g(x+1 * off); } ");
}

TEST(Specializer, DropsAnOverloadThatNoCallFits) {
  EXPECT_EQ(cut_for_f("int g(int a) { return a; }\nint g(int a, int b) { return a + b; }\n"
                      "int f(int x) { return g(x, x); }"),
            "int g(int a, int b) { return a + b; } int f(int x) { return g(x, x); } ");
}

TEST(Specializer, DropsAnObjectThatDoesNothing) {
  const auto with_member = [](const std::string& member) {
    return cut_for_f(("class C {\n public:\n  C(int a) : a_(a) {}\n" + member +
                      "  void note() {\n    if (!off) return;\n    ++a_;\n  }\n  int a_;\n};\n"
                      "void f(int x) {\n  C c(x);\n  c.note();\n}")
                         .c_str());
  };
  EXPECT_EQ(with_member(""), "void f(int x) {} ");
  EXPECT_THAT(with_member("  ~C() { unlock(); }\n"), HasSubstr("C c(x);"));
}

TEST(Specializer, DropsASecondNameOnlyOfAValueThatStays) {
  const auto around = [](const std::string& type, const std::string& between) {
    return cut_for_f(
        ("int f(" + type + " x) {\n  const int y = on ? x : 0;\n" + between + "  return y;\n}").c_str());
  };
  EXPECT_EQ(around("int", ""), "int f(int x) { return x; } ");
  EXPECT_THAT(around("int", "  x += 1;\n"), HasSubstr("return y;"));
  EXPECT_THAT(around("long", ""), HasSubstr("return y;"));
}

TEST(Specializer, PutsAWrapperInThePlaceOfItsOnlyCall) {
  const auto called_by = [](const std::string& caller) {
    return cut_for_f(("void g(int x) { h(x, limit); }\n" + caller).c_str());
  };
  EXPECT_EQ(called_by("void f(int x) { g(x); }"), "void f(int x) { h(x, limit); } ");
  for (const char* caller :
       {"void f(long x) { g(x); }", "void f(int x, int limit) { g(x); }", "void f(int x) { g(x + 1); }"})
    EXPECT_THAT(called_by(caller), HasSubstr("void g(int x)")) << caller;
}

TEST(Specializer, DropsAFieldThatNothingNamesFromItsValuesToo) {
  specialize::Block code = specialize::parse(
      "struct S {\n  int a;\n  int b;\n  int c = 0;\n};\nS g() { return {1, 2, 3}; }\n"
      "int f() {\n  S s = {4, 5};\n  return s.a + g().c;\n}");
  specialize::trim_fields(code, "S");
  EXPECT_THAT(specialize::print(code),
              AllOf(testing::Not(HasSubstr("int b")), HasSubstr("{1, 3}"), HasSubstr("{4}")));
}

std::string plain_gemm() {
  return generate(gemm_problem(4096, 4096, 4096), {}, "k", {.engine = "analytic"}).source;
}

TEST(GeneratedFile, HoldsOnlyWhatItsKernelUses) {
  const std::string source = plain_gemm();
  for (const char* other : {"swiglu", "SwiGLU", "gelu", "GroupOrder", "unpack", "cp.async.cg", "multicast",
                            "SplitKPlan", "Arrivals", "Epilogue", "rank_m", "shared_tile", "cluster_size"})
    EXPECT_THAT(source, testing::Not(HasSubstr(other)));
  EXPECT_THAT(source, HasSubstr("lock(mutex);"));
  for (const std::string& line : split(source, '\n')) EXPECT_LE(line.size(), 110U) << line;
}

TEST(GeneratedFile, ThePlainGemmIsShort) {
  const std::string source = generate(gemm_problem(4096, 4096, 4096), {}, "wsmodel_gemm").source;
  EXPECT_LE(std::ranges::count(source, '\n'), 700);
}

TEST(GeneratedFile, AnEditedConstantFailsToCompile) {
  SKIP_IF(lacks_nvrtc());
  const std::string edited = std::regex_replace(plain_gemm(), std::regex(R"(\bstages = \d+)"), "stages = 1");
  EXPECT_THAT(message_of<CheckFailed>([&] { compile_cuda(edited); }),
              HasSubstr("the code is cut to these values"));
}

}  // namespace
}  // namespace wsmodel::test
