#pragma once

#include "model/machine/machine.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

/// Checks the options, and loads their machine.
Machine machine_for(const Options& options);

void warn(const Options& options, const std::string& message);
void report_progress(const Options& options, const std::string& task, std::size_t done, std::size_t total);

}  // namespace wsmodel
