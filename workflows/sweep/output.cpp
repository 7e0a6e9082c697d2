#include "workflows/sweep/output.h"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/files.h"
#include "base/text.h"
#include "formats/sweep_results.h"

namespace wsmodel {
namespace {

std::string json_value(const std::string& column, const std::string& cell) {
  const bool is_text = column == "group_rows" || column == "kernel" || column == "machine" ||
                       column == "driver" || column == "date" || column == "gpu" || column == "status";
  if (cell.empty()) return "null";
  if (column == "correct" || (!is_text && std::isdigit(static_cast<unsigned char>(cell[0])) != 0))
    return cell;
  return nlohmann::json(cell).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_row(const std::vector<std::string>& columns, std::string_view line) {
  const std::vector<std::string> cells = csv_cells(line);
  std::string text;
  for (std::size_t i = 0; i < std::min(columns.size(), cells.size()); ++i) {
    if (columns[i] == "kind" || columns[i] == "version") continue;
    text.append(text.empty() ? "{\"" : ",\"")
        .append(columns[i])
        .append("\":")
        .append(json_value(columns[i], cells[i]));
  }
  return text + "}";
}

/// Counts rows, and keeps what the summary and the plots need.
class RowCount {
 public:
  explicit RowCount(const std::string& header) : columns_(csv_cells(header)) {}

  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

  /// Returns false for a config that its problem has had.
  bool add(const MarkedLine& line) {
    if (std::exchange(problem_, line.problem) != line.problem) {
      ++summary_.problems;
      if (!configs_.empty()) configs_ = decltype(configs_)();
    }
    if (line.config != 0 && !configs_.insert(line.config).second) return false;
    ++summary_.rows;
    if (line.outcome != Outcome::Ok) ++(line.outcome == Outcome::Failed ? summary_.failed : summary_.refused);
    if (line.outcome == Outcome::Ok) keep(line);
    return true;
  }

  [[nodiscard]] SweepSummary summary() const {
    SweepSummary whole = summary_;
    summarize_measured(measured_, whole);
    return whole;
  }

  [[nodiscard]] std::string page(const std::string& title, const std::vector<std::string>& axes) const {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(sample_.size());
    for (const std::string& line : sample_) rows.emplace_back(csv_cells(line)).resize(columns_.size());
    return plots_page(title, columns_, axes, rows, good_rows_);
  }

 private:
  void keep(const MarkedLine& line) {
    // Every so many rows would keep step with a grid's axes, so the sample is random.
    constexpr std::size_t most_plotted = 20'000;
    if (++good_rows_ <= most_plotted) {
      sample_.emplace_back(line.cells);
    } else if (const std::size_t place = random_() % good_rows_; place < most_plotted) {
      sample_[place] = line.cells;
    }
    if (!is_measured_) return;
    static const std::set<std::string> needed = {
        "rank",    "origin",      "engine",      "predicted_us", "low_us",
        "high_us", "measured_us", "baseline_us", "retimed_us",   "retimed_baseline_us"};
    const std::vector<std::string> cells = csv_cells(line.cells);
    CsvRow& row = measured_[line.problem].emplace_back();
    for (std::size_t i = 0; i < std::min(columns_.size(), cells.size()); ++i) {
      if (!cells[i].empty() && needed.contains(columns_[i])) row.cells[columns_[i]] = cells[i];
    }
  }

  std::vector<std::string> columns_;
  bool is_measured_ = std::count(columns_.begin(), columns_.end(), "measured_us") > 0;
  SweepSummary summary_;
  std::optional<std::uint64_t> problem_;
  std::unordered_set<std::uint64_t> configs_;
  std::map<std::uint64_t, std::vector<CsvRow>> measured_;
  std::size_t good_rows_ = 0;
  std::vector<std::string> sample_;
  std::mt19937_64 random_{1};
};

}  // namespace

bool is_json_path(const std::string& path) { return lower_case(path).ends_with(".json"); }

SweepSummary write_results(ShardReader& lines, const std::string& path, const std::string& html,
                           const std::vector<std::string>& axes, const std::string& shard_title) {
  const bool as_shard = !shard_title.empty();
  RowCount count(lines.header());
  const bool is_json = is_json_path(path);
  write_in_parts(path, [&](const auto& append) {
    append(is_json ? fmt::format(R"({{"kind":"{}","version":{},"rows":[)", sweep_results_kind,
                                 sweep_results_version)
                   : (as_shard ? shard_title + "," : "") + lines.header());
    const char* separator = "\n";
    lines.for_each_line([&](const MarkedLine& line, const std::string& whole) {
      if (!count.add(line) && !as_shard) return;
      append(std::exchange(separator, is_json ? ",\n" : "\n"));
      is_json ? append(json_row(count.columns(), line.cells)) : append(as_shard ? whole : line.cells);
    });
    append(is_json ? "\n]}\n" : "\n");
  });
  if (!html.empty()) write_text_file(html, count.page(std::filesystem::path(path).filename(), axes));
  return count.summary();
}

}  // namespace wsmodel
