#pragma once

#include "api/request.h"
#include "wsmodel/explain.h"

namespace wsmodel {

/// Configs one move from `current`, the solver's pick and a better layout, each predicted by `engine`. They
/// are those that the closed form expects most of, sorted by gain, which may be negative.
std::vector<Change> alternatives_to(const Request& request, const Ranked& current, Engine engine,
                                    std::size_t wanted);

}  // namespace wsmodel
