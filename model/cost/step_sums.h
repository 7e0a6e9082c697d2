#pragma once

#include "model/cost/demand.h"

namespace wsmodel {

/// Sums a pipeline's steps, and asks `survey` for what only the running kernel decides.
DemandOf<Expr> sum_up(const Pipeline& pipeline, Survey& survey);

}  // namespace wsmodel
