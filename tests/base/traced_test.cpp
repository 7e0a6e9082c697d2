#include "base/traced.h"

#include <algorithm>

#include "tests/support.h"

namespace wsmodel::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

TEST(Traced, GivesTheDerivativesOfWhatItComputed) {
  Derivation derivation;
  const Traced a = derivation.input(4);
  const Traced b = derivation.input(3);
  const Traced loser = derivation.input(1);
  const Traced result = std::max(a * a / b - sqrt(a) + 2 * b, loser);
  EXPECT_DOUBLE_EQ(plain(result), 16.0 / 3 - 2 + 6);
  EXPECT_THAT(derivation.derivatives(result),
              ElementsAre(DoubleNear(8.0 / 3 - 0.25, 1e-6), DoubleNear(2 - 16.0 / 9, 1e-6), 0));
  EXPECT_THAT(derivation.derivatives(7), ElementsAre(0, 0, 0));
}

}  // namespace
}  // namespace wsmodel::test
