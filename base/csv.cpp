#include "base/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "wsmodel/error.h"

namespace wsmodel {
namespace {

struct Record {
  std::vector<std::string> fields;
  int line;
  bool is_closed = true;
};

/// Whether a spreadsheet would compute it.
bool looks_like_formula(std::string_view cell) {
  return cell.find_first_of("=+-@") == 0 &&
         cell.find_first_not_of("0123456789.e+-") != std::string_view::npos;
}

/// Undoes the apostrophe that `csv_cell` puts ahead of a formula.
std::string_view text_of(std::string_view field) {
  field = trimmed(field);
  return field.starts_with('\'') && looks_like_formula(field.substr(1)) ? field.substr(1) : field;
}

/// Takes the first record off `text`. `line` is where that starts, and moves on with it.
Record take_record(std::string_view& text, char separator, int& line) {
  Record record = {{}, line};
  std::string field;
  bool quoted = false;
  bool is_blank = true;
  std::size_t i = 0;
  for (; i < text.size() && (quoted || text[i] != '\n'); ++i) {
    const char c = text[i];
    if (c == '\n') ++line;
    if (c == '"' && quoted && text.substr(i).starts_with("\"\"")) {
      field += text[++i];
      is_blank = false;
    } else if (c == '"' && (quoted || is_blank)) {
      quoted = !quoted;
    } else if (quoted || c != separator) {
      field += c;
      is_blank = is_blank && (c == ' ' || c == '\t');
    } else {
      record.fields.emplace_back(text_of(std::exchange(field, {})));
      is_blank = true;
    }
  }
  record.fields.emplace_back(text_of(field));
  record.is_closed = !quoted;
  text.remove_prefix(std::min(text.size(), i + 1));
  ++line;
  return record;
}

bool is_empty(const std::vector<std::string>& fields, std::size_t from = 0) {
  return std::all_of(fields.begin() + static_cast<std::ptrdiff_t>(std::min(from, fields.size())),
                     fields.end(), [](const std::string& field) { return field.empty(); });
}

struct Header {
  int line;
  char separator;
  /// From the header on.
  std::string_view text;
};

/// Of the first lines, split in each way that spreadsheets save, the one that has the most known names. So
/// titles, comments and Excel's `sep=;` are passed over. With no such name, it is the first line.
Header find_header(std::string_view text, const std::vector<std::string>& known, const std::string& file) {
  constexpr int most_titles = 50;
  std::optional<Header> best;
  std::pair<std::ptrdiff_t, std::size_t> best_counts;
  for (int line = 1, titles = 0; !text.empty() && titles <= most_titles; ++line) {
    const std::string_view onward = text;
    const std::string_view own = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), own.size() + 1));
    if (own.find_first_not_of(" \t,;\"") == std::string::npos) continue;
    ++titles;
    for (const char separator : {',', ';', '\t'}) {
      std::string_view unread = own;
      int unused = line;
      const Record record = take_record(unread, separator, unused);
      const auto is_known = [&](const std::string& field) { return find_name(field, known).has_value(); };
      const std::pair counts = {std::count_if(record.fields.begin(), record.fields.end(), is_known),
                                record.fields.size()};
      if (!best || (best->line == line ? counts > best_counts : counts.first > best_counts.first))
        best = {line, separator, onward}, best_counts = counts;
    }
  }
  if (!best) throw InputError(file + ": the file is empty");
  return *best;
}

std::vector<std::string> names_in(const Record& header, const std::vector<std::string>& known,
                                  const std::string& file) {
  if (header.fields.size() == 1 && !find_name(header.fields[0], known) &&
      header.fields[0].find_first_of(" |:") != std::string::npos)
    throw InputError(fmt::format("{}:{}: expected column names separated by commas", file, header.line));
  std::vector<std::string> names;
  std::set<std::string> seen;
  std::map<std::string, int> alike;
  for (const std::string& field : header.fields) ++alike[lower_case(field)];
  for (const std::string& field : header.fields) {
    const std::optional<std::size_t> index = find_name(field, known);
    // A program's `M` may stand beside GEMM's `m`.
    const bool case_matters = alike[lower_case(field)] > 1;
    const std::string& name = names.emplace_back(case_matters ? field
                                                 : index      ? known[*index]
                                                              : lower_case(field));
    if (!name.empty() && !seen.insert(name).second)
      throw InputError(fmt::format("{}:{}: column {} appears twice", file, header.line, quote(name)));
  }
  return names;
}

}  // namespace

CsvTable parse_table(const std::string& text, const std::string& file,
                     const std::vector<std::string>& known) {
  const std::string whole = with_unix_newlines(text);
  auto [line, separator, rest] = find_header(whole, known, file);
  const Record header = take_record(rest, separator, line);
  const auto check_closed = [&](const Record& record) {
    if (!record.is_closed) throw InputError(fmt::format("{}:{}: a quote is never closed", file, record.line));
  };
  check_closed(header);
  const std::vector<std::string> names = names_in(header, known, file);
  CsvTable table = {names, {}, header.line};
  std::erase(table.columns, "");
  // Spreadsheets pad rows with empty cells, and not always all of them alike.
  std::size_t named = names.size();
  while (named > 0 && names[named - 1].empty()) --named;
  while (!rest.empty()) {
    Record record = take_record(rest, separator, line);
    check_closed(record);
    if (is_empty(record.fields) || record.fields == header.fields) continue;
    if (record.fields.size() < named || !is_empty(record.fields, names.size())) {
      throw InputError(fmt::format("{}:{}: {} cells, and the header has {}", file, record.line,
                                   record.fields.size(), names.size()));
    }
    CsvRow& row = table.rows.emplace_back(CsvRow{{}, record.line});
    for (std::size_t i = 0; i < named; ++i) {
      if (!record.fields[i].empty() && !names[i].empty()) row.cells[names[i]] = std::move(record.fields[i]);
    }
  }
  return table;
}

std::vector<CsvRow> parse_csv(const std::string& text, const std::string& file) {
  return parse_table(text, file, {}).rows;
}

std::vector<std::string> csv_cells(std::string_view line) {
  int unused = 0;
  return take_record(line, ',', unused).fields;
}

std::string csv_cell(const std::string& cell) {
  if (looks_like_formula(cell)) return csv_cell("'" + cell);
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
