#pragma once

#include "workflows/sweep/rows.h"

// Rows as lines of CSV. In a journal and in a shard, each has one more cell in front, for the merge.

namespace wsmodel {

enum class Outcome : char { Ok = 'o', Refused = 'r', Failed = 'f' };

struct MarkedLine {
  /// The point that it is of, or when measuring, the problem.
  std::size_t unit = 0;
  std::uint64_t problem = 0;
  /// 0 without a legal config.
  std::uint64_t config = 0;
  Outcome outcome = Outcome::Ok;
  /// The rest, without its end.
  std::string_view cells{};
};

/// Nothing if it has no such cell.
std::optional<MarkedLine> parse_marked(std::string_view line);

class LineWriter {
 public:
  LineWriter(const SweepPlan& plan, Engine engine, bool measured);

  /// Without the cell in front.
  [[nodiscard]] std::string header() const;
  void append(std::size_t unit, const SweepPoint& point, const SweepRow& row, std::string& text) const;

 private:
  void append_findings(const SweepRow& row, std::string& text) const;

  std::vector<std::string> symbols_;
  /// By family: each of those symbols' slot, or -1.
  std::map<const Family*, std::vector<int>> slots_;
  std::vector<std::string> machine_values_;
  std::string engine_;
  bool measured_;
};

}  // namespace wsmodel
