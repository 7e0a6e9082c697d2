#pragma once

#include <map>
#include <string>
#include <vector>

namespace wsmodel {

struct CsvRow {
  /// By column name, in lower case. An empty cell is absent.
  std::map<std::string, std::string> cells;
  int line = 0;
};

inline std::string cell(const CsvRow& row, const std::string& column, const std::string& fallback = "") {
  const auto found = row.cells.find(column);
  return found == row.cells.end() ? fallback : found->second;
}

/// Reads RFC 4180 text with a header. Blank lines are skipped. Throws `InputError` with the file and line.
std::vector<CsvRow> parse_csv(const std::string& text, const std::string& file);

/// The header's names in order, less empty ones, of text that `parse_csv` accepts.
std::vector<std::string> csv_columns(const std::string& text, const std::string& file);

/// Quoted if it must be.
std::string csv_cell(const std::string& cell);

std::string format_csv(const std::vector<std::string>& columns, const std::vector<CsvRow>& rows);

}  // namespace wsmodel
