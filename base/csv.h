#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wsmodel {

struct CsvRow {
  /// By column name, in lower case unless it is a known one. An empty cell is absent.
  std::map<std::string, std::string> cells;
  int line = 0;
};

inline std::string cell(const CsvRow& row, const std::string& column, const std::string& fallback = "") {
  const auto found = row.cells.find(column);
  return found == row.cells.end() ? fallback : found->second;
}

struct CsvTable {
  /// The header's names in order, less empty ones.
  std::vector<std::string> columns;
  std::vector<CsvRow> rows;
  int header_line = 0;
};

/// Reads RFC 4180 text with a header, which `known` names tell from any title above it. A column that is the
/// same word as one of them takes its spelling. Blank lines and repeats of the header are skipped. Throws
/// `InputError` with the file and line.
CsvTable parse_table(const std::string& text, const std::string& file, const std::vector<std::string>& known);

/// The rows of text whose first line is its header.
std::vector<CsvRow> parse_csv(const std::string& text, const std::string& file);

/// Of one line, with commas.
std::vector<std::string> csv_cells(std::string_view line);

/// Quoted if it must be.
std::string csv_cell(const std::string& cell);

std::string format_csv(const std::vector<std::string>& columns, const std::vector<CsvRow>& rows);

}  // namespace wsmodel
