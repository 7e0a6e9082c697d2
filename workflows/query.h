#pragma once

#include "solver/solve.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// Checks the options that every search has. With an `smt2_path`, the query's text goes to `smt2`.
Query query_for(const SolveOptions& search, const Options& options, std::string& smt2);

}  // namespace wsmodel
