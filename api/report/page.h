#pragma once

#include "api/recording.h"
#include "api/request.h"

namespace wsmodel {

/// One HTML file, with its style, its script and its data inside.
std::string report_page(const Request& request, const Ranked& config, const Simulation& simulation,
                        const Recording& recording);

}  // namespace wsmodel
