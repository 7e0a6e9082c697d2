#include "api/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

struct Record {
  std::vector<std::string> fields;
  int line;
};

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

std::vector<Record> split_records(const std::string& raw, const std::string& file) {
  const std::string text = with_unix_newlines(raw) + "\n";
  // Spreadsheets also save with semicolons or tabs. No column name holds any of the three.
  const std::size_t first = text.find_first_of(",;\t");
  const char separator = first == std::string::npos ? ',' : text[first];
  std::vector<Record> records;
  int line = 1;
  Record record = {{}, line};
  std::string field;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') ++line;
    if (c == '"' && quoted && text[i + 1] == '"') {
      field += text[++i];
    } else if (c == '"' && (quoted || trimmed(field).empty())) {
      quoted = !quoted;
    } else if (quoted || (c != separator && c != '\n')) {
      field += c;
    } else {
      record.fields.push_back(trimmed(std::exchange(field, {})));
      if (c == separator) continue;
      if (std::any_of(record.fields.begin(), record.fields.end(),
                      [](const std::string& f) { return !f.empty(); })) {
        records.push_back(record);
      }
      record = {{}, line};
    }
  }
  if (quoted) throw InputError(fmt::format("{}:{}: a quote is never closed", file, record.line));
  return records;
}

}  // namespace

std::vector<CsvRow> parse_csv(const std::string& text, const std::string& file) {
  std::vector<Record> records = split_records(text, file);
  if (records.empty()) throw InputError(file + ": the file is empty");
  Record& header = records.front();
  for (std::string& name : header.fields) name = lower_case(name);
  if (header.fields.size() == 1 && header.fields[0].find_first_of(" |:") != std::string::npos) {
    throw InputError(fmt::format("{}:{}: expected column names separated by commas", file, header.line));
  }
  std::set<std::string> names;
  for (const std::string& name : header.fields) {
    if (name.empty() || names.insert(name).second) continue;
    throw InputError(fmt::format("{}:{}: column {} appears twice", file, header.line, quote(name)));
  }

  std::vector<CsvRow> rows;
  for (auto record = records.begin() + 1; record != records.end(); ++record) {
    if (record->fields.size() != header.fields.size()) {
      throw InputError(fmt::format("{}:{}: {} cells, and the header has {}", file, record->line,
                                   record->fields.size(), header.fields.size()));
    }
    CsvRow& row = rows.emplace_back(CsvRow{{}, record->line});
    for (std::size_t i = 0; i < header.fields.size(); ++i) {
      if (!record->fields[i].empty()) row.cells[header.fields[i]] = record->fields[i];
    }
  }
  return rows;
}

std::vector<std::string> csv_columns(const std::string& text, const std::string& file) {
  const std::vector<Record> records = split_records(text, file);
  std::vector<std::string> columns;
  for (const std::string& name : records.at(0).fields) {
    if (!name.empty()) columns.push_back(lower_case(name));
  }
  return columns;
}

std::string csv_cell(const std::string& cell) {
  return cell.find_first_of(",\"\n") == std::string::npos ? cell
                                                          : '"' + replace_all(cell, "\"", "\"\"") + '"';
}

std::string format_csv(const std::vector<std::string>& columns, const std::vector<CsvRow>& rows) {
  std::string text;
  for (const std::string& column : columns)
    text += csv_cell(column) + (&column == &columns.back() ? '\n' : ',');
  for (const CsvRow& row : rows) {
    for (const std::string& column : columns) {
      if (const auto cell = row.cells.find(column); cell != row.cells.end()) text += csv_cell(cell->second);
      text += &column == &columns.back() ? '\n' : ',';
    }
  }
  return text;
}

}  // namespace wsmodel
