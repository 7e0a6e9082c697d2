#pragma once

#include <chrono>
#include <string>

#include "solver/search.h"

namespace wsmodel {

/// Has Z3 propose legal configs whose lower bound beats what is kept, until none is left. Returns true then,
/// as that is proved optimal, and false if time ran out first. `smt2` gets the last query, in SMT-LIB.
bool search_by_smt(Search& search, std::chrono::duration<double> timeout, std::string* smt2 = nullptr);

/// "no legal config", and how `values` break the rule.
std::string explain_refusal(const Rule& rule, const Values& values);

/// For a space without a legal config: a minimal set of conflicting rules, in words. `smt2` gets the rules.
std::string explain_conflict(const Space& space, std::string* smt2 = nullptr);

}  // namespace wsmodel
