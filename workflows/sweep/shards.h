#pragma once

#include <fstream>
#include <queue>

#include "workflows/sweep/lines.h"
#include "wsmodel/sweeps.h"

// Journals and shards' files, which have one format, read back as one run of lines.

namespace wsmodel {

/// The name of the column in front. `sweep` stands for all that the rows depend on.
std::string shard_title(Shard shard, const std::string& sweep);

/// A finished shard's title, which also says how much its journal holds, so that a file that is cut short
/// shows, and the sweep's axes, for the plots of a merge.
std::string finished_title(const std::string& title, const std::string& journal,
                           const std::vector<std::string>& axes);

class ShardReader {
 public:
  /// Throws `InputError` unless they are of one sweep, and with `needs_all`, each of its shards once.
  ShardReader(const std::vector<std::string>& paths, bool needs_all);

  [[nodiscard]] const std::string& header() const { return header_; }
  /// Empty unless a title lists them.
  [[nodiscard]] const std::vector<std::string>& axes() const { return axes_; }

  /// In the sweep's order. It gets each line whole, too.
  void for_each_line(const std::function<void(const MarkedLine&, const std::string&)>& visit);

 private:
  struct Source {
    std::string path;
    std::ifstream file;
    std::string line{};
    int line_number = 0;
    MarkedLine marked{};
    /// Of its rows, less their ends: as its title states, and so far.
    std::optional<std::size_t> stated_bytes{};
    std::size_t bytes = 0;
  };
  static bool read_line(Source& source);
  /// Returns false at the end.
  static bool advance(Source& source);

  std::deque<Source> sources_;
  std::string header_;
  std::vector<std::string> axes_;
};

}  // namespace wsmodel
