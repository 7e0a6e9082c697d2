#include <random>

#include "model/expr/tape.h"
#include "tests/support.h"

namespace wsmodel::test {
namespace {

const Expr x = Expr::symbol("x", 0);
const Expr y = Expr::symbol("y", 1);

TEST(Expr, PrintsOnlyTheParenthesesThatItNeeds) {
  EXPECT_EQ(((x + 1) * y).text(), "(x + 1) * y");
  EXPECT_EQ((x - (y - 1)).text(), "x - (y - 1)");
  EXPECT_EQ((x * (y / 2)).text(), "x * (y / 2)");
  EXPECT_EQ((select(x < y, x, y) + ceil_div(x, 8)).text(), "(x < y ? x : y) + ceil_div(x, 8)");
}

TEST(Expr, ASharedAmountTimesItsSharersIsIndependentOfThem) {
  const Expr total = y * Expr::named("each", share(x * 2, y));
  EXPECT_EQ(total.text(), "x * 2");
  EXPECT_FALSE(total.symbols()[1]);
}

Expr random_expr(std::mt19937& random, int depth) {
  if (depth == 0) return std::array<Expr, 3>{x, y, static_cast<Int>(random() % 4)}[random() % 3];
  const auto op = static_cast<Op>(static_cast<int>(Op::Add) + random() % 15);
  if (op == Op::Share) return random_expr(random, depth - 1);
  std::vector<Expr> operands(op == Op::Select ? 3 : 2);
  for (Expr& operand : operands) operand = random_expr(random, depth - 1);
  return Expr::make(op, operands);
}

TEST(Expr, TreeTapeAndBindingAgree) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const Expr expr = random_expr(random, 4);
    const Values values = {static_cast<Int>(random() % 9), static_cast<Int>(random() % 9)};
    Tape tape;
    const Tape::Register result = tape.add(expr);
    Tape::Registers registers{};
    tape.run(values, registers);
    EXPECT_EQ(registers[result], expr.evaluate(values)) << expr.text();
    EXPECT_EQ(expr.bind(values, SymbolSet(1)).evaluate({99, values[1]}), expr.evaluate(values))
        << expr.text();
  }
}

}  // namespace
}  // namespace wsmodel::test
