#pragma once

#include <limits>

#include "workflows/request.h"
#include "wsmodel/explain.h"

namespace wsmodel {

constexpr double any_gain = std::numeric_limits<double>::lowest();

/// Configs one move from `current`, the solver's pick and a better layout, each predicted by `engine`. They
/// are those that the closed form expects most of, sorted by gain.
std::vector<Change> alternatives_to(const Request& request, const Ranked& current, Engine engine,
                                    std::size_t wanted, double least_gain = any_gain);

}  // namespace wsmodel
