#pragma once

#include "model/expr/expr.h"

namespace wsmodel {

/// The instructions that make one pair of weights, in quarters, as device/codes.cuh has them.
inline Expr unpacking_quarters(const Expr& bits, const Expr& exponent_bits, const Expr& is_signed,
                               const Expr& zero_points, const Expr& is_fp16) {
  // Of 16 codes, `bits` or fewer start a word and need no shift. Those that span two need two more.
  const Expr starting =
      select(divides(8, bits), 8, select(divides(4, bits), 4, select(divides(2, bits), 2, 1)));
  const Expr spanning = (bits - starting) / 2;
  // FP16 saves shifts but no time, as the subtraction and the product issue at half rate.
  const Expr integer = select(equal(bits, 8), select(is_fp16, 15, 18 + 4 * (zero_points || !is_signed)),
                              16 - starting / 4 + spanning);
  return select(exponent_bits, 24 + spanning, integer);
}

}  // namespace wsmodel
