#pragma once

#include "workflows/report/recording.h"
#include "workflows/request.h"

namespace wsmodel {

/// One HTML file, with its style, its script and its data inside.
std::string report_page(const Request& request, const Ranked& config, const Simulation& simulation,
                        const Recording& recording);

/// An HTML file of this folder, with its style, these scripts and their data inside it.
std::string offline_page(const std::string& name, const std::vector<std::string>& scripts,
                         const std::string& json);

}  // namespace wsmodel
