#pragma once

#include <map>
#include <optional>

#include "workflows/sweep/journal.h"

namespace wsmodel {

/// What earlier processes found out about one problem's kernels, before a fault or a hang took the GPU from
/// them.
class Losses {
 public:
  Losses(Journal& journal, std::size_t unit);

  /// Why the config with this mark must not run again, if so.
  [[nodiscard]] std::optional<std::string> of(std::uint64_t config) const;
  /// Whether each kernel must run by itself, with no baseline, to show which is at fault.
  [[nodiscard]] bool runs_alone() const { return runs_alone_; }

  /// With no `suspect`, the kernels next run alone, and if they did, all are given up.
  void record(std::optional<std::uint64_t> suspect, const std::string& reason);

 private:
  Journal& journal_;
  std::size_t unit_;
  bool runs_alone_ = false;
  /// By a config's mark, or by "all".
  std::map<std::string, std::string> reasons_;
};

}  // namespace wsmodel
