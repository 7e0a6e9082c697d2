#include "formats/shapes_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>
#include <set>
#include <span>
#include <utility>

#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "formats/families.h"
#include "formats/options.h"
#include "model/pipeline/binding.h"
#include "wsmodel/cover.h"

namespace wsmodel {
namespace {

void at_line(const std::string& path, const CsvRow& row, const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}:{}: {}", path, row.line, error.what()));
  }
}

/// The label of a row that sums up others, as a spreadsheet has it below the data or a part of it.
std::optional<std::string> summary_label(const CsvRow& row, const std::vector<std::string>& columns) {
  static const std::regex word(R"(((grand|sub)[ -]?)?(totals?|sums?|average|avg|mean|median)( ?\(.*\))? ?:?)",
                               std::regex::icase);
  static const std::regex phrase(R"((totals?|sum of)[ :].*|.* (sub)?totals?:?)", std::regex::icase);
  constexpr std::size_t longest = 80;
  // A note further along the row may speak of a total.
  bool is_first = true;
  for (const std::string& column : columns) {
    std::string text = cell(row, column);
    if (text.empty()) continue;
    const bool leads = std::exchange(is_first, false);
    if (text.size() > longest) continue;
    if (std::regex_match(text, word) || (leads && std::regex_match(text, phrase))) return text;
  }
  return std::nullopt;
}

/// Whether the last row's numbers are the sums of the rows above. So are those of the third of 1, 2 and 3.
bool ends_in_sums(const std::vector<CsvRow>& rows, const std::vector<std::string>& names) {
  constexpr std::size_t fewest_rows = 4;
  if (rows.size() < fewest_rows) return false;
  std::size_t sums = 0;
  for (const std::string& name : names) {
    const auto number = [&](const CsvRow& row) { return std::strtod(cell(row, name).c_str(), nullptr); };
    double above = 0;
    for (const CsvRow& row : std::span(rows).first(rows.size() - 1)) above += number(row);
    if (above != number(rows.back())) return false;
    sums += above > 0 ? 1 : 0;
  }
  return sums > 1;
}

void drop_summaries(CsvTable& table, const std::string& path, const Options& options) {
  std::erase_if(table.rows, [&](const CsvRow& row) {
    const std::optional<std::string> label = summary_label(row, table.columns);
    if (label) warn(options, fmt::format("{}:{}: skipped the row {}", path, row.line, quote(*label)));
    return label.has_value();
  });
}

/// None if the column `kernel` has other labels too, such as the names of layers.
std::set<std::string> kernels_named(const CsvTable& table) {
  const std::vector<std::string> built_in = builtin_kernel_names();
  std::set<std::string> names;
  for (const CsvRow& row : table.rows) {
    const std::string name = cell(row, "kernel");
    const std::optional<std::size_t> index = find_name(name, built_in);
    if (!index && !name.ends_with(".yaml") && !name.ends_with(".yml")) return {};
    names.insert(index ? built_in[*index] : name);
  }
  return names;
}

}  // namespace

