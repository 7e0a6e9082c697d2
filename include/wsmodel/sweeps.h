#pragma once

#include "wsmodel/wsmodel.h"

// Sweeps in shards, as JSON and with plots. `sweep` in wsmodel.h is the plain form.

namespace wsmodel {

struct Shard {
  /// From 0.
  std::size_t index = 0;
  std::size_t count = 1;
};

/// "I/N", or "slurm" for this task's place in its job array.
Shard parse_shard(const std::string& text);

struct SweepOptions {
  bool measure = false;
  /// Only that part, in a file for `merge_shards`.
  std::optional<Shard> shard{};
  /// Where to write a page of plots, if anywhere.
  std::string html{};
  /// Drops the rows that an interrupted sweep left, where otherwise it goes on from them.
  bool restart = false;
};

/// A kernel of a sweep faulted or hung, and this process cannot use the GPU again. The same call in a new
/// process goes on without that kernel.
class KernelLost : public CheckFailed {
 public:
  using CheckFailed::CheckFailed;
};

/// Writes JSON if `output` ends in .json, and otherwise CSV. Until then the rows are kept in
/// `output`.partial.
SweepSummary sweep_to_files(const std::string& sweep_path, const std::string& output,
                            const SweepOptions& how = {}, const Options& options = {});

/// Writes what a single run would have.
SweepSummary merge_shards(const std::vector<std::string>& shard_paths, const std::string& output,
                          const std::string& html = {});

}  // namespace wsmodel
