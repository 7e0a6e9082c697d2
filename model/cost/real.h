#pragma once

#include "base/traced.h"
#include "model/machine/machine.h"

// The simulator and its prices are compiled twice: on doubles, and for the fit on numbers that give their
// derivatives by the rates. A `Real` is whatever may depend on a rate. Code that has one lies in the inline
// namespace WSMODEL_NUMBERS, which keeps the two apart.

#ifdef WSMODEL_TRACED
#define WSMODEL_NUMBERS traced_numbers
#else
#define WSMODEL_NUMBERS plain_numbers
#endif

namespace wsmodel {
inline namespace WSMODEL_NUMBERS {

#ifdef WSMODEL_TRACED
using Real = Traced;
struct RealMachine : Machine {
  RatesOf<Traced> rates;
};
#else
using Real = double;
using RealMachine = Machine;
#endif
using RealRates = RatesOf<Real>;

}  // namespace WSMODEL_NUMBERS
}  // namespace wsmodel
