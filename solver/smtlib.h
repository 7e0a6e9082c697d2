#pragma once

#include <z3++.h>

#include <string>

namespace wsmodel {

/// A solver's assertions as an SMT-LIB script in QF_LRA. A term that several of them share is defined once;
/// Z3's own printer repeats it in each, which can take gigabytes.
std::string as_smtlib(const z3::solver& solver);

}  // namespace wsmodel
