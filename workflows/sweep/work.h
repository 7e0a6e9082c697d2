#pragma once

#include "workflows/sweep/journal.h"
#include "workflows/sweep/lines.h"
#include "wsmodel/sweeps.h"

namespace wsmodel {

/// One shard of a sweep. Its units are dealt round the shards, and it does those that the journal lacks.
struct SweepWork {
  const SweepPlan& plan;
  Shard shard;
  const LineWriter& writer;
  Journal& journal;
  const Options& options;

  [[nodiscard]] std::size_t own_count(std::size_t units) const {
    return (units + shard.count - 1 - shard.index) / shard.count;
  }
  [[nodiscard]] std::size_t unit(std::size_t own) const { return own * shard.count + shard.index; }
};

/// A unit is a point.
void predict_sweep(const SweepWork& work);

/// A unit is a problem, whose rows are timed together. Calls `on_problem` after each. Throws `KernelLost`.
void measure_sweep(const SweepWork& work, const std::function<void()>& on_problem);

SweepSummary run_sweep(const SweepPlan& plan, const std::string& output, const SweepOptions& how,
                       const Options& options);

}  // namespace wsmodel
