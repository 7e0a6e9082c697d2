#include "api/shapes_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/families.h"
#include "api/request.h"
#include "model/files.h"
#include "model/spelling.h"
#include "model/text.h"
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

}  // namespace

std::vector<ShapeRow> read_shape_rows(const std::string& kernel, const std::string& path,
                                      const std::vector<std::string>& other_columns, const Options& options) {
  const Pipeline& pipeline = family_of(kernel).pipeline;
  std::vector<std::string> known = setting_names(pipeline, SymbolKind::Size);
  known.insert(known.end(), other_columns.begin(), other_columns.end());
  const CsvTable table = parse_table(read_text_file(path), path, known);
  if (table.rows.empty()) throw InputError(path + ": expected a header, and a row for each shape");

  std::vector<std::string> names;
  std::vector<std::string> ignored;
  for (const std::string& column : table.columns) {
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
  const std::string text = read_text_file(path);
  std::string likeliest;
  std::ptrdiff_t most = -1;
  std::vector<std::string> known;
  for (const std::string& kernel : builtin_family_names()) {
    for (const std::string& name : setting_names(find_family(kernel).pipeline, SymbolKind::Size))
      known.push_back(name);
  }
  const std::vector<std::string> columns = parse_table(text, path, known).columns;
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
