#pragma once

#include "compiler/passes/formula.h"

namespace wsmodel::compiler {

/// Each term is a product of formulas, times a number.
using Polynomial = std::map<std::multiset<Formula, BySerial>, Int>;

/// An integer, multiplied out. Its factors have 64 bits.
Polynomial expanded(Formulas& f, Formula formula);

}  // namespace wsmodel::compiler
