#pragma once

#include "base/csv.h"
#include "workflows/sweep/shards.h"

namespace wsmodel {

bool is_json_path(const std::string& path);

/// Writes the lines as CSV, or as JSON if the path ends so, with each config of a problem once. With a
/// `shard_title` they stay as they are. Unless `html` is empty, it also writes their plots over `axes`.
SweepSummary write_results(ShardReader& lines, const std::string& path, const std::string& html,
                           const std::vector<std::string>& axes, const std::string& shard_title = {});

/// Adds what measured rows say of the engine and the picks. They are by problem.
void summarize_measured(const std::map<std::uint64_t, std::vector<CsvRow>>& problems, SweepSummary& summary);

/// The columns that the sweep sets, unlike those that follow from them or that the solver chooses.
std::vector<std::string> axes_of(const SweepPlan& plan);

/// One page that needs no network. `rows` are a sample of `row_count`.
std::string plots_page(const std::string& title, const std::vector<std::string>& columns,
                       const std::vector<std::string>& axes,
                       const std::vector<std::vector<std::string>>& rows, std::size_t row_count);

}  // namespace wsmodel
