#pragma once

#include "api/sweep_file.h"
#include "model/machine.h"
#include "wsmodel/wsmodel.h"

namespace wsmodel {

SweepSummary run_sweep(const std::vector<SweepEntry>& entries, const Machine& machine,
                       const std::string& csv_path, bool measure, const Options& options);

}  // namespace wsmodel
