#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/csv.h"
#include "api/families.h"
#include "api/request.h"
#include "model/files.h"
#include "model/text.h"
#include "wsmodel/cover.h"

namespace wsmodel {

std::vector<WeightedShape> read_shapes(const Problem& common, const std::string& path,
                                       const Options& options) {
  const Pipeline& pipeline = family_of(common.kernel).pipeline;
  for (const auto& [key, value] : common.settings) check_setting(pipeline, SymbolKind::Size, key, value);
  const std::string text = read_text_file(path);
  const std::vector<CsvRow> rows = parse_csv(text, path);
  if (rows.empty()) throw InputError(path + ": expected a header, and a row for each shape");

  std::map<std::string, std::string> setting_of_column;
  for (const SettingInfo& info : describe(common.kernel)) {
    if (!info.is_knob) setting_of_column[lower_case(info.name)] = info.name;
  }
  std::vector<std::string> ignored = csv_columns(text, path);
  const std::size_t known =
      std::erase_if(ignored, [&](const std::string& column) { return setting_of_column.contains(column); });
  if (known == 0) throw InputError(fmt::format("{}:1: no column is a setting of {}", path, common.kernel));
  const bool is_weighted = std::erase(ignored, "weight") > 0;
  if (!ignored.empty())
    warn(options,
         fmt::format("{}: neither a setting nor weight, and so ignored: {}", path, fmt::join(ignored, ", ")));

  std::vector<WeightedShape> shapes;
  for (const CsvRow& row : rows) {
    try {
      Settings own;
      for (const auto& [column, value] : row.cells) {
        if (setting_of_column.contains(column)) own[setting_of_column[column]] = value;
      }
      WeightedShape& shape =
          shapes.emplace_back(WeightedShape{override_settings(common.kernel, common.settings, own)});
      bind_settings(pipeline, {}, shape.settings, {});
      if (is_weighted && !row.cells.contains("weight")) throw InputError("weight", "missing");
      if (is_weighted) shape.weight = parse_real("weight", row.cells.at("weight"), 0, 1e15);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, row.line, error.what()));
    }
  }
  return shapes;
}

}  // namespace wsmodel