std::vector<ShapeRow> read_shape_rows(const std::string& kernel, const std::string& path,
                                      const std::vector<std::string>& other_columns, const Options& options) {
  const Pipeline& pipeline = family_of(kernel).pipeline;
  std::vector<std::string> known = setting_names(pipeline, SymbolKind::Size);
  known.insert(known.end(), other_columns.begin(), other_columns.end());
  CsvTable table = parse_table(read_text_file(path), path, known);
  drop_summaries(table, path, options);
  if (table.rows.empty()) throw InputError(path + ": expected a header, and a row for each shape");

  const std::set<std::string> kernels = kernels_named(table);
  const bool names_own =
      kernels.size() == 1 && &family_named_in(path, *kernels.begin()).pipeline == &pipeline;
  std::vector<std::string> names;
  std::vector<std::string> ignored;
  for (const std::string& column : table.columns) {
    if (names_own && column == "kernel") continue;
    const std::optional<std::string> meant = nearest(column, known);
    if (is_setting(pipeline, SymbolKind::Size, column)) {
      names.push_back(column);
    } else if (!meant || std::count(table.columns.begin(), table.columns.end(), *meant) == 0) {
      ignored.push_back(meant ? fmt::format("{} (did you mean {}?)", column, *meant) : column);
    } else if (meant != column) {
      ignored.push_back(column);
    }
  }
  if (names.empty())
    throw InputError(fmt::format("{}:{}: no column is a setting of {}", path, table.header_line, kernel));
  if (!ignored.empty())
    warn(options,
         fmt::format("{}: no setting of {}, and so ignored: {}", path, kernel, fmt::join(ignored, ", ")));

  if (ends_in_sums(table.rows, names)) {
    warn(options,
         fmt::format("{}:{}: taken as a shape, though it has the sums of the rows above; label it Total "
                     "if it is none",
                     path, table.rows.back().line));
  }

  std::vector<ShapeRow> shapes;
  for (const CsvRow& row : table.rows) {
    Settings& settings = shapes.emplace_back(ShapeRow{{}, row}).settings;
    at_line(path, row, [&] {
      for (const std::string& name : names) {
        if (row.cells.contains(name))
          check_setting(pipeline, SymbolKind::Size, name, settings[name] = row.cells.at(name));
        const std::optional<int> slot = pipeline.find(name);
        if (!row.cells.contains(name) && slot && !pipeline.symbols[*slot].fallback &&
            !pipeline.symbols[*slot].preset)
          throw InputError(name, "missing");
      }
    });
  }
  return shapes;
}

std::string kernel_of_shapes(const std::string& path) {
  std::vector<std::string> known = {"kernel"};
  for (const std::string& kernel : builtin_family_names()) {
    for (const std::string& name : setting_names(find_family(kernel).pipeline, SymbolKind::Size))
      known.push_back(name);
  }
  CsvTable table = parse_table(read_text_file(path), path, known);
  drop_summaries(table, path, {});
  const std::set<std::string> named = kernels_named(table);
  if (named.size() > 1)
    throw InputError(fmt::format("{}: has rows of several kernels ({}); give each a file of its own", path,
                                 fmt::join(named, ", ")));
  if (!named.empty()) return *named.begin();

  const std::vector<std::string>& columns = table.columns;
  std::string likeliest;
  std::ptrdiff_t most = -1;
  for (const std::string& kernel : builtin_family_names()) {
    const std::ptrdiff_t count =
        std::count_if(columns.begin(), columns.end(), [&](const std::string& column) {
          return is_setting(find_family(kernel).pipeline, SymbolKind::Size, column);
        });
    if (count > most) most = count, likeliest = kernel;
  }
  return likeliest;
}

std::vector<WeightedShape> read_shapes(const Problem& common, const std::string& path,
                                       const Options& options) {
  const Pipeline& pipeline = family_of(common.kernel).pipeline;
  for (const auto& [key, value] : common.settings) check_setting(pipeline, SymbolKind::Size, key, value);
  const std::vector<ShapeRow> rows = read_shape_rows(common.kernel, path, {"weight"}, options);
  const bool is_weighted = std::any_of(
      rows.begin(), rows.end(), [](const ShapeRow& row) { return row.source.cells.contains("weight"); });
  std::vector<WeightedShape> shapes;
  for (const ShapeRow& row : rows) {
    at_line(path, row.source, [&] {
      WeightedShape& shape =
          shapes.emplace_back(WeightedShape{override_settings(common.kernel, common.settings, row.settings)});
      bind_settings(pipeline, {}, shape.settings, {});
      if (is_weighted && !row.source.cells.contains("weight")) throw InputError("weight", "missing");
      if (is_weighted) shape.weight = parse_real("weight", cell(row.source, "weight"), 0, 1e15);
    });
  }
  return shapes;
}

}  // namespace wsmodel
