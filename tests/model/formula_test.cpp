#include "model/expr/formula.h"

#include "tests/support.h"

namespace wsmodel::test {
namespace {

Int value_of(const std::string& text) {
  static const Values values = gemm_values(100, 200, 300, {{"stages", 3}, {"schedule", "pingpong"}});
  return parse_formula(text, gemm().pipeline).evaluate(values);
}

std::string refusal(const std::string& text) {
  return message_of<InputError>([&] { value_of(text); });
}

TEST(Formula, HasTheUsualPrecedence) {
  EXPECT_EQ(value_of("2 + 3 * 4 - 10 / 3"), 11);
  EXPECT_EQ(value_of("n - m - 1"), 99);
  EXPECT_EQ(value_of("k / 7 % 5"), 2);
  EXPECT_EQ(value_of("-m + 1_000"), 900);
  EXPECT_EQ(value_of("m == 100 or n == 1 and k == 1"), 1);
  EXPECT_EQ(value_of("(m == 100 || n == 1) && k == 1"), 0);
  EXPECT_EQ(value_of("not m > n and stages != 3"), 0);
  EXPECT_EQ(value_of("select(m >= n, 1, round_up(k, 64) + ceil_div(n, 64) + min(m, n))"), 424);
}

TEST(Formula, ComparesASettingWithItsLabels) {
  EXPECT_EQ(value_of("schedule == pingpong"), 1);
  EXPECT_EQ(value_of("schedule != pingpong"), 0);
  EXPECT_THAT(refusal("schedule == pong"), HasSubstr("cooperative or pingpong, not 'pong'"));
}

TEST(Formula, NamesWhatIsWrong) {
  EXPECT_THAT(refusal("stage <= 3"), HasSubstr("unknown name 'stage' (stages?)"));
  EXPECT_THAT(refusal("2 <= stages <= 4"), HasSubstr("do not chain"));
  EXPECT_THAT(refusal("stages <"), HasSubstr("a value is missing"));
  EXPECT_THAT(refusal("(stages"), HasSubstr("expected ')'"));
  EXPECT_THAT(refusal("stages 3"), HasSubstr("unexpected '3'"));
  EXPECT_THAT(refusal("m / 0"), HasSubstr("division by zero"));
  EXPECT_THAT(refusal("1.5 * m"), HasSubstr("expected a whole number"));
  EXPECT_THAT(refusal("min(m)"), HasSubstr("min takes 2 values"));
  EXPECT_THAT(refusal("log(m)"), HasSubstr("not the function 'log'"));
  EXPECT_THAT(refusal(std::string(1'000, '(') + "1"), HasSubstr("too many brackets"));
}

TEST(Formula, EveryDefinitionAndRuleOfGemmReadsBack) {
  const Pipeline& pipeline = gemm().pipeline;
  std::vector<Expr> all;
  all.reserve(pipeline.definitions.size());
  for (const Expr& definition : pipeline.definitions) all.push_back(definition.operands()[0]);
  for (const Rule& rule : pipeline.rules) all.push_back(rule.holds);
  std::mt19937_64 random(1);
  const std::vector<Values> configs = Request(gemm_problem(520, 1000, 3000), {}, h100()).draw(20, random);
  for (const Expr& expr : all) {
    // A file reaches the groups' tiles by the family's names alone, as their load is a number of our own.
    if (formula_of(expr).size() > 4'000 || formula_of(expr).find("group_tiles(") != std::string::npos)
      continue;
    const Expr read = parse_formula(formula_of(expr), pipeline);
    for (const Values& values : configs)
      ASSERT_EQ(read.evaluate(values), expr.evaluate(values)) << formula_of(expr);
  }
}

}  // namespace
}  // namespace wsmodel::test
