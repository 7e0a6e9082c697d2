#include "api/shapes_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/families.h"
#include "api/request.h"
#include "model/files.h"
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
  const std::string text = read_text_file(path);
  const std::vector<CsvRow> rows = parse_csv(text, path);
  if (rows.empty()) throw InputError(path + ": expected a header, and a row for each shape");

  std::map<std::string, std::string> setting_of_column;
  for (const SettingInfo& info : describe(kernel)) {
    if (!info.is_knob) setting_of_column[lower_case(info.name)] = info.name;
  }
  std::vector<std::string> ignored = csv_columns(text, path);
  std::erase_if(setting_of_column, [&](const auto& entry) { return std::erase(ignored, entry.first) == 0; });
  if (setting_of_column.empty())
    throw InputError(fmt::format("{}:1: no column is a setting of {}", path, kernel));
  for (const std::string& column : other_columns) std::erase(ignored, column);
  if (!ignored.empty())
    warn(options,
         fmt::format("{}: no setting of {}, and so ignored: {}", path, kernel, fmt::join(ignored, ", ")));

  std::vector<ShapeRow> shapes;
  for (const CsvRow& row : rows) {
    Settings& settings = shapes.emplace_back(ShapeRow{{}, row}).settings;
    at_line(path, row, [&] {
      for (const auto& [column, name] : setting_of_column) {
        if (row.cells.contains(column))
          check_setting(pipeline, SymbolKind::Size, name, settings[name] = row.cells.at(column));
        const std::optional<int> slot = pipeline.find(name);
        if (!row.cells.contains(column) && slot && !pipeline.symbols[*slot].fallback &&
            !pipeline.symbols[*slot].preset)
          throw InputError(name, "missing");
      }
    });
  }
  return shapes;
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
