#pragma once

#include "base/csv.h"
#include "model/machine/machine.h"
#include "wsmodel/pipelines.h"

namespace wsmodel {

PinnedProblem from_cutlass(const std::string& name, const PinnedProblem& given, const Limits& limits);

bool is_profiler_row(const CsvRow& row);

/// A row of the CUTLASS profiler's CSV as one of a measured sweep. Nothing if its kernel did not run
/// correctly, or is of a kind that is not modelled. Throws `InputError` for a bad value.
std::optional<CsvRow> as_sweep_row(const CsvRow& row, const Limits& limits);

}  // namespace wsmodel
