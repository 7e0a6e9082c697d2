#pragma once

#include <chrono>
#include <string>

#include "solver/search.h"

namespace wsmodel {

/// Has Z3 propose legal configs whose lower bound beats the short list, until none is left. Returns true
/// then, as the list is proved optimal, and false if time ran out first.
bool search_by_smt(Search& search, std::chrono::duration<double> timeout);

/// For a space without a legal config: a minimal set of conflicting rules, in words.
std::string explain_conflict(const Space& space);

}  // namespace wsmodel
